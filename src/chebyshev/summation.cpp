#include "chebyshev/summation.hpp"

#include <ATen/ops/tensor.h>

#include <algorithm>

namespace tppinn::chebyshev {

using compute::Transpose;

Summation::Summation(const Mesh& mesh, const Terms& terms, const Quadrature& rule)
    : mesh_(&mesh), places_(rule.places.size(1)), rule_(rule) {
  const Terms first = terms_on(terms, Face{expr::T, false});
  const auto slowest_first = [](const expr::MultiIndex& a, const expr::MultiIndex& b) {
    return std::lexicographical_compare(a.rbegin(), a.rend(), b.rbegin(), b.rend());
  };
  std::vector<Index> shapes;
  Terms lines;
  for (expr::MultiIndex term : terms) {
    if (const int degree = std::exchange(term[expr::T], 0); degree == std::ssize(layers_)) {
      layers_.push_back({{std::ssize(shapes), 0}, {}, {}});
      lines.push_back(along(expr::T, degree));
    }
    ++layers_.back().terms.count;
    shapes.push_back(std::ranges::lower_bound(first, term, slowest_first) - first.begin());
  }

  const at::TensorOptions options = mesh.device().options();
  shapes_ = at::tensor(shapes, options.dtype(at::kLong));
  in_space_ = basis_at(first, rule.places).to(options);
  for (auto& [range, basis, transposed] : layers_) {
    const Tensor rows = in_space_.index_select(0, shapes_.narrow(0, range.first, range.count));
    basis = Panels(mesh.device(), rows);
    transposed = Panels(mesh.device(), rows.t());
  }
  in_time_ = BothPrecisions(basis_at(lines, rule.times.expand({expr::axis_count, -1}))
                                .t()
                                .to(options)
                                .clone(at::MemoryFormat::Contiguous));
}

void Summation::prepare(at::ScalarType type) {
  in_time_.prepare(type);
  for (Layer& layer : layers_) {
    layer.basis.prepare(type);
    layer.transposed.prepare(type);
  }
}

template <class T>
void Summation::sum(int worker, Matrix<T> series, T* values) const {
  const Index length = series.columns * places_;
  const Matrix<T> sums = mesh_->scratch<T>(worker, Mesh::Layers, std::ssize(layers_), length);
  for (Index n = 0; const auto& [terms, basis, transposed] : layers_) {
    basis.template multiply<T>(mesh_->device(), Transpose::Yes,
                               series.slice_rows(terms.first, terms.count),
                               {sums.row(n++), series.columns, places_, places_});
  }
  const Matrix<T> in_time = in_time_.view<T>();
  mesh_->device().backend<T>().multiply(Transpose::No, in_time, sums,
                                        {values, in_time.rows, length, length});
}

// Each layer overwrites the padding of the one before.
template <class T>
void Summation::sum_transposed(int worker, T* values, Matrix<T> series) const {
  const Index length = series.rows * places_;
  const Matrix<T> sums = mesh_->scratch<T>(worker, Mesh::Layers, std::ssize(layers_), length);
  const Matrix<T> in_time = in_time_.view<T>();
  mesh_->device().backend<T>().multiply(Transpose::Yes, in_time,
                                        {values, in_time.rows, length, length}, sums);
  for (Index n = 0; const auto& [terms, basis, transposed] : layers_) {
    transposed.template multiply<T>(mesh_->device(), Transpose::No,
                                    {sums.row(n++), series.rows, places_, places_},
                                    series.slice_columns(terms.first, terms.count));
  }
}

Tensor Summation::mass() const {
  const auto products = [](const Tensor& basis, const Tensor& weights, const Tensor& rows) {
    const Tensor all = basis.mul(weights.to(basis.options())).mm(basis.t());
    return all.index_select(0, rows).index_select(1, rows);
  };
  std::vector<Index> degrees;
  for (Index n = 0; const Layer& layer : layers_)
    degrees.insert(degrees.end(), layer.terms.count, n++);
  return products(in_space_, rule_.place_weights, shapes_)
      .mul_(products(in_time_.as(at::kDouble).t(), rule_.time_weights,
                     at::tensor(degrees, shapes_.options())));
}

template void Summation::sum(int, Matrix<float>, float*) const;
template void Summation::sum(int, Matrix<double>, double*) const;
template void Summation::sum_transposed(int, float*, Matrix<float>) const;
template void Summation::sum_transposed(int, double*, Matrix<double>) const;

}  // namespace tppinn::chebyshev
