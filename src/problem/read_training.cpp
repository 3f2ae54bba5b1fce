// [network], [training] and [[training.stage]].
#include <c10/util/accumulate.h>
#include <fmt/format.h>

#include <algorithm>

#include "problem/readers.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::problem {
namespace {

constexpr Index max_width = 1 << 16;
constexpr std::size_t max_layers = 256;
constexpr int max_patches = 1 << 16;
constexpr int max_degree = 32;
constexpr Index max_waves = 2048;
constexpr Index max_stages = 1'000'000;

constexpr std::array recipe_names{"default", "pu-chen", "cui"};

/// What `training.method` puts in place of our defaults.
toml::table recipe_defaults(const Entry& method) {
  const std::string papers = R"(
    network.initialization = "xavier"
    training.warm_start = false
    training.periodicity = "soft"
    training.resample = false
    training.sampling = "uniform"
    training.weights = {}
  )";
  const std::array<std::string, recipe_names.size()> recipes{"network = {}\ntraining = {}",
                                                             papers + R"(
    network.hidden = [200, 200, 200, 200, 200]
    network.adaptive_slopes = true
    training.optimizers = [{ name = "adam", steps = 50000 }])",
                                                             papers + R"(
    network.hidden = [40, 40, 40, 40]
    training.optimizers = [{ name = "lbfgs" }])"};
  return toml::parse(recipes.at(method.choice(recipe_names)), std::string_view("training.method"));
}

/// Whether a choice between two words is the other one, rather than the default.
bool is_other(Section& section, const char* key, const char* usual, const char* other) {
  return section.get(key, usual).choice(std::array{usual, other}) == 1;
}

/// One number for all the axes, or a table with one for each. The rest get `least`.
expr::MultiIndex read_by_axis(Section& network, const Entry& entry, const std::string& key,
                              const Domain& domain, const std::vector<expr::Axis>& axes, int least,
                              int most) {
  std::optional<Section> table;
  if (entry.node().is_table()) table = network.section(key);
  expr::MultiIndex numbers{};
  numbers.fill(least);
  for (const expr::Axis axis : axes) {
    numbers[axis] = static_cast<int>(
        (table ? table->get(domain.names[axis], least) : entry).whole(least, most));
  }
  if (table) table->finish();
  return numbers;
}

void read_patches(Section& network, const Domain& domain, StagePlan& plan) {
  if (const auto entry = network.unless_auto("patches")) {
    plan.patches =
        read_by_axis(network, *entry, "patches", domain, domain.space_axes(), 1, max_patches);
    if (c10::multiply_integers(*plan.patches) > max_patches)
      entry->fail(fmt::format("at most {} in all", max_patches));
  }
  if (const auto entry = network.unless_auto("degree")) {
    plan.degree = read_by_axis(network, *entry, "degree", domain, domain.axes(), 0, max_degree);
  }
}

/// After the keys that it may contradict.
AnsatzKind read_kind(Section& network, const StagePlan& plan) {
  const Entry entry = network.get("kind", "auto");
  const auto kind = static_cast<AnsatzKind>(entry.choice(ansatz_names));
  const bool has_no_degree = plan.degree == expr::MultiIndex{};
  if (kind == AnsatzKind::Mlp && plan.degree && !has_no_degree)
    entry.fail(
        R"(an "mlp" has no polynomials; leave out network.degree, or the kind to have both)");
  if (kind == AnsatzKind::Chebyshev && (!plan.hidden.empty() || plan.adaptive_slopes)) {
    entry.fail(R"("chebyshev" patches have no neurons; leave out network.hidden and )"
               "network.adaptive_slopes, or the kind to have both");
  }
  if (kind == AnsatzKind::Chebyshev && has_no_degree) entry.fail("needs a network.degree above 0");
  return kind;
}

