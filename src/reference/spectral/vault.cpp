#include "reference/spectral/vault.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <fmt/format.h>

#include <algorithm>

namespace tppinn::reference {
namespace {

constexpr const char* divided_group = "divided";
// That the root takes at once, unless one row has more.
constexpr Index most_numbers = Index{1} << 21;

std::string stored(const std::string& name) { return fmt::format("{}/{}", divided_group, name); }

/// Returns the rows of all ranks together.
Index stream(std::optional<io::ArchiveStream>& file, const std::string& name, const Tensor& mine,
             const comm::Communicator& ranks) {
  const Tensor counts = at::zeros({ranks.size()}, at::kDouble);
  counts[ranks.rank()].fill_(mine.size(0));
  ranks.sum(counts);
  const auto rows = counts.sum().item<Index>();
  std::vector<Index> shape = mine.sizes().vec();
  const Index row_size = c10::multiply_integers(mine.sizes().slice(1));
  const Index batch = compute::ceil_div(most_numbers, row_size);
  for (Index rank = 0, written = 0; rank < ranks.size(); ++rank) {
    for (Index first = 0, count = counts[rank].item<Index>(); first < count; first += batch) {
      const Index some = std::min(batch, count - first);
      std::vector<Index> sent(ranks.size());
      std::vector<Index> received(ranks.size());
      sent.front() = rank == ranks.rank() ? some * row_size : 0;
      received[rank] = ranks.is_root() ? some * row_size : 0;
      shape.front() = ranks.is_root() ? some : 0;
      const Tensor arrived = at::empty(shape, mine.scalar_type());
      ranks.all_to_all(
          mine.slice(0, first, sent.front() > 0 ? first + some : first).cpu().contiguous(), sent,
          arrived, received);
      ranks.on_root([&] {
        if (file) file->write(stored(name), arrived, written, rows);
      });
      written += some;
    }
  }
  return rows;
}

}  // namespace

std::string answer_name(std::size_t n) { return fmt::format("answer{}", n); }

comm::Range rows_of(int rank, int holders, Index rows) {
  return rank < holders ? comm::Range{0, rows}.piece(rank, holders) : comm::Range{rows, 0};
}

void save(const io::Path& path, const Kept& kept, const comm::Communicator& ranks) {
  if (path.empty()) return;
  std::optional<io::ArchiveStream> file;
  ranks.on_root([&] { file.emplace(path); });
  io::Archive shared = kept.shared;
  for (const auto& [name, mine] : kept.divided) {
    const auto rows = static_cast<double>(stream(file, name, mine, ranks));
    shared.arrays["rows/" + name] = compute::to_tensor(std::span(&rows, 1));
  }
  ranks.on_root([&] {
    if (file) file->finish(shared);
  });
}

Kept load(const io::Path& path, const std::map<std::string, std::string>& texts, int keepers,
          const comm::Communicator& ranks) {
  Kept kept;
  bool is_usable = false;
  ranks.together([&] {
    try {
      kept.shared = io::read_archive(path, divided_group);
      if (!std::ranges::includes(kept.shared.texts, texts)) return;
      for (const auto& [name, count] : kept.shared.group("rows")) {
        const auto rows = count.item<int>();
        kept.divided[name] =
            load_rows(path, name, rows_of(ranks.rank(), name == "state" ? rows : keepers, rows));
      }
      is_usable = true;
    } catch (const io::UnreadableFile&) {  // NOLINT(bugprone-empty-catch): it is solved again
    }
  });
  return ranks.any(!is_usable) ? Kept() : kept;
}

Tensor load_rows(const io::Path& path, const std::string& name, comm::Range rows) {
  return io::read_rows(path, stored(name), rows.first, rows.count);
}

}  // namespace tppinn::reference
