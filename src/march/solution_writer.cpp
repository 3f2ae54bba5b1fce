#include "march/solution_writer.hpp"

#include <ATen/ops/complex.h>
#include <ATen/ops/empty.h>

#include "tppinn/march/grids.hpp"
#include "tppinn/problem/vocabulary.hpp"
#include "tppinn/store/inventory.hpp"

namespace tppinn::march {
namespace {

Tensor joined(const Tensor& parts, Index first, bool is_complex) {
  return is_complex ? at::complex(parts[first], parts[first + 1]) : parts[first];
}

}  // namespace

std::vector<reference::Request> requests_for(const stage::RunContext& context,
                                             const problem::Grid& grid, comm::Range times) {
  const problem::Problem& problem = context.problem();
  std::vector<reference::Request> all{{at_times(grid, times), problem.values()}};
  if (problem.observables.empty()) return all;
  all.push_back({fine_grid(context, all.front().grid.axes[expr::T]), observed_symbols(problem)});
  return all;
}

SolutionWriter::SolutionWriter(const stage::RunContext& context, const ReferenceSolution& reference,
                               SolutionFile& file, Index times, std::string group)
    : context_(context),
      reference_(reference),
      file_(file),
      group_(std::move(group)),
      integrals_(at::empty({2 * std::ssize(context.problem().observables), times}, at::kDouble)),
      magnitudes_(integrals_.clone()),
      times_(times) {}

SquaredErrors SolutionWriter::append(const Tensor& values) {
  const comm::Range times{filled_, values.size(1)};
  SquaredErrors errors;
  stream(group_, values);
  if (const Tensor wanted = reference_.values(times); wanted.defined()) {
    stream(group_ + "reference/", wanted);
    errors_ += errors = squared_errors(context_.problem(), values, wanted);
    field_errors_.add(context_, values, wanted);
  }
  filled_ = times.end();
  return errors;
}

void SolutionWriter::stream(const std::string& group, const Tensor& values) {
  const problem::Domain& domain = context_.domain();
  const auto names = problem::coordinate_names(domain);
  // The axes that are not in use lie next to time.
  const Tensor squeezed = values.flatten(1, 1 + expr::T - domain.dimensions());
  for (const problem::Field& field : context_.problem().fields) {
    file_.stream.write(group + field.name, joined(squeezed, field.component, field.is_complex),
                       filled_, times_);
    file_.rest.axes[group + field.name] = {names.rbegin(), names.rend()};
  }
}

void SolutionWriter::integrate(comm::Range times, const network::Cuts& cuts,
                               const GridSampler& fields, const std::vector<double>& unknowns) {
  if (context_.problem().observables.empty() || times.count == 0) return;
  const Integrals found = integrate_observables(
      context_, at_times(reference_.grid(), times).axes[expr::T], cuts, fields, unknowns);
  integrals_.narrow(1, times.first, times.count).copy_(found.values);
  magnitudes_.narrow(1, times.first, times.count).copy_(found.magnitudes);
}

std::vector<Conservation> SolutionWriter::conservation() const {
  std::vector<Conservation> all;
  const auto& observables = context_.problem().observables;
  for (Index n = 0; n < std::ssize(observables); ++n) {
    if (!observables[n].is_invariant) continue;
    const Tensor series = joined(integrals_, 2 * n, true);
    const auto size = joined(magnitudes_, 2 * n, true).abs().max().item<double>();
    const auto change = series.sub(series[0]).abs().max().item<double>();
    all.push_back({observables[n].name, integrals_[2 * n][0].item<double>(),
                   integrals_[2 * n][-1].item<double>(), size > 0 ? change / size : 0});
  }
  return all;
}

void SolutionWriter::finish(Summary& summary) {
  const problem::Problem& problem = context_.problem();
  const problem::Grid grid = at_times(reference_.grid(), {0, times_});
  for (const expr::Axis axis : problem.domain.axes())
    file_.rest.arrays[problem.domain.names[axis]] = compute::to_tensor(grid.axes[axis]);
  const auto add = [&](const std::string& name, Tensor values,
                       const std::vector<expr::Axis>& axes) {
    for (int dimension = 0; const expr::Axis axis : axes) {
      values = values.slice(dimension++, 0, std::ssize(grid.axes[axis]));
      file_.rest.axes[group_ + name].push_back(problem.domain.names[axis]);
    }
    file_.rest.arrays[group_ + name] = values;
  };
  for (Index n = 0; const problem::Observable& observable : problem.observables) {
    if (!observable.is_invariant && times_ == reference_.grid().shape()[0])
      summary.final_observables[observable.name] = integrals_[2 * n][-1].item<double>();
    add((observable.is_invariant ? "invariants/" : "observables/") + observable.name,
        joined(integrals_, 2 * n++, !observable.density.im.is(0)), {expr::T});
  }
  for (const inverse::Finding& function : summary.unknowns) {
    if (function.axes.empty()) continue;
    add("unknowns/" + function.name, function.values, function.axes);
    add("standard_errors/" + function.name, function.standard_errors, function.axes);
  }
  summary.errors = errors_.relative();
  summary.field_errors = field_errors_.relative(context_);
  summary.invariants = conservation();
}

void SolutionFile::close() {
  // The folder was looked over when the job began, which may be days ago.
  if (store::is_taken(path_) && !store::is_solution(path_))
    throw SharedFault(store::in_the_way(path_));
  stream.finish(rest);
}

}  // namespace tppinn::march
