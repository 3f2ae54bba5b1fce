// The numbers that a network is fed: `Chart::inputs` has their order.
#pragma once

#include "tppinn/network/model.hpp"

namespace tppinn::network {

/// The cosine and the sine of a multiple of a scaled coordinate.
struct Harmonic {
  expr::Axis axis;
  double wavenumber;
};

/// The chart's Fourier features, in their order.
std::vector<Harmonic> harmonics_of(const Chart& chart);

Index input_count(const Chart& chart);

}  // namespace tppinn::network
