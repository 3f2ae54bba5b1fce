// Streams a solution to solution.h5, some times after others, and adds up its errors and integrals.
#pragma once

#include "march/integrals.hpp"
#include "tppinn/march/results.hpp"

namespace tppinn::march {

/// What the spectral solver is asked for at some of the output times: the fields on the output
/// grid, and, if there are observables, what they depend on, on a finer one.
std::vector<reference::Request> requests_for(const stage::RunContext& context,
                                             const problem::Grid& grid, comm::Range times);

/// It takes the solution's name only once it is closed.
class SolutionFile {
 public:
  explicit SolutionFile(const io::Path& path) : stream(path), path_(path) {}
  void close();

  io::ArchiveStream stream;
  io::Archive rest;  ///< what is small enough to be held until then

 private:
  io::Path path_;
};

class SolutionWriter {
 public:
  /// For the first `times` of the output times, with `group` before their names. The arguments must
  /// outlive this.
  SolutionWriter(const stage::RunContext& context, const ReferenceSolution& reference,
                 SolutionFile& file, Index times, std::string group = "");

  /// Takes the fields on the output grid at the next times. Returns their squared errors.
  SquaredErrors append(const Tensor& values);
  /// Works out the observables at some of the times, from fields that are smooth between `cuts`.
  void integrate(comm::Range times, const network::Cuts& cuts, const GridSampler& fields,
                 const std::vector<double>& unknowns = {});
  /// Adds the axes and the series, and fills in the summary's errors and invariants.
  void finish(Summary& summary);

 private:
  void stream(const std::string& group, const Tensor& values);
  [[nodiscard]] std::vector<Conservation> conservation() const;

  const stage::RunContext& context_;
  const ReferenceSolution& reference_;
  SolutionFile& file_;
  std::string group_;
  Tensor integrals_;  // [each observable's real and imaginary part, t]
  Tensor magnitudes_;
  SquaredErrors errors_;
  FieldErrors field_errors_;
  Index times_;
  Index filled_ = 0;
};

}  // namespace tppinn::march
