#include "tppinn/comm/communicator.hpp"

#include <mpi.h>

#include <cstdlib>
#include <numeric>
#include <set>

#include "comm/nccl.hpp"
#include "tppinn/errors.hpp"

namespace tppinn::comm {
namespace {

Index doubles_in(const Tensor& tensor) { return static_cast<Index>(tensor.nbytes() / 8); }

/// Calls `transfer(data, count)` on the tensor's values, on the host, in counts that fit an int.
template <class Transfer>
void through_host(const Tensor& tensor, const Transfer& transfer) {
  constexpr Index most = Index{1} << 27;
  const Tensor host = tensor.cpu();
  for (Index first = 0; first < doubles_in(host); first += most) {
    transfer(static_cast<double*>(host.data_ptr()) + first,
             static_cast<int>(std::min(most, doubles_in(host) - first)));
  }
  if (!tensor.is_cpu()) tensor.copy_(host);
}

std::vector<int> offsets_of(const std::vector<int>& counts) {
  std::vector<int> offsets(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
  return offsets;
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

void Communicator::connect_cards(const compute::Device& device) {
  const auto cards = gather(device.uuid());
  const std::set distinct(cards.begin(), cards.end());
  if (distinct.contains("") || distinct.size() < cards.size()) return;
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
                              const Tensor& receive,
                              const std::vector<Index>& receive_counts) const {
  const std::vector<int> sent(send_counts.begin(), send_counts.end());
  const std::vector<int> received(receive_counts.begin(), receive_counts.end());
  MPI_Datatype type = send.is_complex() ? MPI_C_DOUBLE_COMPLEX : MPI_DOUBLE;
  const Tensor source = send.cpu();
  const Tensor target = receive.cpu();
  MPI_Alltoallv(source.data_ptr(), sent.data(), offsets_of(sent).data(), type, target.data_ptr(),
                received.data(), offsets_of(received).data(), type, handle_->mpi);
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
