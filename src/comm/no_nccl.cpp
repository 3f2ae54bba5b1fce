#include <stdexcept>

#include "comm/nccl.hpp"

namespace tppinn::comm {

std::string Nccl::new_group() { throw std::logic_error("this build has no NCCL"); }

std::shared_ptr<Nccl> Nccl::join(const std::string& /*group*/, int /*rank*/, int /*size*/) {
  throw std::logic_error("this build has no NCCL");
}

}  // namespace tppinn::comm
