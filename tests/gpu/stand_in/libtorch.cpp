// LibTorch's operations on the stand-in. It takes the dispatch key for CUDA, which is free unless
// torch_cuda is loaded, and runs each operation's CPU kernel on the tensors' backing.
#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

#include <cstring>
#include <set>
#include <span>

#include "gpu/stand_in/stand_in.hpp"

namespace tppinn::stand_in {
namespace {

using at::Tensor;

constexpr c10::DispatchKeySet gpu_keys(c10::DispatchKey::CUDA);

/// A host tensor that views the same bytes.
Tensor on_host(const Tensor& tensor) {
  if (!tensor.defined() || !tensor.is_cuda()) return tensor;
  if (tensor.numel() == 0) return at::empty(tensor.sizes(), tensor.scalar_type());
  return at::from_blob(backing(tensor.data_ptr()), tensor.sizes(), tensor.strides(),
                       tensor.scalar_type());
}

Tensor empty(at::IntArrayRef shape, std::optional<at::ScalarType> type,
             std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
             std::optional<bool> /*pinned*/, std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(shape, &allocator(), gpu_keys, c10::dtype_or_default(type),
                                   format);
}

Tensor empty_strided(at::IntArrayRef shape, at::IntArrayRef strides,
                     std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                     std::optional<at::Device> /*device*/, std::optional<bool> /*pinned*/) {
  return at::detail::empty_strided_generic(shape, strides, &allocator(), gpu_keys,
                                           c10::dtype_or_default(type));
}

/// A tensor that outgrows its memory loses its values, on which nothing should count.
const Tensor& resize(const Tensor& tensor, at::IntArrayRef shape,
                     std::optional<at::MemoryFormat> /*format*/) {
  if (tensor.sizes() != shape) {
    const std::size_t bytes =
        (tensor.storage_offset() + c10::multiply_integers(shape)) * tensor.element_size();
    if (const at::Storage& storage = tensor.storage(); bytes > storage.nbytes()) {
      TORCH_CHECK(storage.resizable(), "a view of memory on the GPU was resized");
      storage.set_data_ptr_noswap(allocator().allocate(bytes));
      storage.set_nbytes(bytes);
    }
    tensor.unsafeGetTensorImpl()->set_sizes_contiguous(shape);
  }
  return tensor;  // NOLINT(bugprone-return-const-ref-from-parameter): LibTorch's signature
}

/// Downloads that nothing has waited for: where each goes, and its values.
std::vector<std::pair<Tensor, Tensor>>& in_flight() {
  static std::vector<std::pair<Tensor, Tensor>> downloads;
  return downloads;
}

Tensor& copy(Tensor& to, const Tensor& from, bool non_blocking) {
  if (to.numel() == 0) return to;
  if (non_blocking || to.is_cuda() == from.is_cuda()) {
    ++counts().launches["copy"];
  } else {
    wait(to.is_cuda() ? "upload" : "download");
  }
  on_host(to).copy_(on_host(from));
  if (non_blocking && to.is_cpu() && to.is_floating_point()) {
    in_flight().emplace_back(to, to.clone());
    to.fill_(std::nan(""));
  }
  return to;
}

/// One call of an operation, whose arguments give way to its results on the stack.
class Call {
 public:
  Call(const c10::OperatorHandle& operation, torch::jit::Stack& stack)
      : name_(operation.schema().name().substr(std::strlen("aten::"))) {
    const auto& parameters = operation.schema().arguments();
    auto argument = stack.end() - std::ssize(parameters);
    for (const c10::Argument& parameter : parameters) lower(*argument++, parameter.alias_info());
    count();
    operation.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
    for (const auto& [gpu, host] : outputs_) {
      if (gpu.sizes() != host.sizes()) on_host(resize(gpu, host.sizes(), {})).copy_(host);
    }
    for (c10::IValue& result : std::span(stack).last(operation.schema().returns().size())) {
      if (result.isTensor()) result = raise(result.toTensor());
    }
  }

