#define TOML_IMPLEMENTATION
#include "problem/toml.hpp"
