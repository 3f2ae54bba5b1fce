// The GPU's backend with a loop in place of the launch.
#pragma once

#include <memory>

#include "compute/scalar_formulas.hpp"
#include "compute/torch_backend.hpp"

namespace tppinn::compute {

template <class T>
std::shared_ptr<const Backend<T>> emulated_backend() {
  struct Emulated : TorchBackend<T> {
    Emulated() : TorchBackend<T>(at::kCPU) {}

    // Backwards, and with a spare thread: a kernel must not count on the order or the number.
    void launch(const Kernel<T>& kernel) const override {
      const auto run = [](const auto& work) {
        for (Index thread = work.extent.rows * work.extent.lanes; thread >= 0; --thread) {
          scalar::run_thread<T>(work, thread);
        }
      };
      std::visit(run, kernel);
    }
  };
  return std::make_shared<Emulated>();
}

}  // namespace tppinn::compute
