#include "tppinn/expr/tape.hpp"

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

namespace tppinn::expr {

Tape::Tape(std::span<const Symbol> inputs, std::span<const Real> outputs)
    : inputs_(static_cast<int>(inputs.size())),
      outputs_(static_cast<int>(outputs.size())),
      registers_(inputs_ + outputs_) {
  const std::vector<Real> nodes = subexpressions(outputs);
  std::unordered_map<int, int> last_user;
  for (const Real node : nodes) {
    if (arity(node.op()) == 0) continue;
    for (const Real operand : node.operands()) last_user[operand.id] = node.id;
  }
  std::unordered_map<int, int> place;
  for (int n = 0; n < outputs_; ++n) place.emplace(outputs[n].id, inputs_ + n);

  std::vector<int> spare;
  const auto release = [&](Real operand, Real user) {
    const int where = place.at(operand.id);
    if (last_user.at(operand.id) == user.id && where >= inputs_ + outputs_) spare.push_back(where);
  };
  for (const Real node : nodes) {
    if (node.op() == Op::Variable) {
      const auto input = std::ranges::find(inputs, node.symbol());
      if (input == inputs.end()) throw std::logic_error("a symbol is not among the tape's inputs");
      place[node.id] = static_cast<int>(input - inputs.begin());
      continue;
    }
    if (!place.contains(node.id)) {
      if (spare.empty()) spare.push_back(registers_++);
      place[node.id] = spare.back();
      spare.pop_back();
    }
    if (const auto value = node.constant()) {
      program_.push_back({Op::Constant, place.at(node.id), 0, 0, *value});
      continue;
    }
    Instruction step{
        node.op(), place.at(node.id),        place.at(node.left().id), place.at(node.right().id),
        0,         place.at(node.third().id)};
    if (node.op() == Op::Lookup) {
      const Lookup& lookup = lookups_[program_.size()] = node.lookup();
      std::ranges::copy(lookup.orders, step.orders);
      if (lookup.spline) step.spline = lookup.spline->packed(lookup.orders)->data();
    }
    program_.push_back(step);
    release(node.left(), node);
    if (node.right() != node.left()) release(node.right(), node);
    if (node.third() != node.left() && node.third() != node.right()) release(node.third(), node);
  }

  for (int n = 0; n < outputs_; ++n) {
    const int where = place.at(outputs[n].id);
    if (where != inputs_ + n) program_.push_back({Op::Copy, inputs_ + n, where, where, 0});
  }
}

std::vector<Column> Tape::evaluate(const std::vector<Column>& inputs) const {
  const auto points = static_cast<std::int64_t>(inputs.empty() ? 1 : inputs.front().size());
  const std::int64_t stride = std::min<std::int64_t>(points, 128);
  Column registers(registers_ * stride);
  std::vector results(outputs_, Column(points));
  for (std::int64_t first = 0; first < points; first += stride) {
    const auto lanes = static_cast<int>(std::min(stride, points - first));
    for (int n = 0; n < inputs_; ++n) std::copy_n(&inputs[n][first], lanes, &registers[n * stride]);
    std::size_t done = 0;
    const auto run_until = [&](std::size_t end) {
      execute(program_.data() + done, static_cast<int>(end - done), registers.data(), stride,
              lanes);
      done = end + 1;
    };
    for (const auto& [position, lookup] : lookups_) {
      if (lookup.spline) continue;
      run_until(position);
      const Instruction& step = program_[position];
      for (int lane = 0; lane < lanes; ++lane) {
        const auto at = [&](int row) -> double& { return registers[(row * stride) + lane]; };
        at(step.result) =
            lookup.table->at({at(step.left), at(step.right), at(step.third)}, lookup.orders);
      }
    }
    run_until(program_.size());
    for (int n = 0; n < outputs_; ++n) {
      std::copy_n(&registers[(inputs_ + n) * stride], lanes, &results[n][first]);
    }
  }
  return results;
}

}  // namespace tppinn::expr
