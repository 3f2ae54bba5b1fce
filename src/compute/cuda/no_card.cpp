#include <stdexcept>

#include "compute/cuda/card.hpp"

namespace tppinn::compute {

int count_cards() { return 0; }

Card open_card(int /*index*/, bool /*allow_tf32*/) {
  throw std::logic_error("this build has no CUDA");
}

void wait_for_card() {}

}  // namespace tppinn::compute
