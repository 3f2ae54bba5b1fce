// Which Taylor coefficients a jet carries, and the tables for its arithmetic.
#pragma once

#include "tppinn/compute/device.hpp"
#include "tppinn/expr/graph.hpp"

namespace tppinn::network {

/// The smallest downward closed set of multi-indices that holds those wanted. The value is
/// channel 0, and a multi-index comes after every one below it.
std::vector<expr::MultiIndex> close_downward(const std::vector<expr::MultiIndex>& wanted);

class JetLayout {
 public:
  JetLayout(const compute::Device& device, const std::vector<expr::MultiIndex>& wanted, int sites);

  [[nodiscard]] const std::vector<expr::MultiIndex>& orders() const { return orders_; }
  [[nodiscard]] int sites() const { return sites_; }
  /// Over all sites: each site's channels follow those of the one before.
  [[nodiscard]] int channels() const { return sites_ * static_cast<int>(orders_.size()); }
  [[nodiscard]] compute::JetRules rules() const;

 private:
  std::vector<expr::MultiIndex> orders_;
  int sites_;
  expr::MultiIndex lines_{};
  Tensor terms_;
  Tensor starts_;
};

}  // namespace tppinn::network
