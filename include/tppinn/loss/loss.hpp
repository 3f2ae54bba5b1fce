// The sum of squares of a stage's residual blocks. Each rank takes its share of the points, and
// one reduction adds up the shares: of every block if there is one patch, and else whole patches.
#pragma once

#include <numeric>

#include "tppinn/comm/placement.hpp"
#include "tppinn/loss/block.hpp"
#include "tppinn/loss/gram.hpp"

namespace tppinn::loss {

/// With r the weighted residuals and J their Jacobian by the parameters.
struct Sums {
  std::array<double, term_count> terms{};  ///< r'r, for each `Term`
  std::vector<double> by_patch{};          ///< r'r
  Tensor projection{};                     ///< J'r, which is half the gradient
  Gram gram{};

  [[nodiscard]] double total() const { return std::accumulate(terms.begin(), terms.end(), 0.0); }
};

/// What a loss tells its caller while it works.
struct Observer {
  /// Called on all ranks together, at least every second or so. It may throw to abandon the work.
  std::function<void()> poll = [] {};
  /// If set, gains the time spent on this rank's points, and in reductions.
  double* compute_seconds = nullptr;
  double* reduce_seconds = nullptr;
};

/// Parameters are float64 and on the device. Every call is collective.
class Loss {
 public:
  /// `precision` is that of the network's arithmetic; sums over tiles are always float64.
  static std::unique_ptr<Loss> create(const comm::Placement& placement,
                                      const network::Architecture& architecture,
                                      const std::vector<ResidualBlock>& blocks,
                                      at::ScalarType precision, Observer observer = {});
  virtual ~Loss() = default;

  /// Moves to other points. They depend on these two arguments and on nothing earlier.
  virtual void resample(const Tensor& parameters, std::uint64_t draw) = 0;
  /// Goes back to the points that it started with.
  virtual void rewind() = 0;

  virtual Sums value(const Tensor& parameters) = 0;
  virtual Sums gradient(const Tensor& parameters) = 0;
  virtual Sums normal_equations(const Tensor& parameters) = 0;
  /// J' (r(ahead) - 2 r + r(behind)): the residuals' second difference along a line, in parameter
  /// space.
  virtual Tensor second_difference(const Tensor& parameters, const Tensor& ahead,
                                   const Tensor& behind) = 0;
};

}  // namespace tppinn::loss
