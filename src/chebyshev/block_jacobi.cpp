// Block Jacobi for a slab's J'J, with one block for each class of like patches.
//
// A wave crosses about one patch in a slab, so a patch's own block is most of what there is to
// know, and conjugate gradients take about as many steps however many patches there are. With the
// block's inverse at hand, a whole class is one matrix product. Each rank makes its own classes.
#include <ATen/ops/cholesky_inverse.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/linalg_cholesky_ex.h>
#include <ATen/ops/pad.h>
#include <ATen/ops/tensor.h>

#include <map>

#include "chebyshev/preconditioners.hpp"
#include "chebyshev/shared_matrix.hpp"

namespace tppinn::chebyshev {
namespace {

// Making a block's inverse costs as much as solving this many patches does. There may always be a
// class for each way to lie against the walls.
constexpr Index patches_per_class = 16;
constexpr Index fewest_classes = 9;
constexpr double coarsening = 1.25;
// The trace of an equilibrated block's inverse, above which its float32 copy may not be positive
// definite.
constexpr double most_float_condition = 1e7;

/// Patches whose signatures round alike, as finely as so many classes allow.
std::vector<std::vector<Index>> classify(const Tensor& signatures, Index most) {
  for (double step = 1;; step *= coarsening) {
    std::map<std::vector<double>, std::vector<Index>> classes;
    for (Index patch = 0; const auto& key : compute::to_rows(signatures.div(step).round()))
      classes[key].push_back(patch++);
    if (std::ssize(classes) > most) continue;
    const auto members = std::views::values(classes);
    return {members.begin(), members.end()};
  }
}

/// And the trace of the inverse of the block with its diagonal scaled to one.
std::pair<Tensor, double> invert(const Tensor& block) {
  const Tensor scales = equilibrate(block);
  const auto [factor, info] = at::linalg_cholesky_ex(block);
  // Coefficients that are not finite leave only the diagonal to go by.
  const Tensor inverse =
      info.item<int>() == 0 ? at::cholesky_inverse(factor) : block.zero_().fill_diagonal_(1);
  const auto trace = inverse.trace().item<double>();
  return {inverse.mul_(scales.outer(scales)), trace};
}

class BlockJacobi : public Preconditioner {
 public:
  BlockJacobi(const LeastSquares& problem, bool allows_float);

  [[nodiscard]] at::ScalarType precision() const override { return precision_; }
  [[nodiscard]] bool is_direct() const override { return false; }
  [[nodiscard]] Tensor apply(const Tensor& vector) const override;

 private:
  struct Class {
    Range rows;  // among the patches in the classes' order
    Panels inverse;
  };

  const Mesh* mesh_;
  std::vector<Class> classes_;
  Tensor order_, places_;  // the patches in the classes' order, and each one's place in that
  at::ScalarType precision_ = at::kDouble;
};

BlockJacobi::BlockJacobi(const LeastSquares& problem, bool allows_float) : mesh_(&problem.mesh()) {
  const Index patches = mesh_->mine.count;
  const Index padding = mesh_->width() - mesh_->size();
  std::vector<Index> order;
  double condition = 0;
  if (patches > 0) {
    const Index most = std::max(fewest_classes, patches / patches_per_class);
    for (const std::vector<Index>& members :
         classify(problem.signatures().nan_to_num(0, 0), most)) {
      const auto [inverse, trace] = invert(problem.mean_block(members));
      classes_.push_back({{std::ssize(order), std::ssize(members)},
                          Panels(mesh_->device(), at::pad(inverse, {0, padding}))});
      order.insert(order.end(), members.begin(), members.end());
      condition = std::max(condition, trace);
    }
  }
  if (allows_float && mesh_->placement.ranks.max(condition) < most_float_condition)
    precision_ = at::kFloat;
  for (Class& group : classes_) group.inverse.prepare(precision_);
  order_ = at::tensor(order, mesh_->device().options(at::kLong));
  places_ = order_.argsort();
}

Tensor BlockJacobi::apply(const Tensor& vector) const {
  const bool is_sorted = classes_.size() <= 1;
  const Tensor sorted = is_sorted ? vector : vector.index_select(0, order_);
  const Tensor result = at::empty_like(sorted);
  compute::with_precision(precision_, [&]<class T>(T /*zero*/) {
    const auto input = compute::view<T>(sorted).slice_columns(0, mesh_->size());
    const auto output = compute::view<T>(result);
    mesh_->for_each_tile(
        input.rows, 2 * mesh_->width() * sizeof(T), [&](int /*worker*/, Range tile) {
          for (const auto& [rows, inverse] : classes_) {
            const Index first = std::max(rows.first, tile.first);
            const Index count = std::min(rows.end(), tile.end()) - first;
            if (count <= 0) continue;
            inverse.multiply(mesh_->device(), compute::Transpose::No,
                             input.slice_rows(first, count), output.slice_rows(first, count));
          }
        });
  });
  return is_sorted ? result : result.index_select(0, places_);
}

}  // namespace

std::unique_ptr<Preconditioner> make_block_jacobi(const LeastSquares& problem, bool allows_float) {
  return std::make_unique<BlockJacobi>(problem, allows_float);
}

}  // namespace tppinn::chebyshev
