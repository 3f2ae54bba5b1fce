// Which dimension of a user's array is which coordinate.
#pragma once

#include "tppinn/io/archive.hpp"

namespace tppinn::io {

/// The array `name`, with its dimensions in the order of the arrays `axes`. They are told apart by
/// their dimension scales and their lengths. Throws `std::invalid_argument` if no order fits, or if
/// several do and the choice matters.
Tensor in_order_of(const std::vector<std::string>& axes, const Archive& archive,
                   const std::string& name);

}  // namespace tppinn::io
