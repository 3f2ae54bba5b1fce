// L-BFGS, in the compact form of Byrd, Nocedal and Schnabel (1994): a few matrix products in
// place of the two-loop recursion's many small ones.
#include <ATen/ops/linalg_solve_triangular.h>
#include <ATen/ops/zeros.h>

#include "optimize/optimizers.hpp"
#include "tppinn/optimize/line_search.hpp"

namespace tppinn::optimize {
namespace {

using compute::Index;

/// The last few moves s and changes of gradient y, in the slots of a ring, and their products.
class History {
 public:
  History(State& state, const Tensor& parameters, Index capacity) : state_(state) {
    const auto restore = [&](const char* name, Index columns, const at::TensorOptions& options) {
      return state[name] = state.contains(name) ? state[name].to(options)
                                                : at::zeros({capacity, columns}, options);
    };
    s_ = restore("moves", parameters.numel(), parameters.options());
    y_ = restore("changes", parameters.numel(), parameters.options());
    sy_ = restore("move_change_products", capacity, at::kDouble);
    yy_ = restore("change_products", capacity, at::kDouble);
  }

  [[nodiscard]] Index added() const { return static_cast<Index>(recall(state_, "pairs", 0)); }
  void clear() { remember(state_, "pairs", 0); }

  void add(const Tensor& s, const Tensor& y) {
    const Index slot = added() % s_.size(0);
    s_[slot].copy_(s);
    y_[slot].copy_(y);
    sy_.select(1, slot).copy_(s_.mv(y));
    yy_.select(1, slot).copy_(yy_[slot].copy_(y_.mv(y)).clone());
    remember(state_, "pairs", static_cast<double>(added() + 1));
  }

  /// The approximate inverse Hessian times `g`.
  [[nodiscard]] Tensor apply(const Tensor& g) const {
    const Index count = std::min(added(), s_.size(0));
    const Index oldest = added() > count ? added() % count : 0;
    const auto by_age = [&](const Tensor& square) {
      return square.slice(0, 0, count).slice(1, 0, count).roll({-oldest, -oldest}, {0, 1});
    };
    const Tensor s = s_.slice(0, 0, count);
    const Tensor y = y_.slice(0, 0, count);
    const auto products = [&](const Tensor& rows) {
      return rows.mv(g).cpu().roll(-oldest).unsqueeze(1);
    };
    const auto combine = [&](const Tensor& rows, const Tensor& weights) {
      return rows.t().mv(weights.squeeze(1).roll(oldest).to(g.device()));
    };

    const Tensor sy = by_age(sy_);
    const Tensor yy = by_age(yy_);
    const double scale = sy[-1][-1].item<double>() / yy[-1][-1].item<double>();
    const Tensor u = at::linalg_solve_triangular(sy, products(s), /*upper=*/true);
    const Tensor middle = sy.diagonal().unsqueeze(1).mul(u).add_(yy.mm(u).sub_(products(y)), scale);
    const Tensor v = at::linalg_solve_triangular(sy.t(), middle, /*upper=*/false);
    return combine(s, v).add_(g.sub(combine(y, u)), scale);
  }

 private:
  State& state_;
  Tensor s_, y_;
  Tensor sy_, yy_;  // [i, j] is s_i . y_j (kept where i is no newer than j), and y_i . y_j
};

class Lbfgs : public Optimizer {
 public:
  Lbfgs(Index history, comm::Communicator ranks) : history_(history), ranks_(std::move(ranks)) {}

  Step step(Objective& objective, Tensor& parameters, State& state) override {
    if (!at_.is_same(parameters)) here_ = objective.gradient(parameters);
    at_ = parameters;
    const Evaluation start = here_;
    History history(state, parameters, history_);

    // When the history leads nowhere, steepest descent gets a turn before giving up.
    const bool used_history =
        history.added() > 0 && descend(objective, history.apply(start.gradient).neg_(), 1);
    if (!used_history) {
      const double length =
          1 / std::max(1.0, ranks_.agree(start.gradient.abs().sum().item<double>()));
      if (!descend(objective, start.gradient.neg(), length)) return {start, false};
      history.clear();
    }

    const Tensor move = at_.sub(parameters);
    const Tensor change = here_.gradient.sub(start.gradient);
    if (dot(move, change) > 0) history.add(move, change);
    parameters = at_;
    return {start};
  }

 private:
  [[nodiscard]] double dot(const Tensor& a, const Tensor& b) const {
    return ranks_.agree(a.dot(b).item<double>());
  }

  /// Moves `at_` and `here_` along the root's direction, if that lowers the loss.
  bool descend(Objective& objective, const Tensor& direction, double first_length) {
    ranks_.broadcast(direction);
    const LinePoint start{0, here_.loss, dot(here_.gradient, direction)};
    if (!std::isfinite(start.slope) || start.slope >= 0) return false;

    std::map<double, std::pair<Tensor, Evaluation>> probed;
    const auto probe = [&](double length) {
      const Tensor point = at_.add(direction.mul(length));
      const Evaluation there = objective.gradient(point);
      probed[length] = {point, there};
      return LinePoint{length, there.loss, dot(there.gradient, direction)};
    };
    const auto found = search_line(probe, start, first_length);
    if (found) std::tie(at_, here_) = probed.at(found->length);
    return found.has_value();
  }

  Index history_;
  comm::Communicator ranks_;
  Tensor at_;  // where the last step ended, and what it found there
  Evaluation here_;
};

}  // namespace

std::unique_ptr<Optimizer> make_lbfgs(const problem::OptimizerPlan& plan,
                                      comm::Communicator ranks) {
  return std::make_unique<Lbfgs>(plan.history, std::move(ranks));
}

}  // namespace tppinn::optimize
