#include "tppinn/march/reference_solution.hpp"

#include <ATen/ops/stack.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tppinn/adapt/ledger.hpp"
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
std::string purpose_of(const stage::RunContext& context,
                       const std::vector<reference::Request>& requests) {
  std::string purpose = fmt::format("to t = {}, within {}", context.domain().time().upper,
                                    context.problem().reference.tolerance);
  for (const reference::Request& request : requests) {
    purpose += fmt::format("; on {}:", fmt::join(request.grid.shape(), " x "));
    for (const expr::Symbol& symbol : request.symbols)
      purpose.append(" ").append(context.problem().name_of(symbol));
  }
  return purpose;
}

}  // namespace

SquaredErrors& SquaredErrors::operator+=(const SquaredErrors& other) {
  return *this = {complex + other.complex, modulus + other.modulus, reference + other.reference,
                  count + other.count};
}

std::optional<store::Errors> SquaredErrors::relative() const {
  if (count == 0) return std::nullopt;
  // Against a reference of zero, the error is the absolute one.
  const double size = reference > 0 ? reference : count;
  return store::Errors{std::sqrt(complex / size), std::sqrt(modulus / size)};
}

void FieldErrors::add(const stage::RunContext& context, const Tensor& values,
                      const Tensor& reference) {
  const Tensor wanted = reference.flatten(2).clone();
  const Tensor errors = values.flatten(2).sub(wanted);
  for (const problem::Field& field : context.problem().fields) {
    const auto own = [&](const Tensor& all) {
      return all.narrow(0, field.component, field.width());
    };
    if (context.problem().floats(field)) {
      for (const Tensor& all : {wanted, errors}) own(all).sub_(own(all).mean(2, true));
    }
    if (context.config.training.metric == problem::Metric::Modulus) {
      const auto modulus = [](const Tensor& parts) { return parts.square().sum(0).sqrt_(); };
      const Tensor gap = modulus(own(wanted).add(own(errors))).sub_(modulus(own(wanted)));
      own(errors).zero_()[0].copy_(gap);
    }
  }
  const Tensor means = wanted.mean({1, 2}, true);
  sums_ = adapt::merged(sums_, {static_cast<double>(wanted[0].numel()), compute::to_vector(means),
                                compute::to_vector(wanted.sub_(means).square_().mean({1, 2})),
                                compute::to_vector(errors.square_().mean({1, 2}))});
}

std::vector<double> FieldErrors::relative(const stage::RunContext& context) const {
  return sums_.span > 0 ? adapt::relative_errors(context, sums_) : std::vector<double>();
}

SquaredErrors squared_errors(const problem::Problem& problem, const Tensor& values,
                             const Tensor& reference) {
  const auto squared = [](const Tensor& all) { return all.square().sum().item<double>(); };
  return {squared(values.sub(reference)),
          squared(moduli(problem, values).sub(moduli(problem, reference))), squared(reference),
          static_cast<double>(reference.numel())};
}

Tensor sample_model(const stage::RunContext& context, const network::Model& model,
                    const reference::Request& request) {
  return network::evaluate(context.device(), model.member(context.problem().parameters),
                           request.symbols, compute::to_tensor(request.grid.points()))
      .view(request.shape());
}

comm::Range times_within(const expr::Column& times, const Interval& stage, bool is_last) {
  const auto first = std::ranges::lower_bound(times, stage.lower);
  const auto end = is_last ? std::ranges::upper_bound(times, stage.upper)
                           : std::ranges::lower_bound(times, stage.upper);
  return {first - times.begin(), end - first};
}

reference::SpectralSolution solve_and_keep(const stage::RunContext& context,
                                           const std::vector<reference::Request>& requests,
                                           const Job& job, double max_work) {
  double last_save = job.seconds();
  const auto pause = [&] {
    if (!job.stop_request().empty()) return reference::Pause::SaveAndStop;
    const double interval = std::max(1.0, context.config.output.checkpoint_seconds);
    if (!context.ranks().is_root() || job.seconds() - last_save < interval)
      return reference::Pause::None;
    last_save = job.seconds();
    return reference::Pause::Save;
  };
  const reference::SpectralOptions options{
      .max_work = max_work,
      .device = context.device().options().device(),
      .pause = pause,
      .file = job.paths.root.empty() ? io::Path() : job.paths.reference(),
      .purpose = purpose_of(context, requests)};
  return reference::solve_spectral(context.problem(), requests, context.ranks(), options);
}

