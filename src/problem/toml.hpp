// toml++, compiled once, in toml.cpp.
#pragma once

#define TOML_HEADER_ONLY 0
// Numbers are written in their shortest exact form: 0.2, not 0.20000000000000001.
#define TOML_FLOAT_CHARCONV 1
#include <toml++/toml.h>
