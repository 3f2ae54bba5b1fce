#include "tppinn/march/checkpoint.hpp"

#include <fmt/ranges.h>

#include "tppinn/march/identity.hpp"
#include "tppinn/network/storage.hpp"

namespace tppinn::march {
namespace {

constexpr const char* way_out =
    "use --fresh to move it aside, or --output to choose another folder";

Checkpoint from_archive(const io::Archive& archive) {
  Checkpoint checkpoint;
  checkpoint.seconds = archive.arrays.at("seconds").item<double>();
  if (archive.texts.contains("progress"))
    checkpoint.progress = parse_progress(archive.texts.at("progress"));
  if (archive.texts.contains("network/activation"))
    checkpoint.previous = network::load_model(archive);
  if (archive.arrays.contains("drift")) checkpoint.drift = archive.arrays.at("drift");
  if (archive.arrays.contains("trained")) checkpoint.trained = archive.arrays.at("trained");
  checkpoint.optimizer = archive.group("optimizer");
  return checkpoint;
}

Index stages_before(const Checkpoint& checkpoint) {
  return checkpoint.progress ? checkpoint.progress->attempt.stage - 1 : 0;
}

}  // namespace

Checkpoint Checkpoint::after(const FinishedStage& stage, double seconds) {
  Progress next;
  next.attempt.stage = stage.record.attempt.stage + 1;
  next.attempt.time = {stage.record.attempt.time.upper, stage.record.attempt.time.upper};
  next.experience = stage.record.experience;
  return {.seconds = seconds,
          .progress = next,
          .previous = stage.model,
          .drift = stage.drift,
          .trained = {},
          .optimizer = {}};
}

Store::Store(FolderPaths paths, const problem::Config& config) : paths_(std::move(paths)) {
  preamble_.texts = {{"config", config.resolved}, {"identity", identity_of(config)}};
}

Checkpoint Store::load(std::vector<std::string>& notes) const {
  Checkpoint checkpoint;
  std::optional<io::Archive> source;
  for (const io::Path& path : {paths_.checkpoint(), paths_.older_checkpoint()}) {
    if (source || !exists(path)) continue;
    try {
      source = io::read_archive(path);
      checkpoint = from_archive(*source);
    } catch (const io::UnreadableFile& error) {
      notes.push_back(fmt::format("{}; going back to the state before it", error.what()));
    }
  }

  // A stage file is written before the checkpoint that follows it, and is never written again.
  const Index finished =
      finished_stages(checkpoint.progress ? checkpoint.progress->experience.pass : 1);
  if (finished < stages_before(checkpoint)) {
    throw InputError(fmt::format("{} is missing from the run; put it back, or {}",
                                 paths_.stage(finished + 1).string(), way_out));
  }
  const bool is_among_joint_stages =
      checkpoint.progress && !checkpoint.progress->attempt.cuts[expr::T].empty();
  if (finished > stages_before(checkpoint) && !is_among_joint_stages) {
    source = io::read_archive(paths_.stage(finished));
    checkpoint = Checkpoint::after(paths_.read_stage(finished), checkpoint.seconds);
  }

  if (source) {
    check_identity(*source, checkpoint);
  } else if (notes.empty()) {
    check_holds_no_results();
  }
  return checkpoint;
}

Index Store::finished_stages(int pass) const {
  const Index count = paths_.finished_stages();
  return count > 0 && pass > 1 && paths_.read_stage(1).record.experience.pass < pass ? 0 : count;
}

void Store::begin_pass(int pass) const {
  if (pass == 1 || finished_stages(pass) == paths_.finished_stages()) return;
  const io::Path target = paths_.abandoned_stages(pass - 1);
  create_directories(target.parent_path());
  rename(paths_.stage(1).parent_path(), target);
}

void Store::check_identity(const io::Archive& archive, const Checkpoint& checkpoint) const {
  const Index begun = stages_before(checkpoint) + (checkpoint.trained.defined() ? 1 : 0);
  const auto changes =
      forbidden_changes(archive.texts.at("identity"), preamble_.texts.at("identity"), begun,
                        checkpoint.progress ? checkpoint.progress->attempt.time.upper : 0);
  if (changes.empty()) return;
  throw InputError(fmt::format("{} holds a different run: {}; {}", paths_.root.string(),
                               fmt::join(changes, "; "), way_out));
}

void Store::check_holds_no_results() const {
  for (const io::Path& path :
       {paths_.solution(), paths_.summary(), paths_.history(), paths_.config()}) {
    if (!exists(path)) continue;
    throw InputError(
        fmt::format("{} is in the way, with no checkpoint beside it; {}", path.string(), way_out));
  }
}

void Store::save(const Checkpoint& checkpoint) const {
  io::Archive archive = preamble_;
  archive.arrays["seconds"] = compute::to_tensor(std::span(&checkpoint.seconds, 1));
  if (checkpoint.progress) archive.texts["progress"] = to_text(*checkpoint.progress);
  if (checkpoint.previous) network::store_model(*checkpoint.previous, archive);
  if (checkpoint.drift.defined()) archive.arrays["drift"] = checkpoint.drift;
  if (checkpoint.trained.defined()) archive.arrays["trained"] = checkpoint.trained;
  archive.add_group("optimizer", checkpoint.optimizer);
  io::write_archive(paths_.checkpoint(), archive, paths_.older_checkpoint());
}

void Store::save(const FinishedStage& stage) const {
  io::Archive archive = preamble_;
  archive.texts["record"] = to_text(stage.record);
  network::store_model(stage.model, archive);
  if (stage.drift.defined()) archive.arrays["drift"] = stage.drift;
  archive.add_group("points", stage.points);
  const io::Path path = paths_.stage(stage.record.attempt.stage);
  create_directories(path.parent_path());
  if (!exists(path)) io::write_archive(path, archive);
}

}  // namespace tppinn::march
