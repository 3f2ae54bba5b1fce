// How to train. What is left empty here, the engine chooses.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "tppinn/compute/kernels.hpp"
#include "tppinn/expr/graph.hpp"

namespace tppinn::problem {

using compute::Index;

// The words of a config, in the order of each enumeration.
enum class Method : std::uint8_t { LevenbergMarquardt, Adam, Lbfgs, Soap };
inline constexpr std::array method_names{"lm", "adam", "lbfgs", "soap"};
inline constexpr std::array activation_names{"tanh", "sin", "cos", "sigmoid", "swish"};
enum class AnsatzKind : std::uint8_t { Auto, Mlp, Chebyshev };
inline constexpr std::array ansatz_names{"auto", "mlp", "chebyshev"};
enum class Metric : std::uint8_t { Complex, Modulus };
inline constexpr std::array metric_names{"complex", "modulus"};

struct OptimizerPlan {
  static constexpr double soap_learning_rate = 3e-3;

  Method method = Method::LevenbergMarquardt;
  std::optional<Index> steps{};
  double loss_threshold = 0;  ///< stop once the loss is below it
  double learning_rate = 1e-3;
  double decay_rate = 0.9;  ///< the rate falls by this factor in `decay_steps` steps
  double decay_steps = 1000;
  Index history = 50;  ///< pairs that L-BFGS keeps
};

struct PointCounts {
  std::optional<Index> interior;
  std::optional<Index> initial;
  std::optional<Index> boundary;  ///< at each end
};

/// Factors on the plain mean squares, in the user's units.
struct LossWeights {
  double pde = 1;
  double initial = 1;
  double boundary = 1;
  double observations = 1;
};

struct StagePlan {
  AnsatzKind kind = AnsatzKind::Auto;
  std::vector<Index> hidden;
  std::optional<expr::MultiIndex> patches;  ///< along each axis; one in time
  std::optional<expr::MultiIndex> degree;   ///< of the polynomials
  std::optional<Index> waves;               ///< among the inputs
  compute::Activation activation = compute::Activation::Tanh;
  bool xavier = false;  ///< rather than a first layer fitted to the problem's scales
  bool adaptive_slopes = false;

  bool warm_start = true;
  bool exact_periodicity = true;
  std::optional<bool> single_precision;
  PointCounts points;
  bool resample = true;  ///< fresh interior and boundary points at each step
  bool adaptive_sampling = true;
  std::optional<LossWeights> weights;
  double weight_penalty = 0;
  double slope_recovery = 0;
  std::vector<OptimizerPlan> optimizers;

  /// These settings as JSON: what must not change once the stage has begun.
  std::string fingerprint;
  std::string origin;  ///< where the config sets the network
};

/// L-BFGS compares gradients across steps, which means nothing across different points.
inline bool resamples(const StagePlan& stage, const OptimizerPlan& optimizer) {
  return stage.resample && optimizer.method != Method::Lbfgs;
}

struct TrainingPlan {
  static constexpr double default_tolerance = 1e-3;

  /// Nothing where the user gave optimisers and no tolerance.
  std::optional<double> tolerance;
  Metric metric = Metric::Complex;
  std::vector<double> edges;  ///< of the stages, both ends included
  std::uint64_t seed = 0;
  bool allow_tf32 = false;
  bool sparse = false;            ///< unknowns that the data cannot tell from zero become zero
  std::vector<StagePlan> listed;  ///< the first stages
  StagePlan others;

  /// Stages count from 1.
  [[nodiscard]] const StagePlan& stage(Index number) const {
    return number <= std::ssize(listed) ? listed[number - 1] : others;
  }
};

struct OutputPlan {
  std::array<std::optional<Index>, expr::axis_count> points;
  double checkpoint_seconds = 60;
};

}  // namespace tppinn::problem
