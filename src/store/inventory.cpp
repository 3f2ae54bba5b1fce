#include "tppinn/store/inventory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "tppinn/io/outline.hpp"

namespace tppinn::store {
namespace {

enum class Look : std::uint8_t { Ours, Damaged, Unreadable, Foreign };

constexpr std::string_view hdf5_start = "\x89HDF\r\n\x1a\n";
constexpr std::string_view summary_start = "{\n  \"status\": \"";
constexpr std::string_view history_start = "stage,step,seconds,optimizer,loss,pde,";

/// We write no links, and writing through one would change a file elsewhere.
bool is_plain_file(const io::Path& path) { return is_regular_file(symlink_status(path)); }

std::string first_bytes(const io::Path& path, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(
      std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

/// For a file that cannot be read, and may have been cut short.
Look by_start(const io::Path& path, std::string_view start) {
  return start.starts_with(first_bytes(path, start.size())) ? Look::Unreadable : Look::Foreign;
}

/// Each kind of archive is known by a `member` that it always has.
Look look_at_archive(const io::Path& path, const char* member) {
  const auto outline = io::read_outline(path);
  if (!outline) return by_start(path, hdf5_start);
  const bool is_ours =
      outline->has_format_version && std::ranges::count(outline->names, member) > 0;
  return is_ours ? Look::Ours : Look::Foreign;
}

Look look_at_summary(const io::Path& path) {
  if (by_start(path, summary_start) == Look::Foreign) return Look::Foreign;
  const auto json = nlohmann::json::parse(io::read_file(path), nullptr, false);
  if (json.is_discarded()) return Look::Unreadable;
  return json.contains("format_version") && json.contains("unknowns") ? Look::Ours : Look::Foreign;
}

Look look_at_history(const io::Path& path) {
  return first_bytes(path, history_start.size()) == history_start ? Look::Ours
                                                                  : by_start(path, history_start);
}

/// The checkpoints and stage files, and what they tell of the other files.
class States {
 public:
  Look look_at(const io::Path& path) {
    const Look look = look_at_archive(path, "identity");
    if (look != Look::Ours) return look;
    try {
      const io::Archive archive = io::read_archive(path);
      configs_.insert(archive.texts.at("config"));
      if (archive.texts.contains("progress"))
        count_stages(stage::parse_progress(archive.texts.at("progress")).attempt.stage - 1);
    } catch (const io::UnreadableFile&) {
      return Look::Damaged;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a newer format, but a run's
    }
    return Look::Ours;
  }

  /// Each of them carries the text that its job wrote to config.toml.
  [[nodiscard]] Look look_at_config(const io::Path& path) const {
    return configs_.contains(io::read_file(path)) ? Look::Ours : Look::Foreign;
  }

  void count_stages(Index count) { stages_ = std::max(stages_, count); }
  /// How many the run is known to have finished.
  [[nodiscard]] Index stages() const { return stages_; }

 private:
  std::set<std::string> configs_;
  Index stages_ = 0;
};

class Survey {
 public:
  explicit Survey(const FolderPaths& paths) {
    const auto state = [&](const io::Path& path) { return states_.look_at(path); };
    for (const io::Path& path : {paths.checkpoint(), paths.older_checkpoint()}) {
      add(path, state);
      expect(path);
    }
    for (const auto& [number, path] : stage_files(paths.stages())) {
      if (add(path, state) == Look::Ours) states_.count_stages(number);
    }
    for (Index number = 1; number <= states_.stages(); ++number) expect(paths.stage(number));

    add(paths.config(), [&](const io::Path& path) { return states_.look_at_config(path); });
    add(paths.summary(), look_at_summary);
    add(paths.history(), look_at_history);
    add(paths.solution(), [](const io::Path& path) { return look_at_archive(path, "t"); });
    add(paths.reference(), [](const io::Path& path) { return look_at_archive(path, "purpose"); });
    for (const io::Path& folder : {paths.stages(), paths.abandoned()}) {
      if (is_taken(folder) && !is_directory(folder)) looks[folder] = Look::Foreign;
    }
  }

  std::map<io::Path, Look> looks;

 private:
  Look add(const io::Path& path, const std::function<Look(const io::Path&)>& look_at) {
    if (!is_taken(path)) return Look::Foreign;
    return looks[path] = is_plain_file(path) ? look_at(path) : Look::Foreign;
  }

  /// A run has written this file, so whatever is there now and is no HDF5 file is its remains.
  void expect(const io::Path& path) {
    if (is_plain_file(path) && !io::read_outline(path)) looks[path] = Look::Unreadable;
  }

  States states_;
};

}  // namespace

Inventory::Inventory(const FolderPaths& paths) {
  const Survey survey(paths);
  const bool holds_a_run = std::ranges::any_of(survey.looks, [](const auto& file) {
    return file.second == Look::Ours || file.second == Look::Damaged;
  });
  for (const auto& [path, look] : survey.looks) {
    const bool is_damaged = look == Look::Damaged || (look == Look::Unreadable && holds_a_run);
    (look == Look::Ours ? intact : is_damaged ? damaged : foreign).insert(path);
  }
}

std::set<io::Path> Inventory::ours() const {
  std::set<io::Path> all = intact;
  all.insert(damaged.begin(), damaged.end());
  return all;
}

std::vector<io::Path> abandoned_files(const FolderPaths& paths) {
  std::vector<io::Path> files;
  if (!is_directory(paths.abandoned())) return files;
  for (const io::Path& folder : std::filesystem::directory_iterator(paths.abandoned())) {
    if (!folder.filename().string().starts_with("pass-")) continue;
    for (const auto& [number, path] : stage_files(folder)) {
      if (is_plain_file(path) && look_at_archive(path, "identity") == Look::Ours)
        files.push_back(path);
    }
  }
  return files;
}

bool is_summary(const io::Path& path) {
  return is_plain_file(path) && look_at_summary(path) == Look::Ours;
}

bool is_solution(const io::Path& path) {
  return is_plain_file(path) && look_at_archive(path, "t") == Look::Ours;
}

std::string in_the_way(const io::Path& path) {
  return fmt::format(
      "{} is in the way, and is not as a run wrote it; move it, or use --output to choose another "
      "folder",
      path.string());
}

}  // namespace tppinn::store
