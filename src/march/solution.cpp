#include <ATen/ops/cat.h>
#include <ATen/ops/complex.h>
#include <ATen/ops/empty.h>

#include "march/inventory.hpp"
#include "tppinn/march/control.hpp"
#include "tppinn/march/grids.hpp"
#include "tppinn/march/results.hpp"
#include "tppinn/problem/vocabulary.hpp"

namespace tppinn::march {
namespace {

// Points evaluated at once, which bounds the memory beside the solution itself.
constexpr Index batch_points = Index{1} << 20;

Tensor joined(const Tensor& parts, Index first, bool is_complex) {
  return is_complex ? at::complex(parts[first], parts[first + 1]) : parts[first];
}

}  // namespace

SolutionWriter::SolutionWriter(const Setting& setting, problem::Grid grid)
    : setting_(&setting), grid_(std::move(grid)) {
  for (const problem::Observable& observable : setting.problem().observables) {
    densities_.insert(densities_.end(), {observable.density.re, observable.density.im});
  }
  values_ = at::empty(reference::Request{grid_, setting.problem().values()}.shape(), at::kDouble);
  integrals_ = at::empty({std::ssize(densities_), grid_.shape()[0]}, at::kDouble);
  magnitudes_ = integrals_.clone();
}

std::vector<reference::Request> SolutionWriter::requests(comm::Range times) const {
  const auto first = grid_.axes[expr::T].begin() + times.first;
  const expr::Column chosen(first, first + times.count);
  std::vector<reference::Request> all{{grid_, setting_->problem().values()}};
  all.front().grid.axes[expr::T] = chosen;
  if (densities_.empty()) return all;
  auto symbols = fields_in(densities_);
  if (symbols.empty()) symbols = setting_->problem().values();
  all.push_back({quadrature_grid(*setting_, chosen), symbols});
  return all;
}

void SolutionWriter::append(const std::vector<reference::Request>& requests,
                            const std::vector<Tensor>& answers,
                            const std::vector<double>& unknowns) {
  const Index count = answers.front().size(1);
  values_.narrow(1, filled_, count).copy_(answers.front());
  if (!densities_.empty()) {
    const reference::Request& request = requests.back();
    std::vector<expr::Symbol> inputs;
    for (const expr::Axis axis : expr::all_axes) inputs.push_back(expr::Symbol::coordinate(axis));
    inputs.insert(inputs.end(), request.symbols.begin(), request.symbols.end());
    auto columns = request.grid.points();
    std::ranges::move(compute::to_rows(answers.back().flatten(1)), std::back_inserter(columns));
    for (int n = 0; n < std::ssize(unknowns); ++n) {
      inputs.push_back(expr::Symbol::unknown(n));
      columns.emplace_back(request.grid.size(), unknowns[n]);
    }

    const Tensor densities = compute::to_tensor(expr::Tape(inputs, densities_).evaluate(columns))
                                 .view({std::ssize(densities_), count, -1});
    const Tensor weights = quadrature_weights(setting_->domain(), request.grid);
    integrals_.narrow(1, filled_, count).copy_(densities.mul(weights).sum(2));
    magnitudes_.narrow(1, filled_, count).copy_(densities.abs().mul(weights).sum(2));
  }
  filled_ += count;
}

std::vector<Conservation> SolutionWriter::drifts() const {
  std::vector<Conservation> all;
  const auto& observables = setting_->problem().observables;
  for (Index n = 0; n < std::ssize(observables) && filled_ > 0; ++n) {
    if (!observables[n].is_invariant) continue;
    const Tensor series = joined(integrals_.slice(1, 0, filled_), 2 * n, true);
    const double size =
        joined(magnitudes_.slice(1, 0, filled_), 2 * n, true).abs().max().item<double>();
    const double change = series.sub(series[0]).abs().max().item<double>();
    all.push_back({observables[n].name, integrals_[2 * n][0].item<double>(),
                   integrals_[2 * n][filled_ - 1].item<double>(), size > 0 ? change / size : 0});
  }
  return all;
}

void SolutionWriter::write(const io::Path& path, const Tensor& reference,
                           const std::vector<Finding>& unknowns) const {
  if (filled_ == 0) return;
  const problem::Problem& problem = setting_->problem();
  std::vector<std::string> axes = problem::coordinate_names(problem.domain);
  std::ranges::reverse(axes);
  io::Archive archive;
  const auto add = [&](const std::string& name, const Tensor& array,
                       const std::vector<std::string>& along) {
    archive.arrays[name] = array.slice(0, 0, filled_);
    archive.axes[name] = along;
  };

  for (const expr::Axis axis : problem.domain.space_axes())
    archive.arrays[problem.domain.names[axis]] = compute::to_tensor(grid_.axes[axis]);
  archive.arrays["t"] = compute::to_tensor(grid_.axes[expr::T]).slice(0, 0, filled_);
  for (const problem::Field& field : problem.fields) {
    const auto of = [&](const Tensor& all) {
      return joined(all.flatten(1, 1 + expr::T - problem.domain.dimensions()), field.component, field.is_complex);
    };
    add(field.name, of(values()), axes);
    if (reference.defined()) add("reference/" + field.name, of(reference), axes);
  }
  for (Index n = 0; n < std::ssize(problem.observables); ++n) {
    const problem::Observable& observable = problem.observables[n];
    add((observable.is_invariant ? "invariants/" : "observables/") + observable.name,
        joined(integrals_, 2 * n, !observable.density.im.is(0)), {"t"});
  }
  for (const Finding& function : unknowns) {
    if (!function.axis) continue;
    const std::string& axis = problem.domain.names[*function.axis];
    for (const auto& [group, values] : {std::pair("unknowns/", function.values),
                                        std::pair("standard_errors/", function.standard_errors)}) {
      archive.arrays[group + function.name] =
          compute::to_tensor(values).slice(0, 0, archive.arrays[axis].numel());
      archive.axes[group + function.name] = {axis};
    }
  }
  // The folder was looked over when the job began, which may be days ago.
  if (is_taken(path) && !is_solution(path)) throw SharedFault(in_the_way(path));
  io::write_archive(path, archive);
}

void assemble(const Setting& setting, const Yardstick& yardstick, const FolderPaths& paths,
              Summary& summary) {
  const problem::Grid& grid = yardstick.grid();
  SolutionWriter writer(setting, grid);
  const auto errors_over = [&](comm::Range times) -> std::optional<Errors> {
    if (!yardstick.values().defined() || times.count == 0) return std::nullopt;
    return relative_errors(setting.problem(), writer.values().narrow(1, times.first, times.count),
                           yardstick.values().narrow(1, times.first, times.count));
  };

  const Index batch = compute::ceil_div(batch_points, writer.requests({0, 1}).back().grid.size());
  const Index finished = paths.finished_stages();
  for (Index number = 1; number <= finished; ++number) {
    const FinishedStage stage = paths.read_stage(number);
    const Interval& time = stage.record.attempt.time;
    const comm::Range times = times_within(grid.axes[expr::T], time, number == finished);
    for (Index done = 0; done < times.count; done += batch) {
      const auto requests =
          writer.requests({times.first + done, std::min(batch, times.count - done)});
      std::vector<Tensor> answers;
      answers.reserve(requests.size());
      for (const reference::Request& request : requests)
        answers.push_back(sample_model(setting, stage.model, request));
      writer.append(requests, answers, stage.record.unknowns.values);
    }
    summary.stages.emplace_back(stage.record, errors_over(times));
    summary.estimate =
        estimate_error(stage.record.experience, time.upper - setting.domain().time().lower);
  }
  summary.errors = errors_over({0, writer.values().size(1)});
  summary.invariants = writer.drifts();
  if (finished > 0) {
    summary.unknowns = findings(setting.problem(), summary.stages.back().first.unknowns, grid);
  }
  writer.write(paths.solution(), yardstick.values(), summary.unknowns);
}

}  // namespace tppinn::march
