#include "tppinn/march/yardstick.hpp"

#include <ATen/ops/stack.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tppinn/march/grids.hpp"
#include "tppinn/network/evaluate.hpp"

namespace tppinn::march {
namespace {

using Kind = problem::ReferenceSpec::Kind;

// A reference that nobody asked for gives up after about a minute of one core.
constexpr double unrequested_work = 4e8;
constexpr Index glance_points = 4096;

Tensor moduli(const problem::Problem& problem, const Tensor& values) {
  std::vector<Tensor> fields;
  fields.reserve(problem.fields.size());
  for (const problem::Field& field : problem.fields) {
    fields.push_back(values.narrow(0, field.component, field.width()).square().sum(0).sqrt());
  }
  return at::stack(fields);
}

/// The problem is the folder's own; this tells what else the answers depend on.
std::string purpose_of(const Setting& setting, const std::vector<reference::Request>& requests) {
  std::string purpose = fmt::format("to t = {}, within {}", setting.domain().time().upper,
                                    setting.problem().reference.tolerance);
  for (const reference::Request& request : requests) {
    purpose += fmt::format("; on {}:", fmt::join(request.grid.shape(), " x "));
    for (const expr::Symbol& symbol : request.symbols)
      purpose.append(" ").append(setting.problem().name_of(symbol));
  }
  return purpose;
}

}  // namespace

Errors relative_errors(const problem::Problem& problem, const Tensor& values,
                       const Tensor& reference) {
  // Against a reference of zero, the error is the absolute one.
  const double norm = reference.norm().item<double>();
  const double size = norm > 0 ? norm : std::sqrt(reference.numel());
  return {values.sub(reference).norm().item<double>() / size,
          moduli(problem, values).sub(moduli(problem, reference)).norm().item<double>() / size};
}

Tensor sample_model(const Setting& setting, const network::Model& model,
                    const reference::Request& request) {
  return network::evaluate(setting.device(), model, request.symbols,
                           compute::to_tensor(request.grid.points()))
      .view(request.shape());
}

comm::Range times_within(const expr::Column& times, const Interval& stage, bool is_last) {
  const auto first = std::ranges::lower_bound(times, stage.lower);
  const auto end = is_last ? std::ranges::upper_bound(times, stage.upper)
                           : std::ranges::lower_bound(times, stage.upper);
  return {first - times.begin(), end - first};
}

reference::SpectralSolution solve_and_keep(const Setting& setting,
                                           const std::vector<reference::Request>& requests,
                                           const Job& job, double max_work) {
  const std::string purpose = purpose_of(setting, requests);
  reference::SpectralOptions options{.max_work = max_work};
  setting.ranks().together([&] {
    try {
      options.resume = io::read_archive(job.paths.reference());
    } catch (const io::UnreadableFile&) {  // NOLINT(bugprone-empty-catch): it is solved again
    }
    if (options.resume.texts["purpose"] != purpose) options.resume = {};
  });
  if (setting.ranks().any(options.resume.arrays.empty())) options.resume = {};

  double last_save = job.seconds();
  options.pause = [&] {
    if (!job.stop_request().empty()) return reference::Pause::SaveAndStop;
    const bool is_due =
        setting.ranks().is_root() &&
        job.seconds() - last_save >= std::max(1.0, setting.config.output.checkpoint_seconds);
    return is_due ? reference::Pause::Save : reference::Pause::None;
  };
  options.save = [&](io::Archive progress) {
    progress.texts["purpose"] = purpose;
    io::write_archive(job.paths.reference(), progress);
    last_save = job.seconds();
  };
  return reference::solve_spectral(setting.problem(), requests, setting.ranks(), options);
}

Yardstick::Yardstick(Setting& setting) {
  const problem::Problem& problem = setting.problem();
  setting.ranks().together([&] {
    std::optional<reference::ReferenceFile> file;
    if (problem.reference.kind == Kind::File) file.emplace(problem);
    grid_ = output_grid(setting, file ? &*file : nullptr);
    for (const problem::MeasuredBoundary& measured : problem.measured) {
      const reference::Request request{trace_grid(setting, grid_, measured.axis), measured.symbols};
      setting.traces.push_back({measured.axis, request, file ? file->sample(request) : Tensor()});
    }

    if (problem.reference.kind == Kind::Auto || problem.reference.kind == Kind::Spectral) {
      try {
        reference::check_spectral(problem);
        kind_ = "spectral";
      } catch (const reference::NotApplicable& why) {
        do_without(setting, why);
      }
    } else if (problem.reference.kind != Kind::None) {
      kind_ = file ? "file" : "exact";
      const reference::Request request{grid_, problem.values()};
      if (setting.ranks().is_root())
        values_ = file ? file->sample(request) : reference::sample_exact(problem, request);
    }
  });
}

void Yardstick::do_without(const Setting& setting, const reference::NotApplicable& why) {
  kind_ = "none";
  remark_ = fmt::format("the spectral solver does not apply: {}", why.what());
  const problem::ReferenceSpec& spec = setting.problem().reference;
  if (spec.kind == Kind::Spectral) throw InputError(fmt::format("{}: {}", spec.origin, remark_));
  if (!setting.traces.empty())
    throw InputError(fmt::format("{}: from_reference needs one, and {}", spec.origin, remark_));
}

void Yardstick::complete(Setting& setting, const Job& job) {
  if (kind_ != "spectral") return;
  std::vector<reference::Request> requests{{grid_, setting.problem().values()}};
  for (const Trace& trace : setting.traces) requests.push_back(trace.request);
  const bool is_requested =
      setting.problem().reference.kind == Kind::Spectral || !setting.traces.empty();
  try {
    const auto solution =
        solve_and_keep(setting, requests, job,
                       is_requested ? reference::SpectralOptions().max_work : unrequested_work);
    if (setting.ranks().is_root()) values_ = solution.answers.front();
    for (std::size_t n = 0; n < setting.traces.size(); ++n)
      setting.traces[n].values = solution.answers[n + 1];
    error_ = solution.error;
    remark_ = solution.description();
  } catch (const reference::NotApplicable& why) {
    do_without(setting, why);
  }
}

std::optional<Errors> Yardstick::glance(const Setting& setting, const network::Model& model) const {
  const comm::Range within =
      times_within(grid_.axes[expr::T], model.architecture.chart.box[expr::T], true);
  if (!values_.defined() || within.count == 0) return std::nullopt;
  const Index stride = compute::ceil_div(
      within.count, compute::ceil_div(glance_points, grid_.size() / grid_.shape()[0]));
  const Index first = within.first + ((within.count - 1) % stride / 2);
  problem::Grid grid = grid_;
  grid.axes[expr::T].clear();
  for (Index n = first; n < within.first + within.count; n += stride)
    grid.axes[expr::T].push_back(grid_.axes[expr::T][n]);
  return relative_errors(setting.problem(),
                         sample_model(setting, model, {grid, setting.problem().values()}),
                         values_.slice(1, first, within.first + within.count, stride));
}

}  // namespace tppinn::march
