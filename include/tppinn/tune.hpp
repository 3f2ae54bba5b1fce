#pragma once
#include <cstdlib>
#define TUNE(name, fallback) ([] { static const double v = std::getenv(name) ? std::atof(std::getenv(name)) : (fallback); return v; }())
