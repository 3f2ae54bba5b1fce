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

std::vector<expr::Real> densities_of(const problem::Problem& problem) {
  std::vector<expr::Real> parts;
  for (const problem::Observable& observable : problem.observables)
    parts.insert(parts.end(), {observable.density.re, observable.density.im});
  return parts;
}

}  // namespace

std::vector<reference::Request> requests_for(const stage::RunContext& context,
                                             const problem::Grid& grid, comm::Range times) {
  const problem::Problem& problem = context.problem();
  std::vector<reference::Request> all{{at_times(grid, times), problem.values()}};
  if (problem.observables.empty()) return all;
  auto symbols = fields_in(densities_of(problem));
  if (symbols.empty()) symbols = problem.values();
  all.push_back({quadrature_grid(context, all.front().grid.axes[expr::T]), symbols});
  return all;
}

SolutionWriter::SolutionWriter(const stage::RunContext& context, const ReferenceSolution& reference,
                               io::Path path, Index times)
    : context_(context),
      reference_(reference),
      path_(std::move(path)),
      file_(path_),
      integrals_(at::empty({2 * std::ssize(context.problem().observables), times}, at::kDouble)),
      magnitudes_(integrals_.clone()),
      times_(times) {}

SquaredErrors SolutionWriter::append(const std::vector<reference::Request>& requests,
                                     const std::vector<Tensor>& answers,
                                     const std::vector<double>& unknowns) {
  const comm::Range times{filled_, answers.front().size(1)};
  SquaredErrors errors;
  stream("", answers.front());
  if (const Tensor wanted = reference_.values(times); wanted.defined()) {
    stream("reference/", wanted);
    errors_ += errors = squared_errors(context_.problem(), answers.front(), wanted);
  }
  if (requests.size() > 1) integrate(requests.back(), answers.back(), unknowns);
  filled_ = times.end();
  return errors;
}

void SolutionWriter::stream(const std::string& group, const Tensor& values) {
  const problem::Domain& domain = context_.domain();
  const auto names = problem::coordinate_names(domain);
  // The axes that are not in use lie next to time.
  const Tensor squeezed = values.flatten(1, 1 + expr::T - domain.dimensions());
  for (const problem::Field& field : context_.problem().fields) {
    file_.write(group + field.name, joined(squeezed, field.component, field.is_complex), filled_,
                times_);
    rest_.axes[group + field.name] = {names.rbegin(), names.rend()};
  }
}

void SolutionWriter::integrate(const reference::Request& request, const Tensor& answer,
                               const std::vector<double>& unknowns) {
  std::vector<expr::Symbol> inputs;
  for (const expr::Axis axis : expr::all_axes) inputs.push_back(expr::Symbol::coordinate(axis));
  inputs.insert(inputs.end(), request.symbols.begin(), request.symbols.end());
  auto columns = request.grid.points();
  std::ranges::move(compute::to_rows(answer.flatten(1)), std::back_inserter(columns));
  for (int n = 0; n < std::ssize(unknowns); ++n) {
    inputs.push_back(expr::Symbol::unknown(n));
    columns.emplace_back(request.grid.size(), unknowns[n]);
  }

  const Index count = answer.size(1);
  const Tensor densities =
      compute::to_tensor(expr::Tape(inputs, densities_of(context_.problem())).evaluate(columns))
          .view({integrals_.size(0), count, -1})
          .mul_(quadrature_weights(context_.domain(), request.grid));
  integrals_.narrow(1, filled_, count).copy_(densities.sum(2));
  magnitudes_.narrow(1, filled_, count).copy_(densities.abs_().sum(2));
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
    rest_.arrays[problem.domain.names[axis]] = compute::to_tensor(grid.axes[axis]);
  const auto add = [&](const std::string& name, const Tensor& series, expr::Axis axis) {
    rest_.arrays[name] = series.slice(0, 0, std::ssize(grid.axes[axis]));
    rest_.axes[name] = {problem.domain.names[axis]};
  };
  for (Index n = 0; const problem::Observable& observable : problem.observables) {
    add((observable.is_invariant ? "invariants/" : "observables/") + observable.name,
        joined(integrals_, 2 * n++, !observable.density.im.is(0)), expr::T);
  }
  for (const inverse::Finding& function : summary.unknowns) {
    if (!function.axis) continue;
    add("unknowns/" + function.name, compute::to_tensor(function.values), *function.axis);
    add("standard_errors/" + function.name, compute::to_tensor(function.standard_errors),
        *function.axis);
  }
  summary.errors = errors_.relative();
  summary.invariants = conservation();
  // The folder was looked over when the job began, which may be days ago.
  if (store::is_taken(path_) && !store::is_solution(path_))
    throw SharedFault(store::in_the_way(path_));
  file_.finish(rest_);
}

}  // namespace tppinn::march
