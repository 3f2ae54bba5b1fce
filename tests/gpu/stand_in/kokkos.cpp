// The spectral solver's kernels on the stand-in: Kokkos runs them on the host, on the backing.
#include <ATen/ops/zeros.h>

#include "gpu/stand_in/stand_in.hpp"
#include "reference/spectral/launch.hpp"

namespace tppinn::reference {
namespace {

template <class... Addresses>
const char* translate(const char* name, Addresses&... addresses) {
  ((addresses = stand_in::backing(addresses)), ...);
  return name;
}

const char* translate(kernels::Evaluate& k) {
  return translate("Evaluate", k.program, k.registers, k.places, k.values);
}
const char* translate(kernels::Combine& k) {
  return translate("Combine", k.products, k.factors, k.classes, k.rows);
}
const char* translate(kernels::Sort& k) {
  return translate("Sort", k.rows, k.parcels, k.own, k.twiddles);
}
const char* translate(kernels::Fold& k) {
  return translate("Fold", k.modes, k.weights, k.members, k.starts, k.sums);
}
const char* translate(kernels::Inspect& k) { return translate("Inspect", k.values, k.flag); }

}  // namespace

at::Device place_for(at::Device device) {
  kernels::start(-1, nullptr);
  return device;
}

Tensor new_view(at::IntArrayRef shape, at::ScalarType type, at::Device place) {
  return at::zeros(shape, at::TensorOptions(place).dtype(type));
}

void launch(const kernels::Work& work, at::Device place) {
  kernels::Work backed = work;
  if (place.is_cuda())
    ++stand_in::counts().launches[std::visit([](auto& one) { return translate(one); }, backed)];
  std::vector<expr::Instruction> program;
  if (auto* evaluate = std::get_if<kernels::Evaluate>(&backed); evaluate && place.is_cuda()) {
    program = stand_in::with_backed_splines(evaluate->program, evaluate->length);
    evaluate->program = program.data();
  }
  kernels::run(backed, /*on_gpu=*/false);
}

}  // namespace tppinn::reference
