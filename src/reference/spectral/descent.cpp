#include "reference/spectral/descent.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/real.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>
#include <fmt/ranges.h>

#include "reference/spectral/resampler.hpp"
#include "reference/spectral/system.hpp"
#include "tppinn/chebyshev/quadrature.hpp"
#include "tppinn/expr/calculus.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::reference {
namespace {

using expr::Real;
using expr::Symbol;

constexpr int most_steps = 20000;
constexpr double step_length = 0.6;
constexpr double momentum = 0.8;
// The coefficients of the derivative terms seldom depend on the state, and only steer the steps.
constexpr int steps_between_kinetics = 50;
constexpr Index batch_points = 1 << 12;

Tensor dot(const Tensor& a, const Tensor& b) { return a.mul(b).sum(1, true); }

/// By species: that of the longest wave.
Tensor least_of(const Tensor& kinetic) {
  return kinetic.masked_fill(kinetic.le(0), INFINITY).amin(1, true);
}

}  // namespace

Descent::Descent(const problem::Domain& domain, const Hamiltonian& hamiltonian, Index points,
                 const Parities& parities)
    : domain_(domain),
      hamiltonian_(&hamiltonian),
      points_(grid_points(domain, points)),
      images_(domain, points_, parities),
      fourier_(images_.domain(), images_.points(), comm::Communicator::self(), at::kCPU, 0),
      wavenumbers_(fourier_.wavenumbers()),
      normalization_(fourier_.normalization()),
      places_(images_.of_coefficient(fourier_.coordinates())),
      cell_(1 / static_cast<double>(places_.size(1))) {
  for (const expr::Axis axis : domain.space_axes()) cell_ *= domain.box[axis].length();
  std::vector<double> norms;
  std::vector<Index> species;
  for (const Hamiltonian::Species& each : hamiltonian.species) norms.push_back(each.norm);
  for (const Hamiltonian::Part& part : hamiltonian.parts) species.push_back(part.species);
  norms_ = compute::to_tensor(norms).unsqueeze(1);
  species_of_parts_ = at::tensor(species);
  if (species.size() == norms.size()) return;

  const Tensor from_centre = offsets({});
  const Tensor is_off_axis = from_centre[0].ne(0).logical_or_(from_centre[1].ne(0));
  std::vector<Tensor> phases;
  for (const Hamiltonian::Part& part : hamiltonian.parts) {
    const int charge = hamiltonian.species[part.species].charge;
    const Tensor angle = from_centre[1].atan2(from_centre[0]).mul_(charge);
    phases.push_back(part.component % 2 == 0 ? angle.cos() : angle.sin());
    if (charge != 0) phases.back().mul_(is_off_axis);
  }
  phases_ = at::stack(phases);
}

std::array<double, 3> Descent::centre() const {
  std::array<double, 3> place{};
  const Tensor trap =
      linearise(at::zeros({norms_.size(0), places_.size(1)}, at::kDouble)).potential.sum(0);
  const Tensor is_lowest = trap.eq(trap.min());
  for (const expr::Axis axis : domain_.space_axes()) {
    const Tensor along = places_[axis].masked_select(is_lowest);
    const bool is_flat =
        along.min().equal(places_[axis].min()) && along.max().equal(places_[axis].max());
    place[axis] = is_flat ? domain_.box[axis].middle() : along.mean().item<double>();
  }
  return place;
}

// Rounding must not move a point off the axis of a vortex.
Tensor Descent::offsets(std::array<double, 3> from) const {
  if (species_of_parts_.numel() > norms_.numel()) {
    for (const expr::Axis axis : {expr::X, expr::Y}) from[axis] = domain_.box[axis].middle();
  }
  Tensor all = places_.sub(compute::to_tensor(from).unsqueeze(1));
  return all.masked_fill_(all.abs().lt(1e-12 * domain_.box[expr::X].length()), 0);
}

