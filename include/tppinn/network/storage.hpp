// A model in an HDF5 file, in a group of its own. docs/files.md describes the layout.
#pragma once

#include "tppinn/io/archive.hpp"
#include "tppinn/network/model.hpp"

namespace tppinn::network {

/// Files have a place for z only if there are three space coordinates. These take a row for each
/// axis to that layout, and back.
Tensor to_stored_axes(const Box& box, const Tensor& rows);
Tensor from_stored_axes(const Tensor& rows);

void store_model(const Model& model, io::Archive& archive, const std::string& group = "network");
/// With its parameters on the host.
Model load_model(const io::Archive& archive, const std::string& group = "network");
std::optional<Model> find_model(const io::Archive& archive, const std::string& group);

}  // namespace tppinn::network
