#include "tppinn/optimize/damped_system.hpp"

#include <ATen/ops/neg.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

#include "tppinn/optimize/cholesky.hpp"

namespace tppinn::optimize {
namespace {

using comm::Range;
using Matrix = compute::Matrix<double>;

// A factor with shorter rows than this is quicker to make on every rank than to share.
constexpr Index shortest_shared_rows = 512;

class WholeSystem : public DampedSystem {
 public:
  WholeSystem(const comm::Placement& placement, Index order)
      : ranks_(placement.ranks), factor_(ranks_, placement.device, std::vector<Index>(order)) {}

  void factor(const loss::Gram& gram, const Tensor& damping) override {
    factor_.factor(gram.whole, damping);
  }

  // The root's solution, in case the ranks' processors round differently.
  [[nodiscard]] Tensor solve(const Tensor& right_side) const override {
    Tensor solution = factor_.solve(right_side);
    ranks_.broadcast(solution);
    return solution;
  }

 private:
  comm::Communicator ranks_;
  Cholesky factor_;
};

/// Static condensation. A patch's *front* is the matrix over its own parameters, then its
/// interfaces' z, then the unknowns. Its rank eliminates the parameters, and what that leaves on
/// the rest is added up to a banded system that all patches share.
class SchurComplementSolver : public DampedSystem {
 public:
  SchurComplementSolver(const comm::Placement& placement, const loss::PatchedGram& gram)
      : ranks_(placement.ranks),
        device_(placement.device),
        patches_(std::ssize(gram.interfaces)),
        mine_(gram.mine),
        own_(gram.interface_rows.size(1)),
        interface_rows_(gram.interface_rows.size(2)),
        block_(device_.block_solver().block_size(own_)),
        split_(compute::round_up(own_, block_)) {
    for (const auto& interfaces : gram.interfaces)
      unknowns_.first = std::max(unknowns_.first, interfaces.back().end());
    unknowns_.count = gram.products.size(1) - own_;
    const Index side = split_ + compute::round_up(interface_rows_ + unknowns_.count, block_);
    fronts_ =
        device_.scratch(mine_.count * side, side, at::kDouble).unflatten(0, {mine_.count, side});
    lay_out(gram, side - split_);
  }

  void factor(const loss::Gram& gram, const Tensor& damping) override {
    if (!gram.patched) throw std::logic_error("the Gram matrix is not the one laid out for");
    const loss::PatchedGram& parts = *gram.patched;
    device_.on_each_worker([&](int worker) {
      for (Index n = worker; n < mine_.count; n += device_.workers()) {
        load(fronts_[n], parts.products[n], parts.interface_rows[n],
             damping.narrow(0, (mine_.first + n) * own_, own_));
        eliminate(compute::view<double>(fronts_[n]));
      }
    });

    shared_->clear();
    for (Index n = 0; n < mine_.count; ++n) {
      const Tensor front = fronts_[n];
      for (const Piece& row : pieces_[n]) {
        for (const Piece& column : std::span(pieces_[n].data(), &row + 1)) {
          shared_->subtract(row.shared.first, column.shared.first,
                            front.narrow(0, row.in_front, row.shared.count)
                                .narrow(1, column.in_front, column.shared.count));
        }
      }
    }
    ranks_.sum(shared_->storage());
    if (unknowns_.count > 0) {
      shared_->subtract(unknowns_.first, unknowns_.first,
                        damping.slice(0, patches_ * own_).neg().diag());
    }
    shared_->factor();
  }

