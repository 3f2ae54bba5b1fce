// Minimisers of a loss that is a sum of squares, plus perhaps a smooth penalty.
#pragma once

#include <map>

#include "tppinn/comm/placement.hpp"
#include "tppinn/loss/gram.hpp"
#include "tppinn/network/model.hpp"
#include "tppinn/problem/plan.hpp"

namespace tppinn::optimize {

/// The loss at a point, with as many derivatives as were asked for.
struct Evaluation {
  double loss = 0;
  std::vector<double> terms{};  ///< that add up to the loss
  Tensor gradient{};
  loss::Gram gram{};  ///< half of the Gauss-Newton Hessian
};

/// Every call is collective, and gives all ranks the same loss.
class Objective {
 public:
  virtual ~Objective() = default;
  virtual Evaluation value(const Tensor& parameters) = 0;
  virtual Evaluation gradient(const Tensor& parameters) = 0;
  virtual Evaluation normal_equations(const Tensor& parameters) = 0;
  /// J' (r(p + d) - 2 r(p) + r(p - d)).
  virtual Tensor second_difference(const Tensor& parameters, const Tensor& direction) = 0;
  /// How much of the damping each parameter needs: less, the more nearly linear the residuals are
  /// in it.
  [[nodiscard]] virtual Tensor damping_shares(const Tensor& parameters) const = 0;
  /// The unit in which SOAP moves each parameter: less, the more the residuals hang on it.
  [[nodiscard]] virtual Tensor step_scales(const Tensor& parameters) const = 0;
  /// The matrices that the parameters are made of, all of them and in order.
  [[nodiscard]] virtual std::vector<network::Layer> layers(const Tensor& parameters) const = 0;
  /// That the derivatives are computed in.
  [[nodiscard]] virtual at::ScalarType precision() const = 0;
};

struct Step {
  Evaluation before;       ///< at the parameters that the step started from
  bool descended = true;   ///< false if no lower loss could be found; the parameters are unchanged
  bool converged = false;  ///< it reached the least loss of a lightly damped linear model
};

/// What an optimiser remembers from one step to the next.
using State = std::map<std::string, Tensor>;

/// The state as a checkpoint holds it: whole, though each rank may hold only a part. Collective.
State gathered(const State& state, const comm::Communicator& ranks);

class Optimizer {
 public:
  static std::unique_ptr<Optimizer> create(const problem::OptimizerPlan& plan,
                                           const comm::Placement& placement);
  virtual ~Optimizer() = default;

  /// If the objective throws, neither `parameters` nor `state` has changed. An empty state starts
  /// afresh. All ranks end with the same bits.
  virtual Step step(Objective& objective, Tensor& parameters, State& state) = 0;
};

}  // namespace tppinn::optimize
