#include <ATen/ops/cat.h>
#include <ATen/ops/zeros.h>

#include "march/trainers.hpp"
#include "tppinn/stage/measurement.hpp"
#include "tppinn/stage/stage.hpp"

namespace tppinn::march {
namespace {

// A fit that is this far within its target need not converge. The fields may turn out a thousand
// times smaller than the residuals were scaled for, and the fit must then be no worse than it.
constexpr double far_within = 1e-3;
constexpr Index points_to_show = 256;
// In the order of `Fit::Stop`, from the best to the worst.
constexpr std::array stop_names{"converged", "tolerance", "stalled", "no_descent"};

/// A measurement as one row of numbers, and back.
Tensor to_row(const stage::Measurement& found) {
  const Tensor columns =
      compute::to_tensor({found.means, found.variances, found.errors, found.unresolved});
  return at::cat({columns.flatten(), compute::to_tensor(found.place),
                  compute::to_tensor(std::span(&found.span, 1))});
}

stage::Measurement from_row(const Tensor& row) {
  const auto columns = compute::to_rows(row.slice(0, 0, -1 - expr::axis_count).view({4, -1}));
  stage::Measurement found{row[-1].item<double>(), columns[0], columns[1], columns[2], columns[3]};
  std::ranges::copy(compute::to_vector(row.slice(0, -1 - expr::axis_count, -1)),
                    found.place.begin());
  return found;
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
        handoff_(stage::survey(context, state_.previous, progress_.attempt.time.lower,
                               progress_.attempt.least_sizes)),
        architecture_(stage::batched_architecture(context, progress_.attempt, handoff_)),
        finer_(stage::finer_architecture(context, architecture_)),
        slabs_(architecture_.partition().count(expr::T)) {}

  void begin(const std::optional<network::Model>& /*donor*/) override {
    const auto zeros = [](at::IntArrayRef shape) { return at::zeros(shape, at::kDouble); };
    const Index patches = architecture_.partition().count();
    state_.trained = zeros(architecture_.parameter_count());
    state_.optimizer = {{"error", zeros(finer_.parameter_count())},
                        {"measurements", zeros({slabs_, (4 * context_.problem().components()) +
                                                            expr::axis_count + 1})},
                        {"indicators", zeros({patches, expr::axis_count})},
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
    const Tensor indicators = state_.optimizer.at("indicators");
    Assessment result{model,
                      {.equations = std::sqrt(indicators.sum().item<double>()),
                       .squares = compute::to_vector(indicators.sum(1)),
                       .tails = compute::to_rows(indicators)},
                      {.method = problem::Method::LevenbergMarquardt,
                       .terms = compute::to_vector(state_.optimizer.at("terms")),
                       .done = 1,
                       .model = [model] { return model; }}};
    for (const Tensor& row : state_.optimizer.at("measurements").unbind())
      result.measurements.push_back(from_row(row));
    result.error_field = network::Model{finer_, state_.optimizer.at("error")}.slab(slabs_ - 1);
    return result;
  }

  [[nodiscard]] std::map<std::string, Tensor> some_points() const override {
    const network::Partition partition = architecture_.partition();
    const chebyshev::Mesh mesh({comm::Communicator::self(), context_.device(), 0}, partition,
                               context_.domain().periodic, architecture_.degrees, {});
    const auto pick = [&](const std::optional<chebyshev::Face>& face) {
      const Tensor points = mesh.rule(face).points();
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
  void solve(Index position) {
    std::optional<network::Model> fields = state_.previous;
    stage::Shadow shadow = state_.shadow;
    if (position > 0) {
      fields = network::Model{architecture_, state_.trained}.slab(position - 1);
      shadow = {network::Model{finer_, state_.optimizer.at("error")}.slab(position - 1)};
    }
    const stage::Slab slab(context_, architecture_, handoff_, position, fields);
    chebyshev::LeastSquares problem = slab.problem();
    chebyshev::GaussNewton solver(problem, session_.poll);
    // Residuals are scaled as if diffusion carried off their errors, which between some walls it
    // cannot.
    const double kept = std::min(
        1.0, context_.scales.relaxation_time() / slab.mesh().partition.box[expr::T].length());
    const double enough =
        std::pow(far_within * kept * std::min(progress_.attempt.target, context_.tolerance()), 2) /
        static_cast<double>(slabs_);
    const chebyshev::Fit fit = solver.minimize(slab.first_guess(fields), enough,
                                               stage::gain_that_matters(progress_.attempt));
    session_.require_finite(fit.path.back().loss());

    const stage::Slab finer(context_, finer_, handoff_, position, fields);
    const auto [measurement, field, indicators] =
        stage::measure_error(context_, progress_.attempt, {slab, fit.coefficients, solver}, finer,
                             stage::inherited_error(context_, fields, shadow), session_.poll);

    record(slab, fit, position);
    slab.store(fit.coefficients, state_.trained);
    finer.store(field.nan_to_num(0, 0, 0), state_.optimizer.at("error"));
    slab.store_by_patch(indicators.nan_to_num(0, 1), state_.optimizer.at("indicators"));
    state_.optimizer.at("measurements")[position].copy_(to_row(measurement));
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
  network::Architecture architecture_, finer_;
  Index slabs_;
};

}  // namespace

std::unique_ptr<Trainer> make_batched_trainer(const stage::RunContext& context,
                                              const Session& session) {
  return std::make_unique<BatchedTrainer>(context, session);
}

}  // namespace tppinn::march
