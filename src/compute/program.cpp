#include "tppinn/compute/program.hpp"

namespace tppinn::compute {

Program::Program(const expr::Tape& tape, at::Device place)
    : length_(static_cast<int>(tape.program().size())), registers_(tape.registers()) {
  std::vector<expr::Instruction> instructions = tape.program();
  for (const auto& [position, lookup] : tape.lookups()) {
    if (!lookup.spline) throw std::logic_error("only the host can look a value up in a table");
    const expr::Spline::Packed packed = lookup.spline->packed(lookup.orders);
    Tensor& copy = splines_[packed];
    if (place.is_cpu()) continue;
    if (!copy.defined()) copy = upload(*packed, place);
    instructions[position].spline = items<double>(copy);
  }
  instructions_ = upload(instructions, place);
}

}  // namespace tppinn::compute
