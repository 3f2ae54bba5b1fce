#include "tppinn/io/layout.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace tppinn::io {
namespace {

using compute::Index;

// An array that is symmetric in two axes is so only to its rounding.
constexpr double rounding = 1e-9;

/// Every order of the array's dimensions that has this shape and contradicts none of its scales.
std::vector<Tensor> readings(const Tensor& array, const std::vector<std::string>& scales,
                             const std::vector<std::string>& axes, at::IntArrayRef shape) {
  std::vector<Tensor> found;
  if (array.dim() != std::ssize(axes)) return found;
  std::vector<Index> order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  const auto fits = [&](std::size_t n) {
    const std::string scale = order[n] < std::ssize(scales) ? scales[order[n]] : "";
    return array.size(order[n]) == shape[n] &&
           (scale == axes[n] || std::ranges::count(axes, scale) == 0);
  };
  for (bool more = true; more; more = std::ranges::next_permutation(order).found) {
    if (std::ranges::all_of(std::views::iota(std::size_t{0}, axes.size()), fits))
      found.push_back(array.permute(order));
  }
  return found;
}

}  // namespace

Tensor in_order_of(const std::vector<std::string>& axes, const Archive& archive,
                   const std::string& name) {
  const Tensor& array = archive.arrays.at(name);
  std::vector<Index> shape;
  shape.reserve(axes.size());
  for (const std::string& axis : axes) shape.push_back(archive.arrays.at(axis).numel());
  const auto scales =
      archive.axes.contains(name) ? archive.axes.at(name) : std::vector<std::string>();

  const std::vector<Tensor> found = readings(array, scales, axes, shape);
  if (found.empty()) {
    throw std::invalid_argument(
        fmt::format("/{} is shaped [{}], and the coordinates [{}] call for [{}]", name,
                    fmt::join(array.sizes(), ", "), fmt::join(axes, ", "), fmt::join(shape, ", ")));
  }
  const auto is_same = [&](const Tensor& other) {
    return other.allclose(found.front(), rounding, 0, /*equal_nan=*/true);
  };
  if (std::all_of(found.begin() + 1, found.end(), is_same)) return found.front().contiguous();
  throw std::invalid_argument(fmt::format(
      "/{0} is ambiguous: it is shaped [{1}], so its lengths do not tell which dimension is which "
      "of {2}; attach those arrays to it as dimension scales, as h5py does with "
      "file['{3}'].make_scale() and file['{0}'].dims[0].attach_scale(file['{3}'])",
      name, fmt::join(array.sizes(), ", "), fmt::join(axes, ", "), axes.front()));
}

}  // namespace tppinn::io