Tensor Descent::bump() const {
  const Tensor scaled = offsets(centre());
  for (const expr::Axis axis : domain_.space_axes())
    scaled[axis].mul_(16 / domain_.box[axis].length());
  std::vector<Tensor> bumps;
  for (const Hamiltonian::Species& species : hamiltonian_->species) {
    bumps.push_back(scaled.square().sum(0).neg_().exp_().mul_(
        scaled[0].hypot(scaled[1]).pow_(std::abs(species.charge))));
  }
  return constrained(at::stack(bumps));
}

Tensor Descent::from_larger_norms(double converged) const {
  Descent larger = *this;
  Tensor state = bump();
  for (const double factor : {2.0, 1.4, 1.15, 1.05, 1.0}) {
    larger.norms_ = norms_.mul(factor);
    state = larger.relax(larger.constrained(state), converged);
  }
  return state;
}

Tensor Descent::sample(const Tensor& state, Points points) const {
  std::vector<Resampler::Series> series;
  for (const Tensor& modes : fourier_.forward(with_phases(state)).mul_(normalization_).unbind())
    series.emplace_back(modes, expr::MultiIndex{});
  return Resampler(fourier_, points, at::kCPU).sample(series, 0);
}

Tensor Descent::start_from(const Descent& coarser, const Tensor& state) const {
  return constrained(in_phase(coarser.sample(state, images_.points()).flatten(1)));
}

Tensor Descent::relax(Tensor state, double converged) const {
  Tensor before = state;
  Tensor stiffness;
  Tensor signs;
  for (int step = 0; step < most_steps; ++step) {
    // Whichever sign it was written with, the kinetic energy is positive.
    if (step % steps_between_kinetics == 0) {
      stiffness = kinetic(state);
      signs = stiffness.sum(1, true).sign_();
      stiffness.mul_(signs);
    }
    const Linearised here = linearise(state);
    const Tensor mu = dot(here.slope, state).mul_(cell_).div_(norms_);
    const Tensor excess = here.potential.sub_(mu).abs_();
    const Tensor shift =
        dot(excess, state.square()).mul_(cell_).div_(norms_).add_(least_of(stiffness));
    const Tensor damping = excess.div_(shift).add_(1).rsqrt_();
    const Tensor inverse = stiffness.add(shift).reciprocal_();
    const auto precondition = [&](const Tensor& values) {
      return filtered(values.mul(damping), inverse).mul_(damping);
    };
    // Along the spheres of these norms, in the preconditioner's metric.
    Tensor move = precondition(here.slope);
    const Tensor outward = precondition(state);
    move =
        symmetric(move.sub_(outward.mul_(dot(move, state).div_(dot(outward, state))))).mul_(signs);
    const double change = move.norm(2, {1}).div(state.norm(2, {1})).max().item<double>();
    if (change < converged) return state;
    if (!std::isfinite(change)) break;
    const Tensor next = move.mul_(-step_length).add_(state, 1 + momentum).sub_(before, momentum);
    before = std::exchange(state, constrained(next));
  }
  throw NotApplicable("imaginary time does not settle");
}

double Descent::roughness(const Tensor& state, double part) const {
  const Tensor size = wavenumbers_.abs().div_(wavenumbers_.amax(1, true)).nan_to_num_(0).amax(0);
  const Tensor modes = fourier_.forward(with_phases(state));
  return modes.mul(size.gt(part)).norm().div(modes.norm()).item<double>();
}

double Descent::level_at_ends(const Tensor& state, expr::Axis axis) const {
  const auto [nx, ny, nz] = images_.points();
  const Tensor sizes = state.abs().view({-1, nz, ny, nx});
  return sizes.select(-1 - axis, 0).max().div(sizes.max()).item<double>();
}