  [[nodiscard]] Tensor solve(const Tensor& right_side) const override {
    const Tensor solution = at::zeros(right_side.sizes(), right_side.options());
    const auto my_part = [&](const Tensor& all) {
      return all.narrow(0, mine_.first * own_, mine_.count * own_).view({mine_.count, own_});
    };
    const auto unknowns = [&](const Tensor& all) { return all.slice(0, patches_ * own_); };
    const Tensor x = at::zeros({mine_.count, split_}, device_.options());
    x.narrow(1, 0, own_).copy_(my_part(right_side));
    substitute(x, true);

    // One more place takes what the fronts' padding gives.
    const Tensor coupling = fronts_.slice(1, split_).slice(2, 0, split_);
    const Tensor shared = at::zeros({unknowns_.end() + 1}, device_.options());
    shared.index_put_({places_}, coupling.bmm(x.unsqueeze(2)).squeeze(2).neg_(), true);
    ranks_.sum(shared);
    shared.narrow(0, unknowns_.first, unknowns_.count).add_(unknowns(right_side));
    shared.slice(0, 0, -1).copy_(shared_->solve(shared.slice(0, 0, -1)));

    x.sub_(shared.index({places_}).unsqueeze(1).bmm(coupling).squeeze(1));
    substitute(x, false);
    my_part(solution).copy_(x.narrow(1, 0, own_));
    if (ranks_.is_root())
      unknowns(solution).copy_(shared.narrow(0, unknowns_.first, unknowns_.count));
    ranks_.sum(solution);
    return solution;
  }

 private:
  /// Rows of a front that are neighbours in the shared system too.
  struct Piece {
    Index in_front;
    Range shared;
  };

  void lay_out(const loss::PatchedGram& gram, Index shared_rows) {
    std::vector<Index> starts(unknowns_.end());
    std::iota(starts.begin(), starts.begin() + unknowns_.first, 0);
    for (const auto& interfaces : gram.interfaces) {
      for (const Range& rows : interfaces) {
        for (Index& start : std::span(starts).subspan(rows.first, rows.count)) {
          start = std::min(start, interfaces.front().first);
        }
      }
    }
    const Index order = std::ssize(starts);
    const bool is_large = (order / 2) - (c10::sum_integers(starts) / order) >= shortest_shared_rows;
    shared_ =
        std::make_unique<Cholesky>(is_large ? ranks_ : comm::Communicator::self(), device_, starts);

    std::vector<Index> places(mine_.count * shared_rows, order);
    for (Index n = 0; n < mine_.count; ++n) {
      auto& pieces = pieces_.emplace_back();
      Index next = split_;
      for (const Range& rows : gram.interfaces[mine_.first + n]) {
        pieces.push_back({std::exchange(next, next + rows.count), rows});
      }
      if (unknowns_.count > 0) pieces.push_back({split_ + interface_rows_, unknowns_});
      for (const Piece& piece : pieces) {
        const auto first = places.begin() + (n * shared_rows) + piece.in_front - split_;
        std::iota(first, first + piece.shared.count, piece.shared.first);
      }
    }
    places_ = at::tensor(places, device_.options(at::kLong)).view({mine_.count, shared_rows});
  }

  /// The front holds the matrix negated, as `compute::BlockSolver` wants it.
  void load(const Tensor& front, const Tensor& products, const Tensor& interface_rows,
            const Tensor& damping) const {
    const auto put = [&](Index row, Index column, const Tensor& piece) {
      Tensor target = front.narrow(0, row, piece.size(0)).narrow(1, column, piece.size(1));
      at::neg_out(target, piece);
    };
    front.slice(0, own_).zero_();
    front.slice(0, 0, own_).slice(1, own_, split_).zero_();
    front.diagonal().slice(0, own_, split_ + interface_rows_).fill_(-1);
    put(0, 0, products.slice(0, 0, own_).slice(1, 0, own_));
    front.diagonal().slice(0, 0, own_).sub_(damping);
    front.narrow(0, split_, interface_rows_).slice(1, 0, own_).copy_(interface_rows.t());
    if (unknowns_.count == 0) return;
    const Index last = split_ + interface_rows_;
    put(last, 0, products.slice(0, own_).slice(1, 0, own_));
    put(last, last, products.slice(0, own_).slice(1, own_));
  }

