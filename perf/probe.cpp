// Writes what a peer needs in order to do the same work as we do, and our answer to it.
//
//     tppinn-probe loss CONFIG FILE       a plain network's first weights, its points and its loss
//     tppinn-probe spectral CONFIG FILE   the resolution that meets the tolerance, and its solution
//
// Overrides, as KEY=VALUE, may follow.
#include <fmt/format.h>
#include <sys/resource.h>

#include <sstream>

#include "tppinn/adapt/planning.hpp"
#include "tppinn/march/reference_solution.hpp"
#include "tppinn/network/storage.hpp"
#include "tppinn/stage/stage.hpp"

namespace {

using namespace tppinn;

Tensor number(double value) { return compute::to_tensor(std::vector{value}); }

io::Archive first_loss(const stage::RunContext& context) {
  stage::Stage stage(context, adapt::plan_attempt(context, {}, 1, context.domain().time().lower),
                     std::nullopt);
  const network::Architecture& architecture = stage.design().architecture;
  const Tensor parameters = stage.first_trained(std::nullopt);
  const optimize::Evaluation first = stage.gradient(parameters);

  const network::Box& box = architecture.chart.box;
  io::Archive archive;
  archive.arrays = {{"loss", number(first.loss)},
                    {"gradient", first.gradient},
                    {"box", compute::to_tensor({{box[expr::X].lower, box[expr::T].lower},
                                                {box[expr::X].upper, box[expr::T].upper}})}};
  int count = 0;
  for (const network::Layer& layer : architecture.layers())
    archive.arrays[fmt::format("layers/{}", count++)] = layer.of(parameters);
  count = 0;
  for (const loss::ResidualBlock& block : stage.blocks()) {
    const auto* stored = std::get_if<loss::StoredPoints>(&block.points);
    const Tensor rows =
        stored != nullptr
            ? stored->rows.narrow(1, 0, stored->count())
            : loss::draw_points(context.device(), std::get<loss::DrawnPoints>(block.points), 0);
    archive.arrays[fmt::format("blocks/{}", count++)] = network::to_stored_axes(box, rows);
  }
  return archive;
}

/// With TPPINN_RESOLUTION="POINTS STEPS", there is no search.
io::Archive spectral_solve(stage::RunContext& context) {
  const problem::Problem& problem = context.problem();
  const std::vector<reference::Request> requests{
      {march::ReferenceSolution(context).grid(), problem.values()}};
  const march::Job clock{};
  reference::Resolution chosen{};
  if (const char* given = std::getenv("TPPINN_RESOLUTION")) {
    std::istringstream(given) >> chosen.points >> chosen.steps;
  } else {
    chosen = reference::solve_spectral(problem, requests, context.ranks()).resolution;
  }
  const double search = clock.seconds();
  const auto found = reference::solve_spectral_at(problem, requests, context.ranks(), chosen);
  const double seconds = clock.seconds() - search;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);

  return {
      .arrays = {{"seconds", number(seconds)},
                 {"megabytes",
                  number(context.ranks().max(static_cast<double>(usage.ru_maxrss)) * 1024 / 1e6)},
                 {"search_seconds", number(search)},
                 {"points", number(static_cast<double>(chosen.points))},
                 {"steps", number(static_cast<double>(chosen.steps))},
                 {"is_lawson", number(chosen.scheme == reference::Scheme::Exponential ? 0 : 1)},
                 {"half_width", number(problem.domain.box[expr::X].upper)},
                 {"answer", found.whole(0, context.ranks())}}};
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): a benchmark may end with the exception's message
int main(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  const io::Path file = words.at(3);
  const comm::Runtime runtime;
  stage::RunContext context(problem::read_config(words.at(2), {words.begin() + 4, words.end()}),
                            comm::place(comm::Communicator::world(), {.kind = "cpu"}));
  const io::Archive archive = words.at(1) == "loss" ? first_loss(context) : spectral_solve(context);
  if (context.ranks().is_root()) io::write_archive(file, archive);
}