double Descent::flow(const Tensor& state) const {
  const Tensor stiffness = kinetic(state).abs_();
  // The longest wave's energy stands in for that of a state that has none.
  const Tensor sizes = filtered(state, stiffness.add(least_of(stiffness))).norm(2, {1});
  const Tensor slope = linearise(state).slope;
  auto most = slope.sub(symmetric(slope)).norm(2, {1}).div_(sizes).max().item<double>();
  for (Index n = 0; const Hamiltonian::Species& species : hamiltonian_->species) {
    const Tensor parts =
        images_.of_coefficient(evaluate({species.flow[0], species.flow[1]}, state));
    const auto first = static_cast<Index>(species.first_part);
    const Tensor across = species.charge == 0
                              ? parts[1]
                              : parts[1].mul(phases_[first]).sub_(parts[0].mul(phases_[first + 1]));
    most = std::max(most, across.norm().div(sizes[n++]).item<double>());
  }
  return most;
}

std::vector<double> Descent::chemical_potentials(const Tensor& state) const {
  return compute::to_vector(dot(linearise(state).slope, state).mul_(cell_).div_(norms_));
}

// The integral of 2 u H(s u) over s from 0 to 1. With s = r^2, a logarithm at zero does no harm.
double Descent::energy(const Tensor& state) const {
  constexpr unsigned nodes = 10;
  double sum = 0;
  for (const auto [place, weight] : chebyshev::gauss_legendre(nodes)) {
    const double root = (place + 1) / 2;
    sum += 4 * root * weight *
           dot(linearise(state.mul(root * root)).slope, state).sum().item<double>();
  }
  return sum * cell_;
}

std::vector<expr::Table> Descent::tabulate(const Tensor& state) const {
  // At a wall the table's polynomials are one-sided, and need closer nodes to be as accurate. In 3D
  // the grid itself is no finer than the state needs.
  const auto refinement = [&](expr::Axis axis) {
    return domain_.periodic[axis] && domain_.dimensions() < 3 ? 1 : 2;
  };
  Points points = images_.points();
  for (const expr::Axis axis : domain_.space_axes()) points[axis] *= refinement(axis);
  Tensor values = sample(state, points);

  expr::Table table;
  for (const expr::Axis axis : domain_.space_axes()) {
    const bool is_periodic = domain_.periodic[axis];
    const Index count = (points_[axis] * refinement(axis)) + (is_periodic ? 0 : 1);
    if (count != points[axis])
      values = values.index_select(-1 - axis, at::arange(count).remainder(points[axis]));
    table.axes[axis] = expr::Nodes{problem::evenly_spaced(domain_.box[axis], count, is_periodic),
                                   is_periodic ? domain_.box[axis].length() : 0};
  }
  std::vector<expr::Table> tables;
  for (const Tensor& part : values.unbind())
    tables.emplace_back(table).values = compute::to_vector(part.flatten());
  return tables;
}

Tensor Descent::with_phases(const Tensor& state) const {
  if (state.size(0) == species_of_parts_.numel()) return state;
  const Tensor parts = state.index_select(0, species_of_parts_);
  return phases_.defined() ? parts.mul_(phases_) : parts;
}

Tensor Descent::in_phase(const Tensor& parts) const {
  if (parts.size(0) == norms_.size(0)) return parts;
  return at::zeros({norms_.size(0), parts.size(1)}, at::kDouble)
      .index_add_(0, species_of_parts_, phases_.defined() ? parts.mul(phases_) : parts);
}

Tensor Descent::evaluate(const std::vector<Real>& expressions, const Tensor& state) const {
  const std::vector<Symbol> symbols = expr::fields_in(expressions);
  const Tensor parts = with_phases(state);
  const Tensor modes = fourier_.forward(parts).mul_(normalization_);
  std::vector<Tensor> inputs = places_.unbind();
  inputs.push_back(inputs.front());  // for the time, which is not read
  for (const Symbol& symbol : symbols) {
    const auto& all = hamiltonian_->parts;
    const Index part =
        std::ranges::find(all, symbol.index, &Hamiltonian::Part::component) - all.begin();
    inputs.push_back(
        symbol.order == expr::MultiIndex{}
            ? parts[part]
            : fourier_.inverse(
                  derivative_factor(wavenumbers_, symbol.order).mul_(modes[part]).unsqueeze(0))[0]);
  }
  const expr::Tape tape = compile_on_grid(symbols, expressions);
  const Tensor outputs = at::empty({std::ssize(expressions), places_.size(1)}, at::kDouble);
  for (Index first = 0; first < outputs.size(1); first += batch_points) {
    std::vector<expr::Column> columns;
    columns.reserve(inputs.size());
    for (const Tensor& input : inputs)
      columns.push_back(compute::to_vector(input.slice(0, first, first + batch_points)));
    outputs.slice(1, first, first + batch_points).copy_(compute::to_tensor(tape.evaluate(columns)));
  }
  require_finite(outputs);
  return outputs;
}