void read_network(Section& section, const Problem& problem, StagePlan& plan) {
  plan.origin = section.origin();
  if (const auto hidden = section.unless_auto("hidden")) {
    plan.origin = hidden->origin();
    if (!hidden->node().is_array() || hidden->list().empty() ||
        hidden->list().size() > max_layers) {
      hidden->must_be(
          fmt::format("the widths of 1 to {} layers, such as [20, 20, 20]", max_layers));
    }
    for (const Entry& width : hidden->list()) plan.hidden.push_back(width.whole(1, max_width));
  }
  plan.activation =
      static_cast<compute::Activation>(section.get("activation", "tanh").choice(activation_names));
  plan.xavier = is_other(section, "initialization", "fitted", "xavier");
  read_patches(section, problem.domain, plan);
  const Entry slopes = section.get("adaptive_slopes", false);
  plan.adaptive_slopes = slopes.flag();
  if (plan.adaptive_slopes && plan.patches && std::ranges::max(*plan.patches) > 1)
    slopes.fail("needs network.patches = 1");
  plan.kind = read_kind(section, plan);
  const bool has_polynomials = plan.kind == AnsatzKind::Chebyshev ||
                               plan.degree.value_or(expr::MultiIndex{}) != expr::MultiIndex{};
  if (has_polynomials && !problem.parameters.empty()) {
    throw InputError(fmt::format(
        "{}: parameters are inputs of a neural network, and not of polynomials", section.origin()));
  }
  if (const auto entry = section.unless_auto("waves")) {
    if (has_polynomials) entry->fail("is for a neural network with no polynomials");
    plan.waves = entry->whole(0, max_waves);
  }
}

OptimizerPlan read_optimizer(Section& section) {
  OptimizerPlan plan;
  plan.method =
      static_cast<Method>(section.require("name", "which optimiser").choice(method_names));
  if (const auto steps = section.unless_auto("steps")) plan.steps = steps->whole(0);
  plan.loss_threshold = section.get("loss_threshold", plan.loss_threshold).nonnegative();
  if (plan.method == Method::Soap) plan.learning_rate = OptimizerPlan::soap_learning_rate;
  if (plan.method == Method::Adam || plan.method == Method::Soap)
    plan.learning_rate = section.get("learning_rate", plan.learning_rate).positive();
  if (plan.method == Method::Adam || (plan.method == Method::Soap && !plan.steps)) {
    plan.decay_rate = section.get("decay_rate", plan.decay_rate).positive();
    plan.decay_steps = section.get("decay_steps", plan.decay_steps).positive();
  }
  if (plan.method == Method::Lbfgs)
    plan.history = section.get("history", plan.history).whole(1, 10'000);
  section.finish();
  return plan;
}

PointCounts read_points(Section section) {
  const auto count = [&](const char* key, Index most) {
    const auto entry = section.unless_auto(key);
    return entry ? std::optional(entry->whole(1, most)) : std::nullopt;
  };
  // Interior points are never stored; the others may be.
  const PointCounts points{count("interior", Index{1} << 48), count("initial", Index{1} << 24),
                           count("boundary", Index{1} << 24)};
  section.finish();
  return points;
}

std::optional<LossWeights> read_weights(Section& stage) {
  if (!stage.unless_auto("weights")) return std::nullopt;
  Section section = stage.section("weights");
  const LossWeights weights{
      section.get("pde", 1).nonnegative(), section.get("initial", 1).nonnegative(),
      section.get("boundary", 1).nonnegative(), section.get("observations", 1).nonnegative()};
  section.finish();
  return weights;
}

/// `network` and `training` are the same table for a listed stage.
StagePlan read_stage(Section& network, Section& training, const Problem& problem) {
  StagePlan plan;
  read_network(network, problem, plan);
  plan.warm_start = training.get("warm_start", true).flag();
  plan.exact_periodicity = !is_other(training, "periodicity", "exact", "soft");
  if (const auto precision = training.unless_auto("precision"))
    plan.single_precision = precision->choice(std::array{"float64", "float32"}) == 1;
  plan.points = read_points(training.section("points"));
  plan.resample = training.get("resample", true).flag();
  plan.adaptive_sampling = !is_other(training, "sampling", "adaptive", "uniform");
  plan.weights = read_weights(training);
  plan.weight_penalty = training.get("weight_penalty", 0).nonnegative();
  const Entry recovery = training.get("slope_recovery", 0);
  plan.slope_recovery = recovery.nonnegative();
  if (plan.slope_recovery > 0 && !plan.adaptive_slopes)
    recovery.fail("needs network.adaptive_slopes = true");

  if (const auto optimizers = training.unless_auto("optimizers")) {
    for (Section& section : training.sections("optimizers"))
      plan.optimizers.push_back(read_optimizer(section));
    if (plan.optimizers.empty())
      optimizers->must_be(R"(a list such as [{ name = "lm" }], or "auto")");
  }

  toml::table settings = training.resolved();
  for (const auto& [key, value] : network.resolved()) {
    value.visit([&](const auto& copy) { settings.insert_or_assign(key, copy); });
  }
  settings.erase("method");
  // A default reads as it does in the fingerprints of format version 1, so that those runs resume.
  if (plan.kind == AnsatzKind::Auto) settings.erase("kind");
  if (!plan.waves) settings.erase("waves");
  if (!plan.single_precision) settings.insert_or_assign("precision", "float64");
  plan.fingerprint = to_json(settings);
  return plan;
}

/// Equal stages between the breaks, shared out so that the longest is as short as it can be.
std::vector<double> equal_edges(const Entry& entry, const Domain& domain) {
  std::vector<double> ends{domain.time().lower};
  ends.insert(ends.end(), domain.breaks.begin(), domain.breaks.end());
  ends.push_back(domain.time().upper);
  std::vector<Index> counts(ends.size() - 1, 1);
  const Index total = entry.whole(1, max_stages);
  if (total < std::ssize(counts))
    entry.must_be(fmt::format("at least {}, given domain.breaks", counts.size()));
  const auto length = [&](std::size_t n) {
    return (ends[n + 1] - ends[n]) / static_cast<double>(counts[n]);
  };
  for (Index spare = total - std::ssize(counts); spare > 0; --spare) {
    std::size_t longest = 0;
    for (std::size_t n = 1; n < counts.size(); ++n)
      longest = length(n) > length(longest) ? n : longest;
    ++counts[longest];
  }

  std::vector<double> edges;
  for (std::size_t n = 0; n < counts.size(); ++n) {
    std::ranges::copy(evenly_spaced({ends[n], ends[n + 1]}, counts[n], true),
                      std::back_inserter(edges));
  }
  edges.push_back(ends.back());
  return edges;
}

std::vector<double> listed_edges(const Entry& entry, expr::Scope& scope, const Domain& domain) {
  std::vector<double> edges;
  for (const Entry& edge : entry.list()) edges.push_back(scope.number(edge.source()));
  if (edges.empty() || edges.front() != domain.time().lower ||
      edges.back() != domain.time().upper ||
      std::ranges::adjacent_find(edges, std::greater_equal()) != edges.end()) {
    entry.must_be(
        fmt::format("increasing times from {} to {}", domain.time().lower, domain.time().upper));
  }
  for (const double time : domain.breaks) {
    if (!std::ranges::binary_search(edges, time))
      entry.fail(fmt::format("must include the break at t = {}", time));
  }
  return edges;
}

}  // namespace

