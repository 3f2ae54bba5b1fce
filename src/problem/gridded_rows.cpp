#include "problem/gridded_rows.hpp"

#include <ATen/ops/_unique2.h>
#include <ATen/ops/zeros_like.h>
#include <fmt/ranges.h>

namespace tppinn::problem {

using compute::Index;

GriddedRows::GriddedRows(const io::DataFile& file, const std::vector<std::string>& axes,
                         const Tensor& chosen)
    : file_(&file), rows_(chosen.flatten().nonzero().flatten()) {
  Tensor nodes = at::zeros_like(rows_);
  std::vector<Index> shape;
  Index size = 1;
  for (const std::string& name : axes) {
    const auto [places, numbers, unused] = at::_unique2(values(name), true, true);
    axes_.at(shape.size()).places = compute::to_vector(places);
    nodes.add_(numbers, size);
    size *= shape.emplace_back(places.numel());
    if (size <= rows_.numel()) continue;
    file.fail(fmt::format("the points must make up a whole grid, and {} rows do not fill one of {}",
                          rows_.numel(), fmt::join(shape, " x ")));
  }
  const auto [sorted, order] = nodes.sort(std::optional(true), 0);
  rows_ = rows_.index_select(0, order);
  if (const Tensor twins = sorted.diff().eq(0).nonzero(); twins.numel() > 0)
    file.fail_at(rows_[twins[0].item<Index>() + 1].item<Index>(),
                 "this point is in the file twice");
}

Tensor GriddedRows::values(const std::string& column) const {
  Tensor values = file_->column_with_gaps(column).flatten().index_select(0, rows_);
  if (const Tensor gaps = values.isnan().nonzero(); gaps.numel() > 0)
    file_->fail_at(rows_[gaps[0].item<Index>()].item<Index>(), column + " is missing");
  return values;
}

}  // namespace tppinn::problem
