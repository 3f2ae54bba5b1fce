// The reference on the output grid, and the error against it.
#pragma once

#include "tppinn/march/job.hpp"
#include "tppinn/reference/spectral.hpp"
#include "tppinn/stage/context.hpp"

namespace tppinn::march {

/// Sums over points, which can be gathered a part of the solution at a time.
struct SquaredErrors {
  double complex = 0, modulus = 0;
  double reference = 0, count = 0;

  SquaredErrors& operator+=(const SquaredErrors& other);
  /// Nothing if there are no points.
  [[nodiscard]] std::optional<store::Errors> relative() const;
};

/// The same for each field by itself, against its variation about its mean.
class FieldErrors {
 public:
  /// Values [components, times, ...], and a reference of the same shape.
  void add(const stage::RunContext& context, const Tensor& values, const Tensor& reference);
  /// By field; empty if there are no points.
  [[nodiscard]] std::vector<double> relative(const stage::RunContext& context) const;

 private:
  stage::Measurement sums_;  // whose span counts points
};

/// Of values [components, ...] against a reference of the same shape.
SquaredErrors squared_errors(const problem::Problem& problem, const Tensor& values,
                             const Tensor& reference);

/// A model on a grid, as [symbols, t, z, y, x].
Tensor sample_model(const stage::RunContext& context, const network::Model& model,
                    const reference::Request& request);

/// Which of `times` belong to a stage: its start does, and the last stage's end.
comm::Range times_within(const expr::Column& times, const Interval& stage, bool is_last);

/// The spectral solver, with its progress and its answer kept in the job's folder, if it has one.
/// Collective.
reference::SpectralSolution solve_and_keep(const stage::RunContext& context,
                                           const std::vector<reference::Request>& requests,
                                           const Job& job, double max_work);

class ReferenceSolution {
 public:
  /// Does all that needs no solving, and so finds all bad input before anything is written.
  /// Exact and file references fill in `context.traces` here.
  explicit ReferenceSolution(stage::RunContext& context);
  /// Runs the spectral solver, if that is the reference. Collective.
  void complete(stage::RunContext& context, const Job& job);

  [[nodiscard]] const problem::Grid& grid() const { return grid_; }
  /// [components, t, z, y, x] at every `stride`th of some output times; undefined if there is no
  /// reference. For the root.
  [[nodiscard]] Tensor values(comm::Range times, Index stride = 1) const;
  /// "spectral", "exact", "file" or "none".
  [[nodiscard]] const std::string& kind() const { return kind_; }
  /// Why there is none, or how it was made.
  [[nodiscard]] const std::string& remark() const { return remark_; }
  /// The spectral solver's own estimated error.
  [[nodiscard]] const std::optional<double>& error() const { return error_; }

  /// A stage's errors at a few of the output times within it, if there are any.
  [[nodiscard]] std::optional<store::Errors> glance(const stage::RunContext& context,
                                                    const network::Model& model) const;

 private:
  void do_without(const stage::RunContext& context, const reference::NotApplicable& why);

  const problem::Problem* problem_;
  problem::Grid grid_;
  std::optional<reference::ReferenceFile> file_;
  std::optional<reference::SpectralSolution> solved_;  // on the root
  std::string kind_ = "none";
  std::string remark_;
  std::optional<double> error_;
};

}  // namespace tppinn::march
