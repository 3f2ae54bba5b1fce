#include "tppinn/march/trained_run.hpp"

#include <ATen/ops/empty.h>
#include <fmt/format.h>

#include "march/table_ranges.hpp"
#include "tppinn/expr/calculus.hpp"
#include "tppinn/network/evaluate.hpp"
#include "tppinn/network/storage.hpp"
#include "tppinn/store/identity.hpp"

namespace tppinn::march {
namespace {

std::vector<network::Model> read_models(const store::FolderPaths& paths) {
  std::vector<network::Model> models;
  try {
    for (Index number = 1; exists(paths.stage(number)); ++number) {
      models.push_back(paths.read_stage(number).model);
    }
  } catch (const io::UnreadableFile& error) {
    throw InputError(error.what());
  }
  if (models.empty()) {
    throw InputError(fmt::format("{} holds no finished stage: there is no {}", paths.root.string(),
                                 paths.stage(1).string()));
  }
  return models;
}

}  // namespace

TrainedRun::TrainedRun(const io::Path& folder)
    : paths_{folder},
      stages_(read_models(paths_)),
      texts_(io::read_archive(paths_.stage(std::ssize(stages_))).texts),
      vocabulary_(texts_.at("config"), paths_.stage(std::ssize(stages_))) {
  vocabulary_.problem.domain.box[expr::T].upper =
      stages_.back().architecture.chart.box[expr::T].upper;
}

std::vector<problem::Unknown> TrainedRun::parameters() const {
  std::vector<problem::Unknown> all = vocabulary_.problem.unknowns;
  std::erase_if(all, [](const problem::Unknown& unknown) { return !unknown.range; });
  return all;
}

expr::Value TrainedRun::translate(const std::string& text) {
  expr::Value value = vocabulary_.scope.expression({text, "the expression"});
  store::require_same_files(texts_.at("identity"), vocabulary_.problem);
  if (parameters().empty()) return value;
  for (expr::Real* part : {&value.re, &value.im}) {
    *part = substitute(*part, [&](expr::Symbol symbol) {
      if (symbol.kind == expr::Symbol::Kind::Unknown) symbol.kind = expr::Symbol::Kind::Datum;
      return part->graph->variable(symbol);
    });
  }
  return value;
}

Tensor TrainedRun::evaluate(const compute::Device& device, std::span<const expr::Real> expressions,
                            const Tensor& points) const {
  const Tensor wrapped = network::from_stored_axes(points).clone();
  for (const expr::Axis axis : domain().space_axes()) {
    const compute::Interval side = domain().box[axis];
    if (domain().periodic[axis])
      wrapped[axis].masked_fill_(points[axis].eq(side.upper), side.lower);
  }
  network::Partition by_stage{domain().box, {}};
  for (const network::Model& model : std::span(stages_).subspan(1)) {
    by_stage.cuts[expr::T].push_back(model.architecture.chart.box[expr::T].lower);
  }

  const Tensor values = at::empty({std::ssize(expressions), points.size(1)}, at::kDouble);
  const std::vector<Tensor> members = by_stage.sort(wrapped);
  for (std::size_t n = 0; n < stages_.size(); ++n) {
    const Tensor own = wrapped.index_select(1, members[n]);
    if (const std::string fault = table_overreach(device, stages_[n], expressions, own);
        !fault.empty()) {
      throw InputError(fault);
    }
    values.index_copy_(1, members[n], network::evaluate(device, stages_[n], expressions, own));
  }
  return values;
}

}  // namespace tppinn::march
