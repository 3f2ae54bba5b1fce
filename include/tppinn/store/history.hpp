// history.csv: a row for a step, appended as the run goes.
#pragma once

#include "tppinn/io/files.hpp"
#include "tppinn/stage/records.hpp"

namespace tppinn::store {

using compute::Index;

struct Errors {
  double l2;
  double l2_modulus;
};

struct HistoryRow {
  Index stage;
  Index step;  ///< steps of this stage already taken
  double seconds;
  std::string optimizer;
  double loss;
  std::vector<double> terms;
  std::optional<Errors> errors;
  std::vector<double> unknowns;
};

class History {
 public:
  /// Drops the rows from `step` of `stage` on: the run is about to make them again.
  History(const io::Path& path, const std::vector<std::string>& unknowns, Index stage, Index step);

  void append(const HistoryRow& row) const;
  /// Before a checkpoint, so that no row older than it can be lost.
  void sync() const { file_.sync(); }

 private:
  io::Descriptor file_;
};

}  // namespace tppinn::store