ReferenceSolution::ReferenceSolution(stage::RunContext& context) : problem_(&context.problem()) {
  const problem::Problem& problem = context.problem();
  context.ranks().together([&] {
    if (problem.reference.kind == Kind::File) file_.emplace(problem);
    grid_ = output_grid(context, file_ ? &*file_ : nullptr);
    for (const problem::MeasuredBoundary& measured : problem.measured) {
      const reference::Request request{trace_grid(context, grid_, measured.axis), measured.symbols};
      context.traces.push_back({measured.axis, request, file_ ? file_->sample(request) : Tensor()});
    }

    if (problem.reference.kind == Kind::Auto || problem.reference.kind == Kind::Spectral) {
      try {
        reference::check_spectral(problem);
        kind_ = "spectral";
      } catch (const reference::NotApplicable& why) {
        do_without(context, why);
      }
    } else if (problem.reference.kind != Kind::None) {
      kind_ = file_ ? "file" : "exact";
      // An exact solution that is not finite at some time is bad input.
      const comm::Range mine = context.ranks().share(grid_.shape()[0]);
      const Index batch = compute::ceil_div(batch_points, grid_.size() / grid_.shape()[0]);
      for (Index first = mine.first; first < mine.end() && !file_; first += batch)
        std::ignore = values({first, std::min(batch, mine.end() - first)});
    }
  });
}

void ReferenceSolution::do_without(const stage::RunContext& context,
                                   const reference::NotApplicable& why) {
  kind_ = "none";
  remark_ = fmt::format("the spectral solver does not apply: {}", why.what());
  const problem::ReferenceSpec& spec = context.problem().reference;
  if (spec.kind == Kind::Spectral) throw InputError(fmt::format("{}: {}", spec.origin, remark_));
  if (!context.traces.empty())
    throw InputError(fmt::format("{}: from_reference needs one, and {}", spec.origin, remark_));
}

void ReferenceSolution::complete(stage::RunContext& context, const Job& job) {
  if (kind_ != "spectral") return;
  std::vector<reference::Request> requests{{grid_, context.problem().values()}};
  for (const stage::Trace& trace : context.traces) requests.push_back(trace.request);
  const bool is_requested =
      context.problem().reference.kind == Kind::Spectral || !context.traces.empty();
  try {
    const auto solution =
        solve_and_keep(context, requests, job,
                       is_requested ? reference::SpectralOptions().max_work : unrequested_work);
    if (context.ranks().is_root()) solved_ = solution;
    for (std::size_t n = 0; n < context.traces.size(); ++n)
      context.traces[n].values = solution.whole(n + 1, context.ranks());
    error_ = solution.error;
    remark_ = solution.description();
  } catch (const reference::NotApplicable& why) {
    do_without(context, why);
  }
}

std::optional<store::Errors> ReferenceSolution::glance(const stage::RunContext& context,
                                                       const network::Model& model) const {
  const comm::Range within =
      times_within(grid_.axes[expr::T], model.architecture.chart.box[expr::T], true);
  if (kind_ == "none" || within.count == 0) return std::nullopt;
  const Index stride = compute::ceil_div(
      within.count, compute::ceil_div(glance_points, grid_.size() / grid_.shape()[0]));
  const Index skipped = (within.count - 1) % stride / 2;
  const comm::Range times{within.first + skipped, within.count - skipped};
  const Tensor learned =
      sample_model(context, model, {at_times(grid_, times, stride), problem_->values()});
  return squared_errors(*problem_, learned, values(times, stride)).relative();
}

Tensor ReferenceSolution::values(comm::Range times, Index stride) const {
  if (solved_) return solved_->frames(0, times).slice(1, 0, times.count, stride);
  const reference::Request request{at_times(grid_, times, stride), problem_->values()};
  if (file_) return file_->sample(request);
  return kind_ == "exact" ? reference::sample_exact(*problem_, request) : Tensor();
}

}  // namespace tppinn::march