  void eliminate(Matrix front) const {
    const auto& backend = device_.backend<double>();
    const auto& solver = device_.block_solver();
    for (Index first = 0; first < split_; first += block_) {
      const Matrix rows = front.slice_rows(first, front.rows - first);
      const Matrix column = rows.slice_columns(first, block_);
      const Matrix done = rows.slice_columns(0, first);
      if (first > 0) backend.add_products(done, done.slice_rows(0, block_), column);
      solver.factor(column.slice_rows(0, block_));
      for (Index row = block_; row < column.rows; row += block_) {
        solver.divide(column.slice_rows(row, block_), column.slice_rows(0, block_));
      }
    }
    const Matrix rest = front.slice_rows(split_, front.rows - split_);
    backend.add_gram(rest.slice_columns(0, split_), rest.slice_columns(split_, rest.rows), 0, 1);
  }

  /// Solves with each patch's factor, or with its transpose, in place.
  void substitute(const Tensor& x, bool is_forward) const {
    const auto& solver = device_.block_solver();
    device_.on_each_worker([&](int worker) {
      for (Index n = worker; n < mine_.count; n += device_.workers()) {
        const Matrix front = compute::view<double>(fronts_[n]);
        double* own = compute::view<double>(x).row(n);
        for (Index step = 0; step < split_; step += block_) {
          const Index first = is_forward ? step : split_ - block_ - step;
          const Matrix rows = front.slice_rows(first, block_).slice_columns(0, first + block_);
          is_forward ? solver.substitute_forward(rows, own) : solver.substitute_backward(rows, own);
        }
      }
    });
  }

  comm::Communicator ranks_;
  compute::Device device_;
  Index patches_;
  Range mine_;
  Index own_;             // a network's parameters
  Index interface_rows_;  // that a front has room for
  Index block_;
  Index split_;       // where a front's shared rows start
  Range unknowns_{};  // in the shared system, after all interfaces
  Tensor fronts_;
  std::vector<std::vector<Piece>> pieces_;
  Tensor places_;  // [mine, a front's shared rows]: where each lies in the shared system
  std::unique_ptr<Cholesky> shared_;
};

/// Whether `added` damping has shrunk a solution x. To first order, b'x would be larger by x'Dx
/// without it.
bool is_shrunk(const Tensor& solution, const Tensor& right_side, const Tensor& added) {
  constexpr double most_share = 0.2;
  const double share = solution.square().dot(added).div(solution.dot(right_side)).item<double>();
  return share > most_share;
}

}  // namespace

std::unique_ptr<DampedSystem> DampedSystem::create(const comm::Placement& placement,
                                                   const loss::Gram& gram) {
  if (gram.patched) return std::make_unique<SchurComplementSolver>(placement, *gram.patched);
  return std::make_unique<WholeSystem>(placement, gram.whole.size(0));
}

std::vector<Tensor> solve_gently(const comm::Placement& placement, const loss::Gram& gram,
                                 const Tensor& damping, const std::vector<Tensor>& right_sides) {
  constexpr int most_trials = 12;
  const auto system = DampedSystem::create(placement, gram);
  const auto can_factor = [&](int trial) {
    system->factor(gram, damping.mul(std::pow(10, trial)));
    return system->solve(right_sides.front()).isfinite().all().item<bool>();
  };
  int trial = 0;
  while (!can_factor(trial) && trial + 1 < most_trials) ++trial;

  const Tensor added = damping.mul(std::pow(10, trial) - 1);
  std::vector<Tensor> solutions;
  for (const Tensor& right_side : right_sides) {
    const Tensor& solution = solutions.emplace_back(system->solve(right_side));
    if (trial > 0 && placement.ranks.any(is_shrunk(solution, right_side, added)))
      solution.fill_(std::nan(""));
  }
  return solutions;
}

}  // namespace tppinn::optimize