TrainingPlan read_training(Tables& tables, expr::Scope& scope, const Problem& problem) {
  const Domain& domain = problem.domain;
  Section& training = tables.training;
  TrainingPlan plan;
  const toml::table defaults = recipe_defaults(training.get("method", "default"));
  tables.network.inherit(*defaults["network"].as_table());
  training.inherit(*defaults["training"].as_table());
  // Read before the keys of the whole run, which are then not in its fingerprint.
  plan.others = read_stage(tables.network, training, problem);
  tables.network.finish();

  plan.metric = static_cast<Metric>(training.get("metric", "complex").choice(metric_names));
  plan.seed = training.get("seed", 0).whole(0);
  plan.allow_tf32 = training.get("tf32", false).flag();
  if (const auto stages = training.unless_auto("stages")) {
    plan.edges = stages->node().is_array() ? listed_edges(*stages, scope, domain)
                                           : equal_edges(*stages, domain);
  }

  plan.sparse = training.get("sparse", false).flag();
  const bool is_joint = problem.is_inverse();
  if (is_joint && plan.others.adaptive_slopes &&
      (plan.edges.size() > 2 || !domain.breaks.empty())) {
    throw InputError(fmt::format("{}: with observations, adaptive slopes need a single stage",
                                 plan.others.origin));
  }

  for (Section& stage : training.sections("stage")) {
    if (is_joint) {
      throw InputError(fmt::format(
          "{}: with observations, all stages are trained together and share their settings",
          stage.origin()));
    }
    stage.inherit(training);
    stage.inherit(tables.network);
    plan.listed.push_back(read_stage(stage, stage, problem));
    stage.finish();
    if (!plan.edges.empty() && plan.listed.size() >= plan.edges.size()) {
      throw InputError(fmt::format("{}: training.stages has only {} stage(s)", stage.origin(),
                                   plan.edges.size() - 1));
    }
  }

  // Where every stage has its optimisers spelled out, only the user can set a tolerance.
  const auto is_open = [](const StagePlan& stage) { return stage.optimizers.empty(); };
  const bool all_listed = !plan.edges.empty() && plan.listed.size() + 1 == plan.edges.size();
  if (std::ranges::any_of(plan.listed, is_open) || (!all_listed && is_open(plan.others))) {
    plan.tolerance = TrainingPlan::default_tolerance;
  }
  if (const auto tolerance = training.unless_auto("tolerance"))
    plan.tolerance = tolerance->positive();
  training.finish();
  return plan;
}

}  // namespace tppinn::problem
