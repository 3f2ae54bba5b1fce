// The libraries' headers that most files need. Each file still includes what it uses.
#pragma once

#include <ATen/core/Tensor.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <ranges>
#include <span>
