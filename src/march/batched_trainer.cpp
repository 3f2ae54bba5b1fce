#include <ATen/ops/cat.h>
#include <ATen/ops/pad.h>
#include <ATen/ops/zeros.h>

#include "march/trainers.hpp"
#include "tppinn/chebyshev/gauss_newton.hpp"
#include "tppinn/stage/slab.hpp"
#include "tppinn/stage/stage.hpp"

namespace tppinn::march {
namespace {

using chebyshev::Purpose;

// A fit that is this far within its target need not converge. The fields may turn out a thousand
// times smaller than the residuals were scaled for, and the fit must then be no worse than it.
constexpr double far_within = 1e-3;
// Errors along time have one sign, and add up from slab to slab, as those across space do not.
constexpr double weight_of_time = 4;
constexpr Index points_to_show = 256;
// In the order of `Fit::Stop`, from the best to the worst.
constexpr std::array stop_names{"converged", "tolerance", "stalled", "no_descent"};

/// [patches, axes]: what the loss would gain if a patch lost its last terms along an axis. The
/// terms that it lacks are their like, so this tells along which axis its error lies.
Tensor tails_of(const Tensor& coefficients, const chebyshev::Mesh& mesh,
                const chebyshev::GaussNewton& solver) {
  const Tensor tails = at::zeros({mesh.mine.count, expr::axis_count}, coefficients.options());
  for (const expr::Axis axis : mesh.axes()) {
    const Tensor mask = compute::to_tensor(chebyshev::tail_along(mesh.terms, axis))
                            .repeat(std::ssize(mesh.amplitudes));
    const Tensor tail =
        coefficients.mul(at::pad(mask, {0, mesh.width() - mesh.size()}).to(coefficients.options()));
    tails.select(1, axis).copy_(solver.product(tail).mul_(tail).sum(1).abs_());
  }
  tails.select(1, expr::T).mul_(weight_of_time);
  return tails;
}

/// A slab is one step of the run's: no checkpoint falls inside it. `Progress::phase_steps` counts
/// the slabs that are done, and the optimiser's state holds what they have found.
class BatchedTrainer : public Trainer {
 public:
  BatchedTrainer(const stage::RunContext& context, const Session& session)
      : context_(context),
        session_(session),
        state_(session.state),
        progress_(session.progress),
        handoff_(stage::survey(context, state_.previous, progress_.attempt.time.lower)),
        architecture_(stage::batched_architecture(context, progress_.attempt, handoff_)),
        slabs_(architecture_.partition().count(expr::T)) {}

  void begin(const std::optional<network::Model>& /*donor*/) override {
    const auto zeros = [](Index count) { return at::zeros({count}, at::kDouble); };
    state_.trained = zeros(architecture_.parameter_count());
    state_.optimizer = {
        {"drift", zeros(architecture_.parameter_count())},
        {"squares", zeros(architecture_.partition().count())},
        {"tails",
         zeros(architecture_.partition().count() * expr::axis_count).view({-1, expr::axis_count})},
        {"terms", zeros(stage::term_names.size())},
        {"stop", zeros(1)}};
  }

  void train() override {
    state_.trained = state_.trained.cpu();
    for (; progress_.phase_steps < slabs_; ++progress_.phase_steps) {
      session_.offer_checkpoint();
      solve(progress_.phase_steps);
    }
    progress_.stops = {stop_names.at(state_.optimizer.at("stop").item<int>())};
  }

  Assessment assess() override {
    network::Model model{architecture_, state_.trained};
    const std::vector<double> squares = compute::to_vector(state_.optimizer.at("squares"));
    stage::LocalError error =
        stage::relative_to_fields(context_, progress_.attempt, handoff_, model, squares, 0);
    error.tails = compute::to_rows(state_.optimizer.at("tails"));
    return {model,
            error,
            {.method = problem::Method::LevenbergMarquardt,
             .terms = compute::to_vector(state_.optimizer.at("terms")),
             .done = 1,
             .model = [model] { return model; }}};
  }

  Tensor propagate_error() override { return state_.optimizer.at("drift"); }

