#include <ATen/ops/cat.h>
#include <ATen/ops/imag.h>
#include <ATen/ops/real.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tppinn/io/layout.hpp"
#include "tppinn/problem/vocabulary.hpp"
#include "tppinn/reference/request.hpp"

namespace tppinn::reference {
namespace {

using expr::Column;
using problem::same_place;

/// Takes dimension `dim` of `values` from the nodes to derivative `order` at `targets`.
Tensor interpolate(const Tensor& values, Index dim, const expr::Nodes& nodes, const Column& targets,
                   int order) {
  const Index size = std::min<Index>(expr::Stencil::most_nodes, std::ssize(nodes.places));
  std::vector<Column> indices(size);
  std::vector<Column> weights(size);
  for (const double target : targets) {
    const expr::Stencil stencil(nodes, target, order);
    for (Index j = 0; j < size; ++j) {
      indices[j].push_back(static_cast<double>(stencil.indices[j]));
      weights[j].push_back(stencil.weights[j]);
    }
  }

  Tensor sum = at::zeros({}, values.options());
  for (Index j = 0; j < size; ++j) {
    const Tensor taken = values.index_select(dim, compute::to_tensor(indices[j]).to(at::kLong));
    sum = sum.add(taken.movedim(dim, -1).mul(compute::to_tensor(weights[j])));
  }
  return sum.movedim(-1, dim);
}

class Reader {
 public:
  explicit Reader(const problem::Problem& problem)
      : spec_(problem.reference), domain_(problem.domain) {
    try {
      archive_ = io::read_archive(spec_.path);
    } catch (const io::UnreadableFile& error) {
      throw InputError(fmt::format("{}: {}", spec_.origin, error.what()));
    }
  }

  [[nodiscard]] Column axis(expr::Axis axis) const {
    const auto [lower, upper] = domain_.box[axis];
    if (lower == upper) return {lower};
    const std::string& name = domain_.names[axis];
    require_array(name);
    const Tensor& stored = archive_.arrays.at(name);
    Column nodes = stored.is_complex() ? Column() : compute::to_vector(stored);
    if (nodes.size() < 2 ||
        std::ranges::adjacent_find(nodes, std::greater_equal()) != nodes.end()) {
      fail(fmt::format("/{} must hold at least two increasing real numbers", name));
    }
    const double slack = same_place * (upper - lower);
    const double last_gap = domain_.periodic[axis] ? nodes.back() - nodes[nodes.size() - 2] : 0;
    const bool overshoots =
        domain_.periodic[axis] && (nodes.front() < lower - slack || nodes.back() > upper + slack);
    if (nodes.front() > lower + slack || nodes.back() + last_gap < upper - slack || overshoots) {
      fail(fmt::format("/{} runs from {} to {}, and the domain from {} to {}", name, nodes.front(),
                       nodes.back(), lower, upper));
    }
    return nodes;
  }

  /// [parts, t, z, y, x].
  [[nodiscard]] Tensor field(const problem::Field& field, const problem::Grid& grid) const {
    const Tensor stored = with_time_first(field.name);
    if (stored.is_complex() && !field.is_complex)
      fail(fmt::format("/{} is complex, and the field is real", field.name));
    const Tensor values = stored.view(grid.shape()).to(at::kComplexDouble);
    return at::stack({at::real(values), at::imag(values)}).narrow(0, 0, field.width());
  }

 private:
  [[nodiscard]] Tensor with_time_first(const std::string& name) const {
    require_array(name);
    std::vector<std::string> axes = problem::coordinate_names(domain_);
    std::ranges::reverse(axes);
    try {
      return io::in_order_of(axes, archive_, name);
    } catch (const std::invalid_argument& error) {
      fail(error.what());
    }
  }

  void require_array(const std::string& name) const {
    if (!archive_.arrays.contains(name)) fail(fmt::format("there is no array /{}", name));
    if (!archive_.arrays.at(name).isfinite().all().item<bool>())
      fail(fmt::format("/{} is not finite", name));
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(fmt::format("{}: {}: {}", spec_.origin, spec_.path.string(), cause));
  }

  const problem::ReferenceSpec& spec_;
  const problem::Domain& domain_;
  io::Archive archive_;
};

}  // namespace

ReferenceFile::ReferenceFile(const problem::Problem& problem) : domain_(problem.domain) {
  const Reader reader(problem);
  for (const expr::Axis axis : expr::all_axes) grid_.axes[axis] = reader.axis(axis);
  std::vector<Tensor> fields;
  fields.reserve(problem.fields.size());
  for (const problem::Field& field : problem.fields) fields.push_back(reader.field(field, grid_));
  values_ = at::cat(fields);

  // The upper end of a periodic axis repeats the lower one.
  for (const expr::Axis axis : domain_.space_axes()) {
    const problem::Interval side = domain_.box[axis];
    if (!domain_.periodic[axis] ||
        grid_.axes[axis].back() < side.upper - (same_place * side.length()))
      continue;
    grid_.axes[axis].pop_back();
    values_ = values_.narrow(-1 - axis, 0, std::ssize(grid_.axes[axis]));
  }
}

std::optional<Column> ReferenceFile::own_axis(expr::Axis axis) const {
  const problem::Interval side = domain_.box[axis];
  const double slack = same_place * side.length();
  Column nodes = grid_.axes[axis];
  std::erase_if(
      nodes, [&](double node) { return node < side.lower - slack || node > side.upper + slack; });
  Column even = problem::evenly_spaced(side, std::ssize(nodes), domain_.periodic[axis]);
  const auto is_same = [&](double a, double b) { return std::abs(a - b) <= slack; };
  if (nodes.size() < 2 || !std::ranges::equal(nodes, even, is_same)) return std::nullopt;
  return even;
}

Tensor ReferenceFile::sample(const Request& request) const {
  std::vector<Tensor> results;
  for (const expr::Symbol& symbol : request.symbols) {
    Tensor values = values_[symbol.index];
    for (const expr::Axis axis : expr::all_axes) {
      values =
          interpolate(values, -1 - axis,
                      {grid_.axes[axis], domain_.periodic[axis] ? domain_.box[axis].length() : 0},
                      request.grid.axes[axis], symbol.order[axis]);
    }
    results.push_back(values);
  }
  return at::stack(results);
}

}  // namespace tppinn::reference
