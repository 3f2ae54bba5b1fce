#include "tppinn/expr/spline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "tppinn/expr/spline_sum.hpp"

namespace tppinn::expr {
namespace {

using Index = std::int64_t;
using Values = std::vector<double>;

// Both are parts of the values' spread. The first is how far a sine with four nodes to a period
// rises between two of them.
constexpr double most_overshoot = 0.21;
constexpr double least_corner = 0.01;
constexpr std::size_t most_corners = 256;

Values knots_of(const Values& nodes, int degree) {
  Values knots(degree + 1, nodes.front());
  const Index skipped = (degree + 1) / 2;
  if (std::ssize(nodes) > degree + 1)
    knots.insert(knots.end(), nodes.begin() + skipped, nodes.end() - skipped);
  knots.insert(knots.end(), degree + 1, nodes.back());
  return knots;
}

/// Turns values into coefficients along an axis whose nodes are `stride` apart. The matrix of the
/// basis at the nodes is banded and totally positive, so elimination needs no pivots.
void interpolate(const Values& nodes, const Values& knots, int degree, Index stride,
                 std::span<double> values) {
  const Index count = std::ssize(nodes);
  const auto for_each_line = [&](Index row, const auto& change) {
    for (Index block = row * stride; block < std::ssize(values); block += count * stride) {
      for (Index n = block; n < block + stride; ++n) change(n);
    }
  };
  Values upper(count * degree);  // right of the diagonal, which has been made 1
  for (Index row = 0; row < count; ++row) {
    const SplineBasis basis(knots.data(), count, degree, nodes[row], 0);
    std::array<double, std::size_t{2} * (SplineBasis::highest_degree + 1)> entries{};
    std::copy_n(basis.values, basis.size, entries.begin());
    const Index diagonal = row - basis.first;
    for (Index j = 0; j < diagonal; ++j) {
      for (Index k = 0; k < degree; ++k)
        entries[j + 1 + k] -= entries[j] * upper[((basis.first + j) * degree) + k];
    }
    for (Index k = 0; k < degree; ++k)
      upper[(row * degree) + k] = entries[diagonal + 1 + k] / entries[diagonal];
    for_each_line(row, [&](Index n) {
      for (Index j = 0; j < diagonal; ++j)
        values[n] -= entries[j] * values[n - ((diagonal - j) * stride)];
      values[n] /= entries[diagonal];
    });
  }
  for (Index row = count - 2; row >= 0; --row) {
    for_each_line(row, [&](Index n) {
      for (Index k = 0; k < std::min<Index>(degree, count - 1 - row); ++k)
        values[n] -= upper[(row * degree) + k] * values[n + ((k + 1) * stride)];
    });
  }
}

Index stride_of(const Table& table, int axis) {
  Index stride = 1;
  for (const Nodes& nodes : std::span(table.axes).first(axis)) stride *= std::ssize(nodes.places);
  return stride;
}

/// The first and the last node along each axis.
using Block = std::array<std::pair<Index, Index>, 3>;

std::pair<double, double> range_of(const Table& table, const Block& block) {
  std::pair<double, double> range{INFINITY, -INFINITY};
  for (Index z = block[2].first; z <= block[2].second; ++z) {
    for (Index y = block[1].first; y <= block[1].second; ++y) {
      const double* row = &table.values[(z * stride_of(table, 2)) + (y * stride_of(table, 1))];
      const auto [least, most] =
          std::ranges::minmax(std::span(row + block[0].first, row + block[0].second + 1));
      range = {std::min(range.first, least), std::max(range.second, most)};
    }
  }
  return range;
}

double sum_at(const Spline::Packed& spline, const std::array<double, 3>& place,
              const Table::Orders& orders = {}) {
  std::array<std::uint8_t, 3> bytes{};
  std::ranges::copy(orders, bytes.begin());
  return spline_sum(spline->data(), place[0], place[1], place[2], bytes.data());
}

}  // namespace

Spline::Spline(Table table, Interpolation interpolation, Names names)
    : table_(std::move(table)),
      names_(std::move(names)),
      spread_(std::ranges::max(table_.values) - std::ranges::min(table_.values)),
      is_linear_(interpolation == Interpolation::Linear) {
  if (interpolation == Interpolation::Auto) is_linear_ = overshoots(packed({}));
}

Spline::Packed Spline::fit(int degree) const {
  Values packed(6);
  Values coefficients = table_.values;
  for (int axis = 0; axis < 3; ++axis) {
    const Values& nodes = table_.axes[axis].places;
    const auto own = static_cast<int>(std::min<Index>(degree, std::ssize(nodes) - 1));
    const Values knots = knots_of(nodes, own);
    interpolate(nodes, knots, own, stride_of(table_, axis), coefficients);
    packed[axis] = own;
    packed[3 + axis] = static_cast<double>(nodes.size());
    packed.insert(packed.end(), knots.begin(), knots.end());
  }
  packed.insert(packed.end(), coefficients.begin(), coefficients.end());
  return std::make_shared<Values>(std::move(packed));
}

bool Spline::overshoots(const Packed& spline) const {
  constexpr Index most_cells = Index{1} << 20;
  const Index size = std::ssize(table_.values);
  for (Index node = 0; node < size && spread_ > 0; node += (size / most_cells) | 1) {
    Block cell;
    std::array<double, 3> middle{};
    for (int axis = 0; axis < 3; ++axis) {
      const Values& places = table_.axes[axis].places;
      const Index first = node / stride_of(table_, axis) % std::ssize(places);
      cell[axis] = {first, std::min(first + 1, std::ssize(places) - 1)};
      middle[axis] = std::midpoint(places[first], places[cell[axis].second]);
    }
    const auto [least, most] = range_of(table_, cell);
    const double value = sum_at(spline, middle);
    if (std::max(least - value, value - most) > most_overshoot * spread_) return true;
  }
  return false;
}

Spline::Packed Spline::packed(const Table::Orders& orders) const {
  const int wanted =
      is_linear_ ? 1
                 : std::clamp((std::ranges::max(orders) + 2) | 1, 3, SplineBasis::highest_degree);
  const std::scoped_lock lock(mutex_);
  Packed& spline = by_degree_[wanted];
  // On uneven nodes, a high degree may swing where the cubic does not.
  for (int degree = wanted; !spline; degree -= 2) {
    if (const Packed trial = fit(degree); degree <= 3 || !overshoots(trial)) spline = trial;
  }
  return spline;
}

double Spline::at(const std::array<double, 3>& place, const Table::Orders& orders) const {
  return sum_at(packed(orders), place, orders);
}

std::string Spline::overreach(int argument, std::pair<double, double> values, double slack) const {
  const Values& places = table_.axes[argument].places;
  const double margin = slack * (places.back() - places.front());
  const bool is_below = values.first < places.front() - margin;
  if (!is_below && !(values.second > places.back() + margin)) return "";
  return fmt::format(
      "'{0}' is used at {1} = {2:.6g}, and {3} has {1} from {4:.6g} to {5:.6g}; extend the table, "
      "or hold its end with {6}({1}, {7})",
      names_.function, names_.arguments[argument], is_below ? values.first : values.second,
      names_.file, places.front(), places.back(), is_below ? "max" : "min",
      is_below ? places.front() : places.back());
}

std::pair<double, double> Spline::range(const Box& box) const {
  Block block;
  bool holds_a_node = false;
  for (int axis = 0; axis < 3; ++axis) {
    const Values& places = table_.axes[axis].places;
    const Index first = std::ranges::lower_bound(places, box[axis].first) - places.begin();
    const Index end = std::ranges::upper_bound(places, box[axis].second) - places.begin();
    holds_a_node |= places.size() > 1 && end > first;
    // Between two nodes, the next one stands in.
    block[axis].first = std::min(first, std::ssize(places) - 1);
    block[axis].second = std::max(block[axis].first, end - 1);
  }
  auto [least, most] =
      holds_a_node ? range_of(table_, block) : std::pair<double, double>(INFINITY, -INFINITY);
  const Packed spline = packed({});
  for (unsigned corner = 0; corner < 1U << names_.arguments.size(); ++corner) {
    const auto end = [&](int axis) {
      return ((corner >> axis) & 1U) != 0 ? box[axis].second : box[axis].first;
    };
    const double value = sum_at(spline, {end(0), end(1), end(2)});
    least = std::min(least, value);
    most = std::max(most, value);
  }
  return {least, most};
}

std::vector<double> Spline::corners(int argument) const {
  const Values& places = table_.axes[argument].places;
  const Values& values = table_.values;
  const Index stride = stride_of(table_, argument);
  Values found;
  for (Index n = 0; is_linear_ && n < std::ssize(values); ++n) {
    const Index node = n / stride % std::ssize(places);
    if (node == 0 || node + 1 == std::ssize(places)) continue;
    const double chord =
        std::lerp(values[n - stride], values[n + stride],
                  (places[node] - places[node - 1]) / (places[node + 1] - places[node - 1]));
    if (std::abs(values[n] - chord) <= least_corner * spread_) continue;
    if (std::ranges::count(found, places[node]) == 0) found.push_back(places[node]);
    if (found.size() > most_corners) return {};
  }
  return found;
}

}  // namespace tppinn::expr
