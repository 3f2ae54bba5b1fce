// One attempt at a stage: its networks, and the loss that its optimisers minimise.
#pragma once

#include "tppinn/loss/loss.hpp"
#include "tppinn/network/slopes.hpp"
#include "tppinn/optimize/optimizer.hpp"
#include "tppinn/stage/blocks.hpp"
#include "tppinn/stage/design.hpp"

namespace tppinn::stage {

/// The terms of a stage's loss, in the order of `Evaluation::terms`.
inline constexpr std::array term_names{"pde",          "initial",        "boundary",
                                       "observations", "weight_penalty", "slope_recovery"};

/// The *trained* vector is the model's parameters, then its adaptive slopes if it has them.
/// Every call that takes one is collective.
class Stage : public optimize::Objective {
 public:
  /// `previous` is the stage before, if there is one. `context` must outlive this.
  Stage(const RunContext& context, const Attempt& attempt,
        const std::optional<network::Model>& previous, loss::Observer observer = {});

  [[nodiscard]] const StageDesign& design() const { return design_; }
  [[nodiscard]] const std::vector<loss::ResidualBlock>& blocks() const { return blocks_; }

  /// Fresh weights, or the donor's where the plan has a warm start. The donor is the stage before
  /// or an earlier attempt at this one.
  [[nodiscard]] Tensor first_trained(const std::optional<network::Model>& donor) const;
  [[nodiscard]] Index trained_size() const;
  [[nodiscard]] network::Model model(const Tensor& trained) const;

  /// Goes back to the stage's one fixed, even set of points.
  void use_fixed_points();
  void resample(const Tensor& trained, Index step);

  /// A few of the points of each term, as [axes, n], to be looked at.
  [[nodiscard]] std::map<std::string, Tensor> some_points() const;

  LocalError local_error(const Tensor& trained);

  optimize::Evaluation value(const Tensor& trained) override;
  optimize::Evaluation gradient(const Tensor& trained) override;
  optimize::Evaluation normal_equations(const Tensor& trained) override;
  Tensor second_difference(const Tensor& trained, const Tensor& direction) override;
  [[nodiscard]] Tensor damping_shares(const Tensor& trained) const override;
  [[nodiscard]] Tensor step_scales(const Tensor& trained) const override;
  [[nodiscard]] std::vector<network::Layer> layers(const Tensor& trained) const override;
  [[nodiscard]] at::ScalarType precision() const override { return design_.precision; }

 private:
  [[nodiscard]] Tensor fold(const Tensor& trained) const;
  [[nodiscard]] Tensor pull_back(const Tensor& trained, const Tensor& by_parameters) const;
  using Pass = loss::Sums (loss::Loss::*)(const Tensor&);
  /// One of the loss's passes, with the penalties added.
  [[nodiscard]] optimize::Evaluation evaluate(const Tensor& trained, Pass pass) const;
  [[nodiscard]] std::uint64_t key(int use) const;

  const RunContext* context_;
  const problem::StagePlan* plan_;
  Attempt attempt_;
  loss::Observer observer_;
  StageDesign design_;
  Handoff handoff_;
  std::optional<network::Slopes> slopes_;
  Tensor is_weight_;  // 1 for what the weight penalty applies to
  expr::Graph graph_;
  std::vector<loss::ResidualBlock> blocks_;
  std::unique_ptr<loss::Loss> loss_;
  std::unique_ptr<loss::Loss> check_;
};

}  // namespace tppinn::stage
