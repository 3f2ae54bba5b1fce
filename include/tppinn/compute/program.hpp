// A tape in a device's memory, with the splines that it reads.
#pragma once

#include "tppinn/compute/tensor.hpp"
#include "tppinn/expr/tape.hpp"

namespace tppinn::compute {

class Program {
 public:
  Program() = default;
  Program(const expr::Tape& tape, at::Device place);

  [[nodiscard]] const expr::Instruction* instructions() const {
    return items<expr::Instruction>(instructions_);
  }
  [[nodiscard]] int length() const { return length_; }
  [[nodiscard]] int registers() const { return registers_; }

 private:
  Tensor instructions_;
  std::map<expr::Spline::Packed, Tensor> splines_;
  int length_ = 0;
  int registers_ = 0;
};

}  // namespace tppinn::compute
