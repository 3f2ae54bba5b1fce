#include "tppinn/store/recovery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "tppinn/store/inventory.hpp"

namespace tppinn::store {
namespace {

bool repeats_the_run(const io::Path& path, const problem::Config& config) {
  try {
    return is_regular_file(path) && (io::read_file(path) == config.resolved ||
                                     problem::read_config(path).resolved == config.resolved);
  } catch (const InputError&) {
    return false;
  }
}

void require_free_names(const Inventory& found, const FolderPaths& paths, bool has_users_config,
                        bool solves_reference) {
  for (const io::Path& path : found.foreign) {
    const bool can_stay = (path == paths.config() && has_users_config) ||
                          (path == paths.reference() && !solves_reference);
    if (!can_stay) throw InputError(in_the_way(path));
  }
}

/// Without a checkpoint or a stage, there is no telling which problem results are of.
void require_state_beside_results(const Inventory& found, const FolderPaths& paths) {
  const std::set results{paths.solution(), paths.summary(), paths.history(), paths.reference()};
  const std::set<io::Path> ours = found.ours();
  if (ours.empty() || !std::ranges::includes(results, ours)) return;
  throw InputError(fmt::format("{} is in the way, with no checkpoint beside it; {}",
                               ours.begin()->string(), way_out));
}

void move_old_run(const Inventory& found, const FolderPaths& paths, Recovery& recovery) {
  std::vector<io::Path> files = abandoned_files(paths);
  std::ranges::copy(found.ours(), std::back_inserter(files));
  if (files.empty()) return;
  // The config is known by the checkpoints, so it goes before them in case of a kill.
  std::ranges::stable_partition(files,
                                [&](const io::Path& file) { return file == paths.config(); });
  const io::Path target = create_numbered_folder(canonical(paths.root).concat(".old"));
  move_files(files, paths.root, target);
  recovery.notes.push_back("the old run is now in " + target.string());

  for (const io::Path& file : files) {
    std::error_code not_empty;
    for (io::Path folder = file.lexically_relative(paths.root).parent_path(); !folder.empty();
         folder = folder.parent_path()) {
      if (!is_symlink(paths.root / folder)) remove(paths.root / folder, not_empty);
    }
  }
}

/// How many stages the run can go on from. Those that were trained together stand or fall together.
Index sound_stages(const Inventory& found, const FolderPaths& paths, bool are_joint) {
  Index count = 0;
  while (found.intact.contains(paths.stage(count + 1))) ++count;
  return are_joint && found.damaged.contains(paths.stage(count + 1)) ? 0 : count;
}

/// The damaged files and what follows them, newest first: a kill while they are moved in that order
/// leaves a run that can go on.
std::vector<io::Path> unusable_files(const Inventory& found, const FolderPaths& paths,
                                     bool are_joint, Recovery& recovery) {
  const Index sound = sound_stages(found, paths, are_joint);
  const auto stages = stage_files(paths.stages());
  const bool has_damaged_stage = std::ranges::any_of(
      stages, [&](const auto& stage) { return found.damaged.contains(stage.second); });

  std::vector<io::Path> files;
  for (const io::Path& path : {paths.checkpoint(), paths.older_checkpoint()}) {
    if (!has_damaged_stage || !found.intact.contains(path)) continue;
    const Checkpoint checkpoint = Checkpoint::read(path);
    recovery.seconds = std::max(recovery.seconds, checkpoint.seconds);
    if (checkpoint.stages_before() > sound) files.push_back(path);
  }
  for (const auto& [number, path] : stages | std::views::reverse) {
    if (number > sound) files.push_back(path);
  }
  for (const io::Path& path : found.damaged) {
    if (std::ranges::count(files, path) == 0) files.push_back(path);
  }
  return files;
}

void set_damage_aside(const Inventory& found, const FolderPaths& paths, const Store& store,
                      bool are_joint, Recovery& recovery) {
  const std::vector<io::Path> files = unusable_files(found, paths, are_joint, recovery);
  if (files.empty()) return;
  static_cast<void>(store.load({files.begin(), files.end()}));
  // There may be nothing left to load, and the folder is still that of one problem.
  if (found.intact.contains(files.front())) store.check_problem(files.front());

  const io::Path target = create_numbered_folder(paths.abandoned() / "damaged");
  move_files(files, paths.root, target);
  for (const io::Path& path : found.damaged)
    recovery.notes.push_back(path.string() + " is damaged");
  recovery.notes.push_back(
      fmt::format("going back to the last sound state; {} file(s) are now in {}", files.size(),
                  target.string()));
}

}  // namespace

Recovery recover(const problem::Config& config, const FolderPaths& paths, bool fresh,
                 const Store& store, bool solves_reference) {
  const Inventory found(paths);
  Recovery recovery;
  recovery.has_users_config =
      found.foreign.contains(paths.config()) && repeats_the_run(paths.config(), config);
  // A newer format or another problem is the likelier cause of a config that is not known.
  if (!fresh && found.intact.contains(paths.checkpoint())) store.check_problem(paths.checkpoint());
  require_free_names(found, paths, recovery.has_users_config, solves_reference);
  if (!fresh) require_state_beside_results(found, paths);

  try {
    if (fresh) {
      move_old_run(found, paths, recovery);
    } else {
      set_damage_aside(found, paths, store, config.problem.is_inverse(), recovery);
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError(fmt::format("cannot move files out of {}: {}", paths.root.string(),
                                 error.code().message()));
  }
  return recovery;
}

}  // namespace tppinn::store
