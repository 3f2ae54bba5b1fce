// The answers of a finished solve, which are divided among the ranks by their times.
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <fmt/format.h>

#include "reference/spectral/vault.hpp"

namespace tppinn::reference {

Tensor SpectralSolution::frames(std::size_t answer, comm::Range times) const {
  if (times.end() <= answers[answer].size(1))
    return answers[answer].narrow(1, times.first, times.count);
  return load_rows(file, answer_name(answer), times).transpose(0, 1);
}

Tensor SpectralSolution::whole(std::size_t answer, const comm::Communicator& group) const {
  const Tensor& mine = answers[answer];
  std::vector<Tensor> parts;
  for (int keeper = 0; keeper < keepers; ++keeper) {
    std::vector<Index> shape = mine.sizes().vec();
    shape[1] = std::llround(group.agree(static_cast<double>(shape[1]), keeper));
    parts.push_back(group.rank() == keeper ? mine.contiguous() : at::empty(shape, at::kDouble));
    group.broadcast(parts.back(), keeper);
  }
  return at::cat(parts, 1);
}

std::string SpectralSolution::description() const {
  return fmt::format("{} points, {} steps, {} rank{}, error {:.1e}", resolution.points,
                     resolution.steps, ranks, ranks == 1 ? "" : "s", error);
}

}  // namespace tppinn::reference
