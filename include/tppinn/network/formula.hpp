// Expressions of the fields, compiled to run on a network's jets.
#pragma once

#include "tppinn/compute/program.hpp"
#include "tppinn/network/jet_layout.hpp"
#include "tppinn/network/model.hpp"

namespace tppinn::network {

using compute::Program;

/// Where an expression's fields are taken. Those at site 0 come from `patch`; those at site 1, if
/// there are any, from `other`, at the point plus `shift`.
struct Sites {
  Index patch = 0;
  Index other = patch;
  Vector shift{};
};

/// The expressions may use coordinates, data, fields and unknowns. Each is multiplied by the square
/// root of its point's weight, so that the squares add up to a weighted mean.
///
/// An expression that spans two patches stands once for each of them, with half its square. Each
/// copy is differentiated by its own patch alone, and so counts that derivative twice.
struct Formula {
  Formula(const compute::Device& device, const Architecture& architecture,
          std::span<const expr::Real> expressions, const Sites& where = {});

  [[nodiscard]] bool spans_patches() const { return sites.other != sites.patch; }

  Sites sites;
  int count;       ///< of expressions
  int point_rows;  ///< that it reads: coordinates, weight and data
  JetLayout layout;
  Program inputs;            ///< points to the jets of the network's inputs, up to any waves
  Tensor waves;              ///< as `PlaneWaves` reads them, if there are any
  Program after_waves;       ///< the jets of the inputs that follow them
  Program values;            ///< points and output jets to the expressions
  Program values_and_seeds;  ///< the same, then each one's derivative by each output's channels
};

}  // namespace tppinn::network
