#include "tppinn/march/folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "tppinn/errors.hpp"
#include "tppinn/network/storage.hpp"

namespace tppinn::march {
namespace {

constexpr const char* lock_name = ".lock";

/// The entries of the folder that a run writes. It may hold the user's own files too.
std::vector<io::Path> run_files(const FolderPaths& paths) {
  std::vector files{paths.checkpoint(),
                    paths.older_checkpoint(),
                    paths.stage(1).parent_path(),
                    paths.abandoned_stages(1).parent_path(),
                    paths.solution(),
                    paths.summary(),
                    paths.history(),
                    paths.reference(),
                    paths.config()};
  std::erase_if(files, [](const io::Path& file) { return !exists(file); });
  return files;
}

}  // namespace

io::Path FolderPaths::stage(Index number) const {
  return root / "stages" / fmt::format("{:04}.h5", number);
}

io::Path FolderPaths::abandoned_stages(int pass) const {
  return root / "abandoned" / fmt::format("pass-{}", pass);
}

Index FolderPaths::finished_stages() const {
  Index count = 0;
  while (exists(stage(count + 1))) ++count;
  return count;
}

FinishedStage FolderPaths::read_stage(Index number) const {
  const io::Archive archive = io::read_archive(stage(number));
  return {parse_stage_record(archive.texts.at("record")), network::load_model(archive),
          archive.arrays.contains("drift") ? archive.arrays.at("drift") : Tensor()};
}

FolderLock::FolderLock(FolderPaths paths, bool fresh) : paths_(std::move(paths)) {
  try {
    for (io::Path above = absolute(paths_.root); !exists(above); above = above.parent_path())
      first_created_ = above;
    create_directories(paths_.root);
    acquire();
    const auto files = run_files(paths_);
    if (!fresh || files.empty()) return;

    const std::string name = canonical(paths_.root).string();
    for (int n = 1; moved_to_.empty() || !create_directory(moved_to_); ++n)
      moved_to_ = fmt::format("{}.old-{}", name, n);
    for (const io::Path& file : files) rename(file, moved_to_ / file.filename());
  } catch (const std::system_error& error) {
    throw InputError(fmt::format("cannot write to the folder {}: {}", paths_.root.string(),
                                 error.code().message()));
  }
}

void FolderLock::acquire() {
  lock_.emplace(paths_.root / lock_name, O_RDWR | O_CREAT);
  if (!lock_->try_lock())
    throw InputError(fmt::format("{} is in use by another job", paths_.root.string()));
}

void FolderLock::undo() const {
  if (first_created_.empty()) return;
  std::error_code not_empty;
  for (const io::Path& file : run_files(paths_)) remove(file, not_empty);
  remove(paths_.root / lock_name, not_empty);
  // Another job may have put its folder beside ours in the meantime, so nothing is removed whole.
  for (io::Path folder = absolute(paths_.root); folder != first_created_.parent_path();
       folder = folder.parent_path()) {
    remove(folder, not_empty);
  }
}

}  // namespace tppinn::march
