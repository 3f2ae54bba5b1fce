#include "tppinn/store/folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <charconv>

#include "tppinn/network/storage.hpp"
#include "tppinn/store/inventory.hpp"

namespace tppinn::store {
namespace {

constexpr const char* lock_name = ".lock";

std::string stage_name(Index number) { return fmt::format("{:04}.h5", number); }

}  // namespace

std::string member_group(std::size_t n) { return fmt::format("members/{}/", n + 1); }

void store_shadow(const stage::Shadow& shadow, io::Archive& archive, const std::string& group) {
  for (std::size_t n = 0; n < shadow.members.size(); ++n)
    store_shadow(shadow.members[n], archive, member_group(n));
  if (shadow.error) network::store_model(*shadow.error, archive, group + "error");
  if (shadow.companion) network::store_model(*shadow.companion, archive, group + "companion");
  if (shadow.companion || !group.empty())
    archive.texts[group + "companion/progress"] = stage::to_text(shadow.progress);
}

stage::Shadow load_shadow(const io::Archive& archive, const std::string& group) {
  stage::Shadow shadow{network::find_model(archive, group + "error"),
                       network::find_model(archive, group + "companion")};
  if (shadow.companion)
    shadow.progress = stage::parse_progress(archive.texts.at(group + "companion/progress"));
  for (std::size_t n = 0;
       group.empty() && archive.texts.contains(member_group(n) + "companion/progress"); ++n)
    shadow.members.push_back(load_shadow(archive, member_group(n)));
  // The first release kept an error field of the stage's own shape.
  if (archive.arrays.contains("drift"))
    shadow.error = {network::load_model(archive).architecture, archive.arrays.at("drift")};
  return shadow;
}

io::Path FolderPaths::stage(Index number) const { return stages() / stage_name(number); }

Index FolderPaths::finished_stages() const {
  Index count = 0;
  while (exists(stage(count + 1))) ++count;
  return count;
}

FinishedStage FolderPaths::read_stage(Index number) const {
  const io::Archive archive = io::read_archive(stage(number));
  return {stage::parse_stage_record(archive.texts.at("record")), network::load_model(archive),
          load_shadow(archive)};
}

bool is_taken(const io::Path& path) { return exists(symlink_status(path)); }

std::map<Index, io::Path> stage_files(const io::Path& folder) {
  std::map<Index, io::Path> files;
  if (!is_directory(folder)) return files;
  for (const io::Path& path : std::filesystem::directory_iterator(folder)) {
    const std::string name = path.filename();
    Index number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (number > 0 && name == stage_name(number)) files[number] = path;
  }
  return files;
}

io::Path create_numbered_folder(const io::Path& stem) {
  for (int n = 1;; ++n) {
    io::Path folder = fmt::format("{}-{}", stem.string(), n);
    if (!is_taken(folder) && create_directories(folder)) return folder;
  }
}

void move_files(const std::vector<io::Path>& files, const io::Path& source,
                const io::Path& target) {
  for (const io::Path& file : files) {
    const io::Path place = target / file.lexically_relative(source);
    create_directories(place.parent_path());
    rename(file, place);
  }
}

FolderLock::FolderLock(FolderPaths paths) : paths_(std::move(paths)) {
  try {
    for (io::Path above = absolute(paths_.root); !exists(above); above = above.parent_path())
      first_created_ = above;
    create_directories(paths_.root);
    lock_.emplace(paths_.root / lock_name, O_RDWR | O_CREAT);
    if (!lock_->try_lock())
      throw InputError(fmt::format("{} is in use by another job", paths_.root.string()));
  } catch (const std::system_error& error) {
    throw InputError(fmt::format("cannot write to the folder {}: {}", paths_.root.string(),
                                 error.code().message()));
  }
}

void FolderLock::undo() const {
  if (first_created_.empty()) return;
  std::error_code not_empty;
  for (const io::Path& file : Inventory(paths_).intact) remove(file, not_empty);
  remove(paths_.root / lock_name, not_empty);
  // Another job may have put its folder beside ours in the meantime, so nothing is removed whole.
  for (io::Path folder = absolute(paths_.root); folder != first_created_.parent_path();
       folder = folder.parent_path()) {
    remove(folder, not_empty);
  }
}

}  // namespace tppinn::store
