// A CUDA card. card.cpp implements this, or no_card.cpp in a build without CUDA.
#pragma once

#include <memory>
#include <string>

#include "tppinn/compute/backend.hpp"

namespace tppinn::compute {

struct Card {
  std::string name;
  std::string uuid;
  Index memory;
  std::shared_ptr<const Backend<float>> single_precision;
  std::shared_ptr<const Backend<double>> double_precision;
};

int count_cards();
Card open_card(int index, bool allow_tf32);
void wait_for_card();

}  // namespace tppinn::compute