// The equation holds within the box. An image has the other sign of each odd derivative.
Descent::Linearised Descent::linearise(const Tensor& state) const {
  std::vector<Real> expressions;
  for (const Hamiltonian::Part& part : hamiltonian_->parts) expressions.push_back(part.value);
  const Index parts = std::ssize(expressions);
  for (const Hamiltonian::Species& species : hamiltonian_->species) {
    const Hamiltonian::Part& part = hamiltonian_->parts[species.first_part];
    expressions.push_back(partial(part.value, Symbol::field(part.component)));
  }
  const Tensor outputs = evaluate(expressions, state);
  return {in_phase(images_.of_field(outputs.slice(0, 0, parts))),
          symmetric(images_.of_coefficient(outputs.slice(0, parts)))};
}

Tensor Descent::kinetic(const Tensor& state) const {
  Tensor all = at::zeros({norms_.size(0), wavenumbers_.size(1)}, at::kDouble);
  for (Index n = 0; const Hamiltonian::Species& species : hamiltonian_->species) {
    const Hamiltonian::Part& part = hamiltonian_->parts[species.first_part];
    for (const Symbol& symbol : expr::fields_in({&part.value, 1})) {
      if (symbol.index != part.component || space_order(symbol) == 0) continue;
      const Real slope = partial(part.value, symbol);
      const double mean = slope.constant() ? slope.constant().value_or(0)
                                           : evaluate({slope}, state).mean().item<double>();
      all[n].add_(at::real(derivative_factor(wavenumbers_, symbol.order)), mean);
    }
    if (all[n++].sum().item<double>() == 0) throw NotApplicable("the equation has no kinetic term");
  }
  return all;
}

void Descent::require_finite(const Tensor& values) const {
  if (std::isfinite(values.sum().item<double>())) return;
  const auto point = values.isfinite().all(0).to(at::kInt).argmin().item<Index>();
  std::vector<std::string> place;
  for (const expr::Axis axis : domain_.space_axes())
    place.push_back(
        fmt::format("{} = {:.3g}", domain_.names[axis], places_[axis][point].item<double>()));
  throw NotApplicable(fmt::format(
      "the equation is not finite at {}; smooth its singular term, or give the state as a formula "
      "or a file",
      fmt::join(place, ", ")));
}

Tensor Descent::filtered(const Tensor& state, const Tensor& by_mode) const {
  const Tensor factors = by_mode.index_select(0, species_of_parts_).mul_(normalization_);
  return in_phase(fourier_.inverse(fourier_.forward(with_phases(state)).mul_(factors)));
}

Tensor Descent::symmetric(Tensor state) const {
  if (!phases_.defined()) return state;
  state = state.unflatten(1, {-1, points_[expr::Y], points_[expr::X]});
  for (const Index dimension : {-1, -2})
    state = state.add(state.flip(dimension).roll(1, dimension));
  return state.add(state.transpose(-1, -2)).div_(8).reshape({state.size(0), -1});
}

Tensor Descent::constrained(const Tensor& state) const {
  const Tensor field = symmetric(images_.of_field(state));
  return field.mul(norms_.div(cell_).sqrt_().div_(field.norm(2, {1}, true)));
}

}  // namespace tppinn::reference
