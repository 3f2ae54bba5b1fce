// Highway includes this file once for each instruction set.
#include "compute/cpu/simd_backend.hpp"

#include <algorithm>

#include "expr/vector_math.hpp"
#include "tppinn/compute/random.hpp"

// Three x86 levels are enough, and a pack needs vectors whose size is known when compiling.
#define HWY_DISABLED_TARGETS                                                                       \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE | \
   HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/cpu/simd_backend.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tppinn::compute::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

#include "compute/cpu/pack.inl"
#include "compute/cpu/products.inl"
#include "compute/formulas/all.inl"
// After the two above, which it uses.
#include "compute/cpu/block_solver.inl"

template <class T>
struct Runner {
  template <class Work>
  [[gnu::flatten]] HWY_NOINLINE void operator()(const Work work) const {
    for (Index row = 0; row < work.extent.rows; ++row) {
      Index lane = 0;
      for (; lane + WidePack<T>::size <= work.extent.lanes; lane += WidePack<T>::size) {
        run<WidePack, T>(work, row, lane);
      }
      for (; lane < work.extent.lanes; lane += Pack<T>::size) run<Pack, T>(work, row, lane);
    }
  }
};

template <class T>
class SimdBackend : public Backend<T> {
 public:
  void launch(const Kernel<T>& kernel) const override { std::visit(Runner<T>{}, kernel); }

  void multiply(Transpose transpose, Matrix<T> a, Matrix<T> b, Matrix<T> c) const override {
    HWY_NAMESPACE::multiply(transpose, a, b, c);
  }
  void add_products(Matrix<T> a, Matrix<T> b, Matrix<double> c) const override {
    HWY_NAMESPACE::add_products(a, b, c);
  }
  void add_gram(Matrix<T> a, Matrix<double> c, int part, int parts) const override {
    HWY_NAMESPACE::add_gram(a, c, part, parts);
  }
};

template <class T>
std::shared_ptr<const Backend<T>> make_backend() {
  return std::make_shared<SimdBackend<T>>();
}

std::shared_ptr<const BlockSolver> make_block_solver() {
  return std::make_shared<SimdBlockSolver>();
}

const char* target_name() {
  return HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET);
}

}  // namespace
}  // namespace tppinn::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tppinn::compute {

template <class T>
std::shared_ptr<const Backend<T>> simd_backend() {
  HWY_EXPORT_T(Table, make_backend<T>);
  return HWY_DYNAMIC_DISPATCH_T(Table)();
}

template std::shared_ptr<const Backend<float>> simd_backend();
template std::shared_ptr<const Backend<double>> simd_backend();

HWY_EXPORT(make_block_solver);
std::shared_ptr<const BlockSolver> simd_block_solver() {
  return HWY_DYNAMIC_DISPATCH(make_block_solver)();
}

HWY_EXPORT(target_name);
const char* simd_name() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace tppinn::compute
#endif