  [[nodiscard]] std::map<std::string, Tensor> some_points() const override {
    const network::Partition partition = architecture_.partition();
    const chebyshev::Mesh mesh({comm::Communicator::self(), context_.device(), 0}, partition,
                               context_.domain().periodic, architecture_.degrees, {});
    const auto pick = [&](const std::optional<chebyshev::Face>& face) {
      const Tensor points = mesh.rule(face, Purpose::Check).points();
      const std::vector<Index> members = mesh.members(face);
      return mesh.place(points.slice(1, 0, std::nullopt,
                                     (points.size(1) * std::ssize(members) / points_to_show) | 1),
                        members);
    };
    std::map<std::string, Tensor> points{{"pde", pick({})}, {"initial", pick({{expr::T, false}})}};
    std::vector<Tensor> walls;
    for (const problem::BoundaryCondition& condition : context_.problem().boundary)
      walls.push_back(pick({{condition.axis, condition.is_upper}}));
    if (!walls.empty()) points["boundary"] = at::cat(walls, 1);
    return points;
  }

 private:
  /// What the slab starts from: the one before it in these parameters, or else `earlier`.
  [[nodiscard]] std::optional<network::Model> before(
      Index position, const Tensor& parameters,
      const std::optional<network::Model>& earlier) const {
    return position == 0 ? earlier : network::Model{architecture_, parameters}.slab(position - 1);
  }

  void solve(Index position) {
    const Tensor drifts = state_.optimizer.at("drift");
    const auto fields = before(position, state_.trained, state_.previous);
    const stage::Slab slab(context_, architecture_, handoff_, position, fields);
    chebyshev::LeastSquares problem = slab.problem(Purpose::Fit);
    chebyshev::GaussNewton solver(problem, session_.poll);
    const double enough =
        std::pow(far_within * std::min(progress_.attempt.target,
                                       context_.config.training.tolerance.value_or(0)),
                 2) /
        static_cast<double>(slabs_);
    const chebyshev::Fit fit = solver.minimize(slab.first_guess(fields, true), enough);
    const chebyshev::Linearization check = slab.problem(Purpose::Check).linearize(fit.coefficients);
    session_.require_finite(check.loss() + fit.path.back().loss());

    // The step that the other points ask for is a sample of this slab's own error.
    const auto inherited = before(position, drifts, state_.previous_drift());
    Tensor pull = check.projection.neg();
    if (inherited) pull.add_(problem.pull_of(slab.state_of(inherited)));
    const Tensor drift =
        solver.solve(pull, inherited ? slab.first_guess(inherited, false) : slab.mesh().zeros());
    const Tensor tails = tails_of(fit.coefficients, slab.mesh(), solver);

    record(slab, fit, position);
    slab.store(fit.coefficients, state_.trained);
    slab.store(drift, drifts);
    slab.store_by_patch(check.squares, state_.optimizer.at("squares"));
    slab.store_by_patch(tails, state_.optimizer.at("tails"));
  }

  /// Before the slab is stored.
  void record(const stage::Slab& slab, const chebyshev::Fit& fit, Index position) {
    const auto terms_of = [](const chebyshev::Linearization& point) {
      std::vector<double> terms(point.terms.begin(), point.terms.end());
      terms.resize(stage::term_names.size());
      return terms;
    };
    const Index steps = std::ssize(fit.path) - 1;
    for (Index n = 0; n < steps; ++n, ++progress_.stage_steps) {
      LogEntry entry{.method = problem::Method::LevenbergMarquardt,
                     .terms = terms_of(fit.path[n]),
                     .done = static_cast<double>(position + 1) / static_cast<double>(slabs_)};
      if (progress_.stage_steps % rows_between_errors == 0) {
        network::Model model{architecture_, state_.trained.clone()};
        slab.store(fit.starts[n], model.parameters);
        entry.model = [model] { return model; };
      }
      session_.log(entry);
    }
    progress_.attempt_steps = std::max(progress_.attempt_steps, steps);
    state_.optimizer.at("terms").add_(compute::to_tensor(terms_of(fit.path.back())));
    state_.optimizer.at("stop").clamp_min_(static_cast<int>(fit.stop));
  }

  const stage::RunContext& context_;
  const Session& session_;
  store::Checkpoint& state_;
  stage::Progress& progress_;
  stage::Handoff handoff_;
  network::Architecture architecture_;
  Index slabs_;
};

}  // namespace

std::unique_ptr<Trainer> make_batched_trainer(const stage::RunContext& context,
                                              const Session& session) {
  return std::make_unique<BatchedTrainer>(context, session);
}

}  // namespace tppinn::march
