#include "tppinn/comm/communicator.hpp"

#include <ATen/ops/empty_like.h>
#include <mpi.h>

#include <cstdlib>
#include <set>

#include "comm/nccl.hpp"
#include "tppinn/errors.hpp"

namespace tppinn::comm {
namespace {

// In doubles: MPI counts in ints.
constexpr Index longest_message = Index{1} << 27;

Index doubles_in(const Tensor& tensor) { return static_cast<Index>(tensor.nbytes() / 8); }

/// Calls `transfer(data, count)` on the tensor's values, on the host, a message at a time.
template <class Transfer>
void through_host(const Tensor& tensor, const Transfer& transfer) {
  const Tensor host = tensor.cpu();
  for (Index first = 0; first < doubles_in(host); first += longest_message) {
    transfer(static_cast<double*>(host.data_ptr()) + first,
             static_cast<int>(std::min(longest_message, doubles_in(host) - first)));
  }
  if (!tensor.is_cpu()) tensor.copy_(host);
}

/// The tensor's elements, of which the next `counts[r]` are rank r's; but none for one rank.
std::vector<Message> messages_in(const Tensor& tensor, const std::vector<Index>& counts,
                                 int skipped) {
  std::vector<Message> messages;
  auto* next = static_cast<double*>(tensor.data_ptr());
  for (int rank = 0; rank < std::ssize(counts); ++rank) {
    double* end = next + (counts[rank] * tensor.element_size() / 8);
    if (rank == skipped) next = end;
    for (; next < end; next += messages.back().count)
      messages.push_back({rank, next, static_cast<int>(std::min(longest_message, end - next))});
  }
  return messages;
}

void exchange(MPI_Comm ranks, std::span<const Message> sent, std::span<const Message> received) {
  std::vector<MPI_Request> requests;
  for (const auto& [rank, data, count] : received)
    MPI_Irecv(data, count, MPI_DOUBLE, rank, 0, ranks, &requests.emplace_back());
  for (const auto& [rank, data, count] : sent)
    MPI_Isend(data, count, MPI_DOUBLE, rank, 0, ranks, &requests.emplace_back());
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

}  // namespace

Runtime::Runtime() {
  // Started without a launcher, we are one rank, and Open MPI need not probe for a network.
  if (std::getenv("PMIX_RANK") == nullptr && std::getenv("PMI_RANK") == nullptr) {
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self", 0);
  }
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
}

Runtime::~Runtime() {
  // The launcher kills the rest when one rank exits with an error; let all finish printing first.
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}

void Runtime::abort(int status) {
  MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

struct Communicator::Handle {
  MPI_Comm mpi = MPI_COMM_WORLD;

  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (mpi != MPI_COMM_WORLD && mpi != MPI_COMM_SELF && mpi != MPI_COMM_NULL) MPI_Comm_free(&mpi);
  }
};

Communicator::Communicator(std::shared_ptr<Handle> handle) : handle_(std::move(handle)) {
  MPI_Comm_rank(handle_->mpi, &rank_);
  MPI_Comm_size(handle_->mpi, &size_);
}

Communicator Communicator::world() { return Communicator(std::make_shared<Handle>()); }

Communicator Communicator::self() {
  auto handle = std::make_shared<Handle>();
  handle->mpi = MPI_COMM_SELF;
  return Communicator(handle);
}

std::optional<Communicator> Communicator::first(int count) const {
  if (count == size_) return *this;
  auto handle = std::make_shared<Handle>();
  MPI_Comm_split(handle_->mpi, rank_ < count ? 0 : MPI_UNDEFINED, rank_, &handle->mpi);
  if (rank_ >= count) return std::nullopt;
  return Communicator(handle);
}

Communicator Communicator::node() const {
  auto handle = std::make_shared<Handle>();
  MPI_Comm_split_type(handle_->mpi, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &handle->mpi);
  return Communicator(handle);
}

void Communicator::connect_gpus(const compute::Device& device) {
  const auto gpus = gather(device.uuid());
  const std::set distinct(gpus.begin(), gpus.end());
  if (distinct.contains("") || distinct.size() < gpus.size()) return;
  nccl_ = Nccl::join(agree(is_root() ? Nccl::new_group() : ""), rank_, size_);
}

void Communicator::sum(const Tensor& tensor) const {
  if (nccl_ && tensor.is_cuda()) {
    nccl_->sum(tensor.data_ptr(), doubles_in(tensor));
  } else if (size_ > 1) {
    through_host(tensor, [&](double* data, int count) {
      MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_DOUBLE, MPI_SUM, handle_->mpi);
    });
  }
}

void Communicator::broadcast(const Tensor& tensor, int root) const {
  if (nccl_ && tensor.is_cuda()) {
    nccl_->broadcast(tensor.data_ptr(), doubles_in(tensor), root);
  } else if (size_ > 1) {
    through_host(tensor, [&](double* data, int count) {
      MPI_Bcast(data, count, MPI_DOUBLE, root, handle_->mpi);
    });
  }
}

void Communicator::all_to_all(const Tensor& send, const std::vector<Index>& send_counts,
                              const Tensor& receive, const std::vector<Index>& receive_counts,
                              OwnPart own) const {
  const int skipped = own == OwnPart::InPlace ? rank_ : -1;
  if (nccl_ && send.is_cuda()) {
    nccl_->exchange(messages_in(send, send_counts, skipped),
                    messages_in(receive, receive_counts, skipped));
    return;
  }
  const Tensor source = send.cpu();
  const Tensor target = receive.is_cpu() || own == OwnPart::InPlace
                            ? receive.cpu()
                            : at::empty_like(receive, at::kCPU);
  exchange(handle_->mpi, messages_in(source, send_counts, skipped),
           messages_in(target, receive_counts, skipped));
  if (!receive.is_cpu()) receive.copy_(target);
}

double Communicator::agree(double value, int root) const {
  MPI_Bcast(&value, 1, MPI_DOUBLE, root, handle_->mpi);
  return value;
}

std::string Communicator::agree(std::string text, int root) const {
  text.resize(static_cast<std::size_t>(agree(static_cast<double>(text.size()), root)));
  MPI_Bcast(text.data(), static_cast<int>(text.size()), MPI_CHAR, root, handle_->mpi);
  return text;
}

double Communicator::max(double value) const {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, handle_->mpi);
  return value;
}

std::vector<std::string> Communicator::gather(const std::string& text) const {
  const auto longest = static_cast<int>(max(static_cast<double>(text.size()))) + 1;
  std::string mine = text;
  mine.resize(longest);
  std::string all(mine.size() * size_, '\0');
  MPI_Allgather(mine.data(), longest, MPI_CHAR, all.data(), longest, MPI_CHAR, handle_->mpi);
  std::vector<std::string> texts;
  for (int rank = 0; rank < size_; ++rank) texts.emplace_back(&all[mine.size() * rank]);
  return texts;
}

void Communicator::together(const std::function<void()>& work) const {
  std::optional<std::string> message;
  bool is_bad_input = false;
  try {
    work();
  } catch (const std::exception& error) {
    message = error.what();
    is_bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
  }
  const int culprit = size_ - static_cast<int>(max(message ? size_ - rank_ : 0));
  if (culprit == size_) return;
  const std::string text = agree(message.value_or(""), culprit);
  if (agree(is_bad_input ? 1 : 0, culprit) > 0) throw InputError(text);
  throw SharedFault(text);
}

void Communicator::on_root(const std::function<void()>& work) const {
  together([&] {
    if (is_root()) work();
  });
}

}  // namespace tppinn::comm