 private:
  /// Only a single number may come from the host, and only to be read.
  Tensor lower(const Tensor& tensor, bool is_output = false) {
    if (!tensor.defined()) return tensor;
    TORCH_CHECK(tensor.is_cuda() || (tensor.dim() == 0 && !is_output), name_,
                " mixes tensors on the GPU and on the host");
    has_work_ |= tensor.numel() > 0;
    Tensor host = on_host(tensor);
    if (is_output) outputs_.emplace_back(tensor, host);
    return host;
  }

  void lower(c10::IValue& argument, const c10::AliasInfo* alias) {
    TORCH_CHECK(alias == nullptr || alias->isWrite(), "the stand-in lacks the view ", name_);
    if (argument.isTensor()) {
      argument = lower(argument.toTensor(), alias != nullptr);
    } else if (argument.isTensorList() || argument.isOptionalTensorList()) {
      const c10::List<c10::IValue> list = argument.toList().copy();
      for (std::size_t n = 0; n < list.size(); ++n) {
        if (list.get(n).isTensor()) list.set(n, lower(list.get(n).toTensor()));
      }
      argument = list;
    }
  }

  [[nodiscard]] Tensor raise(const Tensor& result) const {
    for (const auto& [gpu, host] : outputs_) {
      if (host.is_same(result)) return gpu;
    }
    Tensor gpu = empty_strided(result.sizes(), result.strides(), result.scalar_type(), {}, {}, {});
    on_host(gpu).copy_(result);
    return gpu;
  }

  void count() const {
    // With CUDA, these read a value, a size or a status back.
    static const std::set<std::string> blocking{"_local_scalar_dense", "cholesky_inverse", "equal",
                                                "masked_select", "nonzero"};
    if (!has_work_) return;
    if (blocking.contains(name_)) {
      wait(name_);
    } else {
      ++counts().launches[name_];
    }
  }

  std::string name_;
  bool has_work_ = false;
  std::vector<std::pair<Tensor, Tensor>> outputs_;  // on the GPU, and on the host
};

void run_on_host(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
  const Call call(operation, *stack);
}

torch::CppFunction fallback() { return torch::CppFunction::makeFromBoxedFunction<&run_on_host>(); }

TORCH_LIBRARY_IMPL(_, CUDA, library) { library.fallback(fallback()); }

TORCH_LIBRARY_IMPL(aten, CUDA, library) {
  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("resize_", resize);
  library.impl("copy_", copy);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("unfold", at::native::unfold);
  library.impl("view", at::native::view);
  library.impl("view_as_real", at::native::view_as_real);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  // Left alone, these would be taken apart in ways that they are not with CUDA.
  for (const char* name :
       {"_index_put_impl_", "cat", "index.Tensor", "linalg_cholesky_ex", "linalg_solve_triangular"})
    library.impl(name, fallback());
}

struct DeviceGuard : c10::impl::NoOpDeviceGuardImpl<at::kCUDA> {
  [[nodiscard]] at::Device getDevice() const override { return current_gpu(); }
  [[nodiscard]] at::Device exchangeDevice(at::Device /*next*/) const override {
    return current_gpu();
  }
};
C10_REGISTER_GUARD_IMPL(CUDA, DeviceGuard);

}  // namespace

void wait(const std::string& reason) {
  ++counts().waits[reason];
  for (const auto& [target, values] : std::exchange(in_flight(), {})) target.copy_(values);
}

}  // namespace tppinn::stand_in

namespace at {

/// LibTorch looks for a class of this name before it makes a tensor on a GPU.
struct CUDAHooks : CUDAHooksInterface {
  explicit CUDAHooks(CUDAHooksArgs /*none*/) {}
  void init() const override {}
  [[nodiscard]] bool hasCUDA() const override { return true; }
  [[nodiscard]] Allocator* getPinnedMemoryAllocator() const override {
    return c10::GetCPUAllocator();
  }
};
REGISTER_CUDA_HOOKS(CUDAHooks)

}  // namespace at
