// Expressions compiled to a straight-line program, which `execute` runs on many points at once.
#pragma once

#include "tppinn/expr/graph.hpp"

namespace tppinn::expr {

/// One quantity at many points.
using Column = std::vector<double>;

/// The registers are the inputs, then the outputs, each in the order given, then temporaries.
class Tape {
 public:
  /// `inputs` must hold every symbol in `outputs`. The tape does not refer to the graph.
  Tape(std::span<const Symbol> inputs, std::span<const Real> outputs);

  [[nodiscard]] const std::vector<Instruction>& program() const { return program_; }
  /// By instruction.
  [[nodiscard]] const std::map<std::size_t, Lookup>& lookups() const { return lookups_; }
  [[nodiscard]] int inputs() const { return inputs_; }
  [[nodiscard]] int outputs() const { return outputs_; }
  [[nodiscard]] int registers() const { return registers_; }

  /// Runs on the host: a column for each input, all of one length, gives one for each output.
  [[nodiscard]] std::vector<Column> evaluate(const std::vector<Column>& inputs) const;

 private:
  std::vector<Instruction> program_;
  std::map<std::size_t, Lookup> lookups_;
  int inputs_;
  int outputs_;
  int registers_;
};

}  // namespace tppinn::expr
