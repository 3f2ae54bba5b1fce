#include "march/verdict.hpp"

#include <fmt/ranges.h>

#include <set>

#include "tppinn/adapt/ledger.hpp"
#include "tppinn/adapt/outlook.hpp"

namespace tppinn::march {
namespace {

using Cause = stage::Trouble::Cause;

std::string place_of(const problem::Domain& domain, const network::Vector& place) {
  std::vector<std::string> parts;
  for (const expr::Axis axis : domain.axes())
    parts.push_back(fmt::format("{} = {:.4g}", domain.names[axis], place[axis]));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string cause_of(const stage::RunContext& context, const stage::Ledger& ledger, double error) {
  if (context.is_ill_posed)
    return "the problem is ill-posed, which limits any method; shorten the horizon";
  const bool is_trouble =
      adapt::is_from_trouble(ledger, std::min(error, 1.0)) || ledger.whole.span == 0;
  const std::string place =
      place_of(context.domain(), is_trouble ? ledger.trouble.place : ledger.latest.place);
  switch (is_trouble ? ledger.trouble.cause : Cause::None) {
    case Cause::Rounding: return fmt::format("rounding allows no more, as near {}", place);
    case Cause::Roughness:
      return fmt::format(
          "refinement does not converge near {}, so the solution has a shock, a jump or a "
          "singularity there; smooth the data, or add a little viscosity",
          place);
    case Cause::Settings:
      return fmt::format(
          "the ansatz falls short near {}; give the stages, the network or the optimisers more, or "
          "leave them to the engine",
          place);
    case Cause::BlowUp:
      return fmt::format("the solution blows up near {}; shorten the horizon", place);
    case Cause::Singular:
      return fmt::format(
          "the linearised equations cannot be solved near {}, so the growth of errors is unknown",
          place);
    case Cause::None: break;
  }
  if (ledger.whole.span == 0) return "give the stages, the network or the optimisers more";
  return fmt::format("the equations magnify small errors, most near {}; shorten the horizon",
                     place);
}

std::string what_is_in_reach(const stage::RunContext& context, const stage::Ledger& ledger,
                             double error) {
  const double reach = std::pow(10, std::ceil(std::log10(2 * adapt::control.margin * error)));
  std::string text = reach < 1 ? fmt::format("A tolerance of {:.0e} is in reach", reach)
                               : "No tolerance is in reach over this horizon";
  if (ledger.held_for > 0 && ledger.held_for < ledger.whole.span)
    text += fmt::format("; this one held until t = {:.4g}",
                        context.domain().time().lower + ledger.held_for);
  return text;
}

/// Whether the error measured against the reference tells on which side of the tolerance the true
/// error is. The two differ by up to the reference's own.
bool is_decisive(double measured, double reference_error, double tolerance) {
  constexpr double negligible = 0.1;  // of the tolerance
  constexpr double doubt = 2;         // the reference's error is itself an estimate
  return reference_error <= negligible * tolerance ||
         std::abs(measured - tolerance) > doubt * reference_error;
}

std::string largest(const stage::RunContext& context, const std::vector<double>& errors,
                    const char* kind) {
  const auto worst = std::ranges::max_element(errors);
  const std::string name = context.problem().fields[worst - errors.begin()].name;
  return fmt::format("the {} error{}, {:.2e},", kind, errors.size() > 1 ? " of " + name : "",
                     *worst);
}

/// Why the fields cannot be said to meet the tolerance; empty if they can.
std::string fault_of_fields(const stage::RunContext& context, Summary& summary) {
  const double tolerance = context.tolerance();
  const stage::StageRecord& last = summary.stages.back().first;
  const stage::Ledger& ledger = last.experience.ledger;
  const auto explained = [&](const std::string& finding, double error) {
    return fmt::format("{}: {}. {}", finding, cause_of(context, ledger, error),
                       what_is_in_reach(context, ledger, error));
  };
  if (const double time = last.attempt.time.upper; time < context.domain().time().upper) {
    const double ahead = adapt::look_ahead(context, last.experience, time).error;
    return fmt::format(
        "stopped at t = {:.4g}, since the tolerance, {:.2e}, cannot be met: {}. {}", time,
        tolerance,
        cause_of(context, ledger, adapt::relative_error(context, last.experience, ledger.latest)),
        what_is_in_reach(context, ledger, std::max(ahead, ledger.trouble.error)));
  }

  const double reference_error = summary.reference_error.value_or(0);
  if (!summary.field_errors.empty()) {
    const double measured = std::ranges::max(summary.field_errors);
    // The reference's error is relative to all fields together, with any constant that they ride
    // on.
    const double magnified =
        summary.errors && summary.errors->l2 > 0 ? std::max(1.0, measured / summary.errors->l2) : 1;
    if (is_decisive(measured, magnified * reference_error, tolerance)) {
      if (measured <= tolerance) return "";
      return explained(fmt::format("{} is above the tolerance, {:.2e}",
                                   largest(context, summary.field_errors, "measured"), tolerance),
                       measured);
    }
    summary.message = fmt::format(
        "the reference, with an error of {:.1e}, is too coarse to judge by, so the estimate does",
        reference_error);
  }
  if (context.is_ill_posed) {
    return "the problem is ill-posed: its shortest waves grow without bound, so no estimate can "
           "vouch for the result. Only a reference can";
  }

  // Boundary values from the reference bring its error with them, and no residual shows that.
  const double inherited = context.traces.empty() ? 0 : reference_error;
  const auto [errors, bound] = adapt::estimate_error(context, last.experience);
  if (bound + inherited <= tolerance) return "";
  const double error = std::ranges::max(errors);
  if (inherited > error)
    return "the boundary values come from the reference, and bring its error; lower "
           "reference.tolerance";
  return explained(
      fmt::format("{} is {} the tolerance, {:.2e}", largest(context, errors, "estimated"),
                  error > tolerance ? "above" : "not safely below", tolerance),
      error);
}

std::string describe_change(const stage::RunContext& context, const std::vector<double>& change,
                            const std::vector<double>& values) {
  constexpr double least_part = 0.05;
  const auto& unknowns = context.problem().unknowns;
  std::vector<double> parts;
  for (std::size_t n = 0; n < change.size(); ++n)
    parts.push_back(std::abs(change[n]) /
                    std::max(std::abs(values[n]), context.scales.unknowns()[n]));
  std::vector<std::string> names;
  std::vector<double> ratio;
  for (std::size_t n = 0; n < change.size(); ++n) {
    if (parts[n] < least_part * std::ranges::max(parts)) continue;
    const std::string name = unknowns[n].name.substr(0, unknowns[n].name.find('['));
    if (std::ranges::count(names, name) == 0) names.push_back(name);
    if (!unknowns[n].is_coefficient) ratio.push_back(change[n]);
  }
  if (ratio.size() < names.size())
    return fmt::format("a part of {}, which may have too many terms", fmt::join(names, " and "));
  if (names.size() == 1) return names.front();
  for (double& part : std::views::reverse(ratio)) part /= ratio.front();
  return fmt::format("{} apart: they can change in the ratio {:.4g}", fmt::join(names, " and "),
                     fmt::join(ratio, " : "));
}

/// Why the fit to the observations cannot be trusted; empty if it can.
std::string fault_of_fit(const stage::RunContext& context, const stage::Estimates& fit) {
  if (fit.has_collapsed) {
    return "the fit has collapsed: the unknowns have made every term of an equation vanish, so "
           "that "
           "any field meets it. Divide the equation by one of them";
  }
  std::set<std::string> open;
  for (const std::vector<double>& change : fit.undetermined)
    open.insert(describe_change(context, change, fit.values));
  if (!open.empty()) return fmt::format("the data do not determine {}", fmt::join(open, "; nor "));
  if (fit.systematic <= context.tolerance()) return "";
  return fmt::format(
      "the model does not fit the data: a misfit of {:.1e} is shared by neighbouring points, which "
      "independent noise is not. A term may be missing, or a guess may have led to a wrong minimum",
      fit.systematic);
}

}  // namespace

void judge_accuracy(const stage::RunContext& context, Summary& summary) {
  if (summary.status != Status::Done) return;
  const stage::Estimates& fit = summary.stages.back().first.unknowns;
  const bool has_tolerance = context.config.training.tolerance.has_value();
  std::string fault = has_tolerance || fit.has_collapsed ? fault_of_fit(context, fit) : "";
  if (fault.empty() && has_tolerance) fault = fault_of_fields(context, summary);
  if (fault.empty()) return;
  summary.status = Status::Inaccurate;
  summary.message += (summary.message.empty() ? "" : "; ") + fault;
}

}  // namespace tppinn::march
