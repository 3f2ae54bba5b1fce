// Rows of a data file whose points make up a grid, in any order.
#pragma once

#include "tppinn/expr/table.hpp"
#include "tppinn/io/data_file.hpp"

namespace tppinn::problem {

class GriddedRows {
 public:
  /// `chosen` marks the rows, and is shaped as a column. The file must outlive this.
  GriddedRows(const io::DataFile& file, const std::vector<std::string>& axes, const Tensor& chosen);

  [[nodiscard]] const std::array<expr::Nodes, 3>& axes() const { return axes_; }
  /// A column's values at the nodes, with the first axis fastest.
  [[nodiscard]] Tensor values(const std::string& column) const;

 private:
  const io::DataFile* file_;
  Tensor rows_;  // by node, once they are sorted
  std::array<expr::Nodes, 3> axes_;
};

}  // namespace tppinn::problem
