#include "tppinn/store/checkpoint.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "tppinn/network/storage.hpp"
#include "tppinn/store/identity.hpp"

namespace tppinn::store {
namespace {

Checkpoint from_archive(const io::Archive& archive) {
  Checkpoint checkpoint;
  checkpoint.seconds = archive.arrays.at("seconds").item<double>();
  if (archive.texts.contains("progress"))
    checkpoint.progress = stage::parse_progress(archive.texts.at("progress"));
  checkpoint.previous = network::find_model(archive, "network");
  checkpoint.shadow = load_shadow(archive);
  if (archive.arrays.contains("trained")) checkpoint.trained = archive.arrays.at("trained");
  checkpoint.optimizer = archive.group("optimizer");
  return checkpoint;
}

}  // namespace

Checkpoint Checkpoint::after(const FinishedStage& stage, double seconds) {
  stage::Progress next;
  next.attempt.stage = stage.record.attempt.stage + 1;
  next.attempt.time = {stage.record.attempt.time.upper, stage.record.attempt.time.upper};
  next.experience = stage.record.experience;
  return {.seconds = seconds,
          .progress = next,
          .previous = stage.model,
          .shadow = stage.shadow,
          .trained = {},
          .optimizer = {}};
}

Checkpoint Checkpoint::read(const io::Path& path) { return from_archive(io::read_archive(path)); }

Store::Store(FolderPaths paths, const problem::Config& config) : paths_(std::move(paths)) {
  preamble_.texts = {{"config", config.resolved}, {"identity", identity_of(config)}};
}

Checkpoint Store::load(const std::set<io::Path>& passed_over) const {
  const auto is_usable = [&](const io::Path& path) {
    return exists(path) && !passed_over.contains(path);
  };
  Checkpoint checkpoint;
  std::optional<io::Archive> source;
  for (const io::Path& path : {paths_.checkpoint(), paths_.older_checkpoint()}) {
    if (source || !is_usable(path)) continue;
    source = io::read_archive(path);
    checkpoint = from_archive(*source);
  }

  // A stage file is written before the checkpoint that follows it, and is never written again.
  Index finished = 0;
  while (is_usable(paths_.stage(finished + 1))) ++finished;
  if (finished > 0 && checkpoint.progress &&
      is_of_earlier_pass(checkpoint.progress->experience.pass)) {
    finished = 0;
  }
  if (finished < checkpoint.stages_before()) {
    throw InputError(fmt::format("{} is missing from the run; put it back, or {}",
                                 paths_.stage(finished + 1).string(), way_out));
  }
  const bool is_among_joint_stages =
      checkpoint.progress && !checkpoint.progress->attempt.cuts[expr::T].empty();
  if (finished > checkpoint.stages_before() && !is_among_joint_stages) {
    source = io::read_archive(paths_.stage(finished));
    checkpoint = Checkpoint::after(paths_.read_stage(finished), checkpoint.seconds);
  }

  if (source) check_identity(*source, checkpoint);
  return checkpoint;
}

void Store::check_problem(const io::Path& path) const {
  check_identity(io::read_archive(path), {});
}

bool Store::is_of_earlier_pass(int pass) const {
  return pass > 1 && paths_.read_stage(1).record.experience.pass < pass;
}

void Store::begin_pass(int pass) const {
  if (!exists(paths_.stage(1)) || !is_of_earlier_pass(pass)) return;
  // The first goes last, so that a move which a kill has cut short is taken up again.
  std::vector<io::Path> files;
  for (Index number = paths_.finished_stages(); number > 0; --number)
    files.push_back(paths_.stage(number));
  io::Path target = paths_.abandoned() / fmt::format("pass-{}", pass - 1);
  const auto is_blocked = [&](const io::Path& file) { return is_taken(target / file.filename()); };
  if ((is_taken(target) && !is_directory(target)) || std::ranges::any_of(files, is_blocked))
    target = create_numbered_folder(target);
  move_files(files, paths_.stages(), target);
}

void Store::check_identity(const io::Archive& archive, const Checkpoint& checkpoint) const {
  const Index begun = checkpoint.stages_before() + (checkpoint.trained.defined() ? 1 : 0);
  const auto changes =
      forbidden_changes(archive.texts.at("identity"), preamble_.texts.at("identity"), begun,
                        checkpoint.progress ? checkpoint.progress->attempt.time.upper : 0);
  if (changes.empty()) return;
  throw InputError(fmt::format("{} holds a different run: {}; {}", paths_.root.string(),
                               fmt::join(changes, "; "), way_out));
}

void Store::save(const Checkpoint& checkpoint) const {
  io::Archive archive = preamble_;
  archive.arrays["seconds"] = compute::to_tensor(std::span(&checkpoint.seconds, 1));
  if (checkpoint.progress) archive.texts["progress"] = stage::to_text(*checkpoint.progress);
  if (checkpoint.previous) network::store_model(*checkpoint.previous, archive);
  store_shadow(checkpoint.shadow, archive);
  if (checkpoint.trained.defined()) archive.arrays["trained"] = checkpoint.trained;
  archive.add_group("optimizer", checkpoint.optimizer);
  io::write_archive(paths_.checkpoint(), archive, paths_.older_checkpoint());
}

void Store::save(const FinishedStage& stage) const {
  io::Archive archive = preamble_;
  archive.texts["record"] = stage::to_text(stage.record);
  network::store_model(stage.model, archive);
  store_shadow(stage.shadow, archive);
  archive.add_group("points", stage.points);
  const io::Path path = paths_.stage(stage.record.attempt.stage);
  create_directories(path.parent_path());
  if (!exists(path)) io::write_archive(path, archive);
}

}  // namespace tppinn::store
