#include "chebyshev/series_map.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/eye.h>

#include <algorithm>
#include <numeric>

namespace tppinn::chebyshev {
namespace {

using compute::granule;
using compute::SparseEntry;

struct Entry {
  int row;
  SparseEntry rest;
};

/// In compressed rows: the entries, and where each row's start.
std::pair<Tensor, Tensor> compress(const compute::Device& device, const std::vector<Entry>& entries,
                                   Index rows) {
  std::vector<std::int32_t> starts(rows + 2);
  for (const Entry& entry : entries) ++starts[entry.row + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<SparseEntry> sorted(entries.size());
  for (const Entry& entry : entries) sorted[starts[entry.row + 1]++] = entry.rest;
  return {device.upload(sorted), device.upload(starts)};
}

/// How much larger each derivative is in each member than in a patch of mean size.
Tensor factors_of(const Mesh& mesh, const std::vector<expr::MultiIndex>& orders,
                  const std::vector<Index>& members) {
  std::vector rows(orders.size(), std::vector<double>(members.size() + granule, 1));
  for (const expr::Axis axis : mesh.axes()) {
    const auto count = static_cast<double>(mesh.partition.count(axis));
    for (std::size_t n = 0; n < members.size(); ++n) {
      const double width = count * mesh.partition.share(mesh.mine.first + members[n], axis);
      for (std::size_t k = 0; k < orders.size(); ++k) {
        for (int times = 0; times < orders[k][axis]; ++times) rows[k][n] /= width;
      }
    }
  }
  return compute::to_tensor(rows).to(mesh.device().options());
}

}  // namespace

SeriesMap::SeriesMap(const Mesh& mesh, const std::vector<Form>& forms, Index outputs,
                     const std::vector<Index>& members)
    : mesh_(&mesh), outputs_(outputs), members_(mesh.device().upload(members)) {
  std::vector<expr::MultiIndex> orders(1);
  std::vector<Entry> entries;
  for (const Form& form : forms) {
    for (const auto& [symbol, coefficient] : form.summands) {
      if (std::ranges::count(orders, symbol.order) == 0) orders.push_back(symbol.order);
      const auto factor =
          static_cast<int>(std::ranges::find(orders, symbol.order) - orders.begin());
      const double scale =
          coefficient * mesh.amplitudes[symbol.index] * mesh.mean_scale(symbol.order);
      const int first = symbol.index * static_cast<int>(mesh.terms.size());
      for (const auto& [to, from, value] : differentiation(mesh.terms, symbol.order, form.face))
        entries.push_back(
            {static_cast<int>(form.offset) + to, {first + from, factor, scale * value}});
    }
  }
  factors_ = BothPrecisions(factors_of(mesh, orders, members));
  std::tie(forward_.entries, forward_.starts) = compress(mesh.device(), entries, outputs);
  for (Entry& entry : entries) std::swap(entry.row, entry.rest.column);
  std::tie(backward_.entries, backward_.starts) = compress(mesh.device(), entries, mesh.size());
}

template <class T>
void SeriesMap::multiply(const Sparse& matrix, Matrix<T> factors, Matrix<T> input,
                         Matrix<T> output) const {
  mesh_->device().backend<T>().launch(
      compute::SparseProduct<T>{.extent = {output.rows, output.columns},
                                .entries = compute::items<SparseEntry>(matrix.entries),
                                .starts = compute::items<std::int32_t>(matrix.starts),
                                .factors = factors,
                                .input = input,
                                .output = output});
}

template <class T>
void SeriesMap::transpose(typename compute::Transposition<T>::Way way, Matrix<T> lanes,
                          Matrix<T> rows, const Index* members, Index valid) const {
  mesh_->device().backend<T>().launch(
      compute::Transposition<T>{.extent = {lanes.rows, lanes.columns},
                                .way = way,
                                .lanes = lanes,
                                .rows = rows,
                                .members = members,
                                .valid = valid});
}

template <class T>
Matrix<T> SeriesMap::apply(int worker, Range tile, Matrix<T> coefficients) const {
  const Index lanes = compute::round_up(tile.count, granule);
  const Matrix<T> input = mesh_->scratch<T>(worker, Mesh::Lanes, mesh_->size(), lanes);
  const Matrix<T> output = mesh_->scratch<T>(worker, Mesh::Forms, outputs_, lanes);
  transpose(compute::Transposition<T>::Gather, input, coefficients,
            compute::items<Index>(members_) + tile.first, tile.count);
  multiply(forward_, factors_.view<T>().slice_columns(tile.first, lanes), input, output);
  return output;
}

template <class T>
void SeriesMap::apply(int worker, Range tile, Matrix<T> coefficients, Matrix<T> forms) const {
  transpose(compute::Transposition<T>::Store, apply(worker, tile, coefficients), forms, nullptr,
            tile.count);
}

template <class T>
void SeriesMap::add_transposed(int worker, Range tile, Matrix<T> forms, Matrix<T> result) const {
  const Index lanes = compute::round_up(tile.count, granule);
  const Matrix<T> input = mesh_->scratch<T>(worker, Mesh::Forms, outputs_, lanes);
  const Matrix<T> output = mesh_->scratch<T>(worker, Mesh::Lanes, mesh_->size(), lanes);
  transpose(compute::Transposition<T>::Gather, input, forms, nullptr, tile.count);
  multiply(backward_, factors_.view<T>().slice_columns(tile.first, lanes), input, output);
  transpose(compute::Transposition<T>::Add, output, result,
            compute::items<Index>(members_) + tile.first, tile.count);
}

// The lanes are the columns of the identity.
Tensor SeriesMap::congruence(const Tensor& chosen,
                             const std::function<Tensor(const Tensor&)>& middle) const {
  const Index lanes = mesh_->width();
  const Tensor factors =
      factors_.as(at::kDouble).index_select(1, chosen).mean(1, true).repeat({1, lanes});
  const Tensor square = at::eye(mesh_->size(), lanes, factors.options());
  const Tensor forms = at::empty({outputs_, lanes}, factors.options());
  const auto view = compute::view<double>;
  multiply(forward_, view(factors), view(square), view(forms));
  multiply(backward_, view(factors), view(middle(forms).contiguous()), view(square));
  return square.narrow(1, 0, mesh_->size());
}

// The lanes are the columns of the identity, once for each order.
Tensor SeriesMap::by_order() const {
  const Tensor& all = factors_.as(at::kDouble);
  const Index orders = all.size(0);
  const Index width = mesh_->width();
  const Tensor factors =
      at::eye(orders, all.options()).unsqueeze(2).repeat({1, 1, width}).flatten(1);
  const Tensor input = at::eye(mesh_->size(), width, all.options()).repeat({1, orders});
  const Tensor forms = at::empty({outputs_, orders * width}, all.options());
  const auto view = compute::view<double>;
  multiply(forward_, view(factors), view(input), view(forms));
  return forms.unflatten(1, {orders, width})
      .narrow(2, 0, mesh_->size())
      .transpose(0, 1)
      .contiguous();
}

Tensor SeriesMap::combine(Range tile, const Tensor& parts) const {
  return factors_.as(at::kDouble)
      .narrow(1, tile.first, tile.count)
      .t()
      .mm(parts.flatten(1))
      .unflatten(1, parts.sizes().slice(1));
}

template Matrix<float> SeriesMap::apply(int, Range, Matrix<float>) const;
template Matrix<double> SeriesMap::apply(int, Range, Matrix<double>) const;
template void SeriesMap::apply(int, Range, Matrix<float>, Matrix<float>) const;
template void SeriesMap::apply(int, Range, Matrix<double>, Matrix<double>) const;
template void SeriesMap::add_transposed(int, Range, Matrix<float>, Matrix<float>) const;
template void SeriesMap::add_transposed(int, Range, Matrix<double>, Matrix<double>) const;

}  // namespace tppinn::chebyshev
