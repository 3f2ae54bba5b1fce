// The engine's own kernels on the stand-in: a loop over the threads that launch.cu would start.
#include "compute/cuda/gpu.hpp"

#include <cstdlib>

#include "compute/scalar_formulas.hpp"
#include "compute/torch_backend.hpp"
#include "gpu/stand_in/stand_in.hpp"

namespace tppinn::compute {
namespace {

using stand_in::counts;

// An H100's, so that tiles and launches are those of a real node.
constexpr Index memory = Index{80} << 30;
constexpr Index block_size = 256;
constexpr int default_gpus = 4;

template <class T>
void translate(T*& address) {
  address = stand_in::backing(address);
}
template <class T>
void translate(Matrix<T>& matrix) {
  translate(matrix.data);
}
void translate(JetRules& rules) {
  translate(rules.terms);
  translate(rules.starts);
}

/// Points each of a kernel's addresses at its backing, and gives the kernel's name. An address that
/// is left out here is a segmentation fault.
template <class T>
struct Translator {
  std::vector<expr::Instruction> program;

  template <class... Members>
  static const char* all(const char* name, Members&... members) {
    (translate(members), ...);
    return name;
  }

  auto operator()(DrawPoints& k) { return all("DrawPoints", k.points, k.cumulative); }
  auto operator()(LoadPoints& k) { return all("LoadPoints", k.points, k.stored); }
  auto operator()(RunTape<T>& k) {
    program = stand_in::with_backed_splines(stand_in::backing(k.program), k.length);
    k.program = program.data();
    return all("RunTape", k.registers, k.points, k.input, k.values, k.output);
  }
  auto operator()(PlaneWaves<T>& k) { return all("PlaneWaves", k.waves, k.points, k.output); }
  auto operator()(Activate<T>& k) { return all("Activate", k.rules, k.input, k.value, k.slope); }
  auto operator()(Polynomials<T>& k) {
    return all("Polynomials", k.rules, k.recurrences, k.input, k.value);
  }
  auto operator()(PullBack<T>& k) { return all("PullBack", k.rules, k.adjoint, k.value, k.slope); }
  auto operator()(CombineSeeds<T>& k) {
    return all("CombineSeeds", k.adjoint, k.seeds, k.residuals);
  }
  auto operator()(JacobianRows<T>& k) {
    return all("JacobianRows", k.jacobian, k.adjoint, k.input);
  }
  auto operator()(PackTriangle& k) { return all("PackTriangle", k.square, k.packed); }
  auto operator()(Transposition<T>& k) { return all("Transposition", k.lanes, k.rows, k.members); }
  auto operator()(SparseProduct<T>& k) {
    return all("SparseProduct", k.entries, k.starts, k.factors, k.input, k.output);
  }
  auto operator()(WeighForms<T>& k) {
    return all("WeighForms", k.forms, k.residuals, k.slopes, k.patch_weights, k.point_weights);
  }
  auto operator()(SumSeries& k) {
    return all("SumSeries", k.points, k.values, k.patches, k.coefficients, k.boxes, k.runs,
               k.derivatives);
  }
};

template <class T>
class StandInBackend : public TorchBackend<T> {
 public:
  using TorchBackend<T>::TorchBackend;

  // Backwards, and with a block's spare threads: a kernel must count on neither order nor number.
  void launch(const Kernel<T>& kernel) const override {
    const auto run = [](auto work) {
      Translator<T> translator;
      const char* name = translator(work);
      const Index threads = round_up(work.extent.rows * work.extent.lanes, block_size);
      TORCH_CHECK(threads > 0, name, " was launched with no threads");
      ++counts().launches[name];
      for (Index thread = threads - 1; thread >= 0; --thread) scalar::run_thread<T>(work, thread);
    };
    std::visit(run, kernel);
  }

  void multiply(Transpose transpose, Matrix<T> a, Matrix<T> b, Matrix<T> c) const override {
    counts().flops += 2 * c.rows * c.columns * b.rows;
    TorchBackend<T>::multiply(transpose, a, b, c);
  }

  void add_products(Matrix<T> a, Matrix<T> b, Matrix<double> c) const override {
    counts().flops += 2 * c.rows * c.columns * a.columns;
    TorchBackend<T>::add_products(a, b, c);
  }

  // In float64 a GPU calls SYRK, which leaves what is above the diagonal as it was.
  void add_gram(Matrix<T> a, Matrix<double> c, int part, int parts) const override {
    if constexpr (std::is_same_v<T, double>) {
      ++counts().launches[Translator<T>::all("syrk", a, c)];
      counts().flops += c.rows * c.columns * a.columns;
      const Tensor rows = compute::wrap(a, at::kCPU);
      compute::wrap(c, at::kCPU).add_(rows.mm(rows.t()).tril_());
    } else {
      TorchBackend<T>::add_gram(a, c, part, parts);
    }
  }
};

}  // namespace

int count_gpus() {
  const char* count = std::getenv("TPPINN_STAND_IN_GPUS");
  return count != nullptr ? std::stoi(count) : default_gpus;
}

Gpu open_gpu(int index, bool /*allow_tf32*/) {
  stand_in::print_counts_at_end();
  const at::Device place(at::kCUDA, static_cast<at::DeviceIndex>(index));
  stand_in::current_gpu() = place;
  return {.name = "stand-in GPU",
          .uuid = place.str(),
          .memory = memory,
          .single_precision = std::make_shared<StandInBackend<float>>(place),
          .double_precision = std::make_shared<StandInBackend<double>>(place)};
}

void wait_for_gpu() { stand_in::wait("synchronize"); }

}  // namespace tppinn::compute
