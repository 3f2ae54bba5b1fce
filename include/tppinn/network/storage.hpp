// A model in an HDF5 file, under /network. docs/files.md describes the layout.
#pragma once

#include "tppinn/io/archive.hpp"
#include "tppinn/network/model.hpp"

namespace tppinn::network {

void store_model(const Model& model, io::Archive& archive);
/// With its parameters on the host.
Model load_model(const io::Archive& archive);

}  // namespace tppinn::network
