#include "chebyshev/interfaces.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/index_select.h>
#include <ATen/ops/mul.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <numeric>

#include "tppinn/network/polynomials.hpp"

namespace tppinn::chebyshev {
namespace {

/// What makes a trace of order one, and the same on every rank.
double unit_of(const Mesh& mesh, const expr::Symbol& symbol) {
  return mesh.amplitudes[symbol.index] * mesh.mean_scale(symbol.order);
}

}  // namespace

Interfaces::Layout::Layout(const Mesh& mesh, const Continuity& continuity) {
  for (const expr::Axis axis : mesh.axes()) {
    if (mesh.partition.count(axis) == 1 && !mesh.periodic[axis]) continue;
    faces.insert(faces.end(), {{axis, false}, {axis, true}});
    symbols = std::max(symbols, std::ssize(continuity.symbols[axis]));
    terms = std::max(terms, compute::round_up(std::ssize(terms_on(mesh.terms, faces.back())), 2));
  }
}

Interfaces::Interfaces(const Mesh& mesh, const Continuity& continuity)
    : mesh_(&mesh),
      layout_(mesh, continuity),
      own_(mesh.mine.count * std::ssize(layout_.faces)),
      map_(mesh, forms(continuity), std::ssize(layout_.faces) * layout_.trace(), mesh.members({})),
      has_factors_(static_cast<bool>(continuity.factors)) {
  weigh(continuity);
  connect();
}

std::vector<Form> Interfaces::forms(const Continuity& continuity) const {
  std::vector<Form> all;
  for (Index n = 0; n < std::ssize(layout_.faces); ++n) {
    const Face face = layout_.faces[n];
    for (Index offset = n * layout_.trace(); const auto& symbol : continuity.symbols[face.axis]) {
      all.push_back({{{symbol, 1 / unit_of(*mesh_, symbol)}}, face, offset});
      offset += layout_.terms;
    }
  }
  return all;
}

void Interfaces::weigh(const Continuity& continuity) {
  const Index faces = std::ssize(layout_.faces);
  const Tensor by_face = at::zeros({mesh_->mine.count, faces, layout_.symbols}, at::kDouble);
  const Tensor by_term = at::zeros({faces, layout_.terms}, at::kDouble);
  const Tensor by_side = by_face.add(1);
  auto factors = by_side.accessor<double, 3>();
  auto face_weights = by_face.accessor<double, 3>();
  auto term_weights = by_term.accessor<double, 2>();
  for (Index n = 0; n < faces; ++n) {
    const Face face = layout_.faces[n];
    for (Index k = 0; const expr::MultiIndex& term : terms_on(mesh_->terms, face))
      term_weights[n][k++] = network::mean_square_of(term);
    for (Index patch = mesh_->mine.first; patch < mesh_->mine.end(); ++patch) {
      const auto other = mesh_->neighbour(patch, face);
      if (!other) continue;
      const auto [lower, upper] =
          face.is_upper ? std::pair(patch, *other) : std::pair(*other, patch);
      for (Index k = 0; const expr::Symbol& symbol : continuity.symbols[face.axis]) {
        if (has_factors_) {
          factors[patch - mesh_->mine.first][n][k] =
              continuity.factors(symbol, lower, upper, face.axis)[face.is_upper ? 0 : 1];
        }
        face_weights[patch - mesh_->mine.first][n][k++] =
            mesh_->share(patch, face) *
            std::pow(unit_of(*mesh_, symbol) / continuity.size(symbol, lower, upper, face.axis), 2);
      }
    }
  }
  face_weights_ = BothPrecisions(by_face.unsqueeze(3).to(mesh_->device().options()));
  if (has_factors_) factors_ = BothPrecisions(by_side.unsqueeze(3).to(mesh_->device().options()));
  term_weights_ = BothPrecisions(by_term.unsqueeze(1).to(mesh_->device().options()));
}

// Traces are numbered over all ranks. Each rank sends its own in that order, so those that arrive
// are in that order too.
void Interfaces::connect() {
  const comm::Communicator& ranks = mesh_->placement.ranks;
  const Index faces = std::ssize(layout_.faces);
  const Range mine{mesh_->mine.first * faces, own_};
  std::vector<Index> opposites;
  std::vector<Index> received;
  std::vector<std::vector<Index>> sent(ranks.size());
  for (Index trace = mine.first; trace < mine.end(); ++trace) {
    const auto other = mesh_->neighbour(trace / faces, layout_.faces[trace % faces]);
    opposites.push_back(other ? (*other * faces) + ((trace % faces) ^ 1) : trace);
    if (!other || mesh_->mine.contains(*other)) continue;
    received.push_back(opposites.back());
    sent[ranks.owner(*other, mesh_->partition.count())].push_back(trace - mine.first);
  }
  std::ranges::sort(received);
  for (Index& trace : opposites) {
    trace = mine.contains(trace)
                ? trace - mine.first
                : own_ + (std::ranges::lower_bound(received, trace) - received.begin());
  }
  std::vector<Index> in_order;
  for (const std::vector<Index>& to_rank : sent) {
    traded_.push_back(std::ssize(to_rank));
    in_order.insert(in_order.end(), to_rank.begin(), to_rank.end());
  }
  opposites_ = at::tensor(opposites, mesh_->device().options(at::kLong));
  sent_ = at::tensor(in_order, opposites_.options());
}

void Interfaces::exchange() const {
  const comm::Communicator& ranks = mesh_->placement.ranks;
  if (ranks.size() == 1) return;
  const Tensor words = traces_.view(at::kDouble);
  std::vector<Index> counts = traded_;
  for (Index& count : counts) count *= words.size(1);
  ranks.all_to_all(words.index_select(0, sent_), counts, words.slice(0, own_), counts);
}

void Interfaces::add_normal_product(const Tensor& vector, const Tensor& result,
                                    const Tensor& squares) {
  if (layout_.faces.empty()) return;
  const at::ScalarType type = vector.scalar_type();
  const Index patches = mesh_->mine.count;
  if (!traces_.defined() || traces_.scalar_type() != type) {
    traces_ = at::empty({own_ + sent_.numel(), layout_.trace()}, vector.options());
    jumps_ = at::empty({own_, layout_.trace()}, vector.options());
  }
  for (BothPrecisions* weights : {&face_weights_, &term_weights_}) weights->prepare(type);
  map_.prepare(type);
  const auto on_tiles = [&](const Tensor& traces, const auto& work) {
    compute::with_precision(type, [&]<class T>(T /*zero*/) {
      const Matrix<T> rows{traces.data_ptr<T>(), patches, map_.outputs(), map_.outputs()};
      mesh_->for_each_tile(patches, 8 * map_.outputs() * sizeof(T), [&](int worker, Range tile) {
        work(worker, tile, rows.slice_rows(tile.first, tile.count));
      });
    });
  };

  on_tiles(traces_, [&]<class T>(int worker, Range tile, Matrix<T> rows) {
    map_.apply(worker, tile, compute::view<T>(vector), rows);
  });
  const Tensor own = traces_.slice(0, 0, own_);
  Tensor weighted =
      jumps_.view({patches, std::ssize(layout_.faces), layout_.symbols, layout_.terms});
  if (has_factors_) {
    factors_.prepare(type);
    own.view(weighted.sizes()).mul_(factors_.as(type));
  }
  exchange();
  own.sub_(at::index_select_out(jumps_, traces_, 0, opposites_));
  at::mul_out(weighted, own.view(weighted.sizes()), term_weights_.as(type))
      .mul_(face_weights_.as(type));
  if (squares.defined()) squares.add_(own.mul_(jumps_).view({patches, map_.outputs()}).sum(1), 0.5);
  if (has_factors_) weighted.mul_(factors_.as(type));
  on_tiles(jumps_, [&]<class T>(int worker, Range tile, Matrix<T> rows) {
    map_.add_transposed(worker, tile, rows, compute::view<T>(result));
  });
}

Tensor Interfaces::mean_block(const Tensor& patches) const {
  if (layout_.faces.empty())
    return at::zeros({mesh_->size(), mesh_->size()}, mesh_->device().options());
  Tensor by_face = face_weights_.as(at::kDouble);
  if (has_factors_) by_face = by_face.mul(factors_.as(at::kDouble).square());
  const Tensor weights =
      by_face.index_select(0, patches).mean(0).mul(term_weights_.as(at::kDouble));
  return map_.congruence(patches,
                         [&](const Tensor& map) { return map.mul_(weights.view({-1, 1})); });
}

Tensor Interfaces::weighted_traces() const {
  const Index patches = mesh_->mine.count;
  if (layout_.faces.empty() || patches == 0)
    return at::zeros({patches, map_.outputs(), mesh_->size()}, mesh_->device().options());
  const Tensor roots =
      face_weights_.as(at::kDouble).mul(term_weights_.as(at::kDouble)).mul_(2).sqrt_();
  if (has_factors_) roots.mul_(factors_.as(at::kDouble));
  return map_.combine({0, patches}, map_.by_order()).mul_(roots.view({patches, -1, 1}));
}

}  // namespace tppinn::chebyshev
