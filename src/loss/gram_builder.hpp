// Adds up J'J and J'r from panels of Jacobian rows. J is never held whole.
#pragma once

#include "loss/sweep.hpp"

namespace tppinn::loss {

/// For every patch, where its interfaces' rows lie among those of all interfaces, by the
/// interface's number.
using InterfaceRows = std::vector<std::map<Index, Range>>;
InterfaceRows lay_out_interfaces(const std::vector<ResidualBlock>& blocks, Index patches);

/// The residuals are one more row under J', so one product gives both J'J and J'r.
template <class T>
class GramBuilder {
 public:
  /// `sweep` must outlive this.
  GramBuilder(Sweep<T>& sweep, Index unknowns, InterfaceRows interfaces);

  /// Collective.
  Sums build(const T* weights);

 private:
  /// As many of the first tasks as fit in a panel.
  [[nodiscard]] std::span<const Task> panelful(std::span<const Task> tasks) const;
  /// Writes the tasks' columns of J' above r' to the worker's panel.
  Matrix<T> fill(int worker, const T* weights, std::span<const Task> tasks);
  void keep_interface_rows(const Tensor& columns, const Task& task) const;

  void add_to_whole(const T* weights, std::span<const Task> tasks);
  void add_to_patches(const T* weights, std::span<const Task> tasks);
  Sums finish_whole();
  Sums finish_patches();

  Sweep<T>& sweep_;
  InterfaceRows interfaces_;
  Index size_;      // a network's parameters and the unknowns
  Index capacity_;  // points in a tile, when their Jacobian rows must fit too
  std::vector<Tensor> panels_;
  Tensor products_;        // [my patches, size + 1, size + 1]
  Tensor interface_rows_;  // as in `PatchedGram`
  Tensor triangle_;
};

}  // namespace tppinn::loss
