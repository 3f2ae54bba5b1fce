#include "tppinn/store/history.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>

#include <fstream>
#include <sstream>

#include "tppinn/stage/stage.hpp"

namespace tppinn::store {
namespace {

std::string more_columns(const char* prefix, const auto& cells) {
  std::string text;
  for (const auto& cell : cells) text += fmt::format(",{}{}", prefix, cell);
  return text;
}

}  // namespace

History::History(const io::Path& path, const std::vector<std::string>& unknowns, Index stage,
                 Index step)
    : file_(path, O_WRONLY | O_CREAT | O_APPEND) {
  std::ifstream old(path);
  Index kept = 0;
  // A last line with no end is one that a kill has cut short.
  for (std::string line; std::getline(old, line) && !old.eof(); kept += std::ssize(line) + 1) {
    std::pair<Index, Index> position;
    char comma = 0;
    const bool is_row =
        static_cast<bool>(std::istringstream(line) >> position.first >> comma >> position.second);
    if (kept > 0 && (!is_row || position >= std::pair(stage, step))) break;
  }
  file_.truncate(kept);
  if (kept > 0) return;
  file_.write(fmt::format("stage,step,seconds,optimizer,loss,{},error_l2,error_l2_modulus{}\n",
                          fmt::join(stage::term_names, ","), more_columns("unknowns.", unknowns)));
}

void History::append(const HistoryRow& row) const {
  const std::string errors =
      row.errors ? fmt::format("{:.6e},{:.6e}", row.errors->l2, row.errors->l2_modulus) : ",";
  file_.write(fmt::format("{},{},{:.3f},{},{},{},{}{}\n", row.stage, row.step, row.seconds,
                          row.optimizer, row.loss, fmt::join(row.terms, ","), errors,
                          more_columns("", row.unknowns)));
}

}  // namespace tppinn::store
