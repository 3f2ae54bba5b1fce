// Streams a solution to solution.h5, some times after others, and adds up its errors and integrals.
#pragma once

#include "tppinn/march/results.hpp"

namespace tppinn::march {

/// What the solution at some of the output times is made of: the fields on the output grid, and, if
/// there are observables, what they depend on, on the quadrature grid.
std::vector<reference::Request> requests_for(const stage::RunContext& context,
                                             const problem::Grid& grid, comm::Range times);

class SolutionWriter {
 public:
  /// For the first `times` of the output times. The arguments must outlive this.
  SolutionWriter(const stage::RunContext& context, const ReferenceSolution& reference,
                 io::Path path, Index times);

  /// Takes the answers to the requests for the next times. Returns their squared errors.
  SquaredErrors append(const std::vector<reference::Request>& requests,
                       const std::vector<Tensor>& answers,
                       const std::vector<double>& unknowns = {});
  /// Completes the file, and fills in the summary's errors and invariants.
  void finish(Summary& summary);

 private:
  void stream(const std::string& group, const Tensor& values);
  void integrate(const reference::Request& request, const Tensor& answer,
                 const std::vector<double>& unknowns);
  [[nodiscard]] std::vector<Conservation> conservation() const;

  const stage::RunContext& context_;
  const ReferenceSolution& reference_;
  io::Path path_;
  io::ArchiveStream file_;
  io::Archive rest_;
  Tensor integrals_;  // [each observable's real and imaginary part, t]
  Tensor magnitudes_;
  SquaredErrors errors_;
  Index times_;
  Index filled_ = 0;
};

}  // namespace tppinn::march
