// A GPU's addresses lie in a range that may be neither read nor written. Their bytes lie at the
// same offsets in a second range.
#include <sys/mman.h>

#include <bit>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "gpu/stand_in/stand_in.hpp"

namespace tppinn::stand_in {
namespace {

// Of addresses. Only pages that have been written take memory.
constexpr std::size_t extent = std::size_t{1} << 36;
constexpr std::size_t smallest_block = 512;  // as in LibTorch's allocator for CUDA

std::byte* reserve(int protection) {
  void* range =
      mmap(nullptr, extent, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (range == MAP_FAILED) throw std::bad_alloc();
  return static_cast<std::byte*>(range);
}

/// Blocks are powers of two, and one that is freed is kept for the next request of its size.
class Heap : public c10::Allocator {
 public:
  /// Never destroyed, since tensors may outlive any static.
  static Heap& get() {
    static Heap& heap = *new Heap;
    return heap;
  }

  c10::DataPtr allocate(std::size_t bytes) override {
    if (bytes == 0) return {nullptr, current_gpu()};
    void* block = take(std::bit_ceil(std::max(bytes, smallest_block)));
    std::memset(translate(block), 0xff, bytes);  // NaN in both precisions, and -1 as an index
    return {block, block, release, current_gpu()};
  }

  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    std::memcpy(translate(to), translate(from), bytes);
  }

  [[nodiscard]] void* translate(const void* address) const {
    const auto offset =
        std::bit_cast<std::size_t>(address) - std::bit_cast<std::size_t>(addresses_);
    if (offset > used_) throw std::logic_error("the GPU was given an address of the host's");
    return bytes_ + offset;
  }

 private:
  static void release(void* block) { get().freed_[get().sizes_.at(block)].push_back(block); }

  void* take(std::size_t size) {
    if (std::vector<void*>& freed = freed_[size]; !freed.empty()) {
      void* block = freed.back();
      freed.pop_back();
      return block;
    }
    if (size > extent - used_) throw std::bad_alloc();
    void* block = addresses_ + std::exchange(used_, used_ + size);
    sizes_[block] = size;
    return block;
  }

  std::byte* addresses_ = reserve(PROT_NONE);
  std::byte* bytes_ = reserve(PROT_READ | PROT_WRITE);
  std::size_t used_ = 0;
  std::map<void*, std::size_t> sizes_;
  std::map<std::size_t, std::vector<void*>> freed_;
};

}  // namespace

c10::Device& current_gpu() {
  static c10::Device gpu(c10::kCUDA, 0);
  return gpu;
}

c10::Allocator& allocator() { return Heap::get(); }

void* backing_bytes(const void* address) {
  return address == nullptr ? nullptr : Heap::get().translate(address);
}

}  // namespace tppinn::stand_in
