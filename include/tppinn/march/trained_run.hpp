// A run's finished stages, as functions that can be evaluated anywhere.
#pragma once

#include "tppinn/compute/device.hpp"
#include "tppinn/problem/vocabulary.hpp"
#include "tppinn/store/folder.hpp"

namespace tppinn::march {

using compute::Index;

/// It reads the stage files, and any table that an expression uses. Faults in them are
/// `InputError`s.
class TrainedRun {
 public:
  explicit TrainedRun(const io::Path& folder);

  /// Its horizon ends with the last finished stage.
  [[nodiscard]] const problem::Domain& domain() const { return vocabulary_.problem.domain; }
  [[nodiscard]] const std::vector<problem::Field>& fields() const {
    return vocabulary_.problem.fields;
  }
  /// Of a family; each has a range.
  [[nodiscard]] std::vector<problem::Unknown> parameters() const;

  /// An expression of the fields, their derivatives, and the config's names.
  expr::Value translate(const std::string& text);

  /// [expressions, n], at points within the domain. Their rows are x, y, z and t, with zeros for an
  /// unused coordinate; that of an unused z may be left out. A family has all four, and then a row
  /// for each parameter.
  [[nodiscard]] Tensor evaluate(const compute::Device& device,
                                std::span<const expr::Real> expressions,
                                const Tensor& points) const;

 private:
  store::FolderPaths paths_;
  std::vector<network::Model> stages_;
  std::map<std::string, std::string> texts_;  // of the last stage's file
  problem::Vocabulary vocabulary_;
};

}  // namespace tppinn::march
