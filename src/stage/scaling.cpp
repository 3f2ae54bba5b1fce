#include "tppinn/stage/scaling.hpp"

#include <algorithm>

namespace tppinn::stage {
namespace {

// A patch's detail is about this fraction of its width.
constexpr double detail = 0.25;
constexpr int most_halvings = 4;
// With the whole of the relief, the estimate for fifth-order KdV is 30 times too low; with none, 20
// times too high.
constexpr double relief_power = 0.3;

}  // namespace

ResidualScaling::ResidualScaling(const RunContext& context, const Handoff& handoff,
                                 const network::Architecture& architecture)
    : context_(context),
      partition_(architecture.partition()),
      has_polynomials_(!architecture.degrees.empty()),
      sizes_(handoff.amplitudes) {
  // Fields keep their proportions, but an error counts against the size of the whole solution.
  double peak = 0;
  for (const problem::Field& field : context.problem().fields)
    peak = std::hypot(peak, sizes_[field.component]);
  for (double& size : sizes_) size *= handoff.size / peak;
}

// A residual r makes an error of about r (f dt)^m over a stage of length dt, in an equation of
// order m in time. The fraction f is from comparing local and true errors on the shipped problems:
// a residual changes sign, so much of it cancels, and more when it is integrated twice, or over the
// whole horizon.
double ResidualScaling::response_time(Index patch) const {
  const bool is_first_order = std::ranges::max(context_.problem().time_orders) == 1;
  const double fraction = context_.is_ill_posed ? 0.12 : is_first_order ? 0.6 : 0.4;
  // Diffusion carries off what a residual has added before that.
  return std::min(fraction * partition_.box_of(patch)[expr::T].length(),
                  context_.scales.relaxation_time());
}

double ResidualScaling::stiffness(expr::Axis axis, double width, Index patch) const {
  return std::max(1.0, context_.scales.stiffness(axis, width, sizes_, response_time(patch)));
}

// What a fit of polynomials leaves is as short as their finest detail. Where the equations turn or
// damp such a wave many times in a stage, its residual makes less of an error.
double ResidualScaling::relief(Index patch) const {
  double most = 1;
  for (const expr::Axis axis : context_.domain().space_axes()) {
    most = std::max(most, stiffness(axis, detail * partition_.box_of(patch)[axis].length(), patch));
  }
  return has_polynomials_ ? std::pow(most, relief_power) : 1;
}

// A jump acts as a residual in a layer around it, as thin as the patches' detail or as the distance
// that a change spreads in the stage.
double ResidualScaling::jump_factor(int order, Index patch, Index next, expr::Axis axis) const {
  const double length = context_.domain().box[axis].length();
  double width =
      detail * length * std::min(partition_.share(patch, axis), partition_.share(next, axis));
  for (int n = 0; n < most_halvings && stiffness(axis, width, patch) == 1; ++n) width /= 2;
  return std::sqrt(relief(patch) * relief(next) * length / width) / stiffness(axis, width, patch) *
         std::pow(context_.scales.length(axis) / width, order);
}

double ResidualScaling::symbol(const expr::Symbol& symbol, Index patch) const {
  return context_.scales.size_of(symbol, sizes_, response_time(patch));
}

// Patches can meet a stiff equation far more closely than they need to, and a network cannot.
double ResidualScaling::equation(std::size_t n, Index patch) const {
  const double time = has_polynomials_
                          ? response_time(patch)
                          : std::min(response_time(patch), 1 / context_.scales.damping(n));
  return relief(patch) * context_.scales.equation_size(n, sizes_, time);
}

// A condition weighs at least as much as an interface in its place would.
double ResidualScaling::condition(std::size_t n, Index patch) const {
  const auto& [axis, is_upper, equation] = context_.problem().boundary[n];
  int order = 0;
  for (const expr::Symbol& symbol : fields_in(equation))
    order = std::max(order, symbol.order[axis]);
  return context_.scales.condition_size(n, sizes_, response_time(patch)) *
         (has_polynomials_ ? std::min(1.0, jump_factor(order, patch, patch, axis)) : 1);
}

double ResidualScaling::jump(const expr::Symbol& symbol, Index patch, Index next,
                             expr::Axis axis) const {
  return this->symbol(symbol, next) *
         (axis == expr::T ? 1 : jump_factor(symbol.order[axis], patch, next, axis));
}

}  // namespace tppinn::stage
