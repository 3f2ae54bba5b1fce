#include "chebyshev/shared_matrix.hpp"

#include <ATen/ops/pad.h>

namespace tppinn::chebyshev {

Panels::Panels(const compute::Device& device, const Tensor& matrix) : rows_(matrix.size(0)) {
  const Index columns = compute::round_up(matrix.size(1), compute::granule);
  // A device that takes so many columns at once gets them in one piece.
  const bool is_whole = device.stream_points(rows_ * matrix.element_size()) >= columns;
  panels_ = BothPrecisions(at::pad(matrix, {0, columns - matrix.size(1)})
                               .unflatten(1, {-1, is_whole ? columns : compute::granule})
                               .transpose(0, 1)
                               .contiguous()
                               .flatten(0, 1));
}

}  // namespace tppinn::chebyshev
