// What each kernel computes: `run<Pack, T>(kernel, row, lane)` does `Pack<T>::size` lanes.
//
// A pack is a few SIMD vectors on a CPU and one number on a GPU. It has `load`, `store`, `+ - *`,
// `tanh`, `sincos` and a `Narrow` part of itself. A backend includes this file inside its own
// namespace, after kernels.hpp and random.hpp, so that the formulas are compiled for its
// instruction set.

#include "compute/formulas/jets.inl"
#include "compute/formulas/patches.inl"
#include "compute/formulas/points.inl"
// After the jets, which it uses.
#include "compute/formulas/activations.inl"
