#include "io/advice.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace tppinn::io {
namespace {

constexpr const char* save = R"(with h5py.File("data.h5", "w") as file: file.update)";

/// "time" of "Time (s)", and "x" of "x_m".
std::string stem_of(const std::string& column) {
  return lower_case(column.substr(0, column.find_first_of(" ([/_")));
}

bool suggests(const std::string& column, const std::string& coordinate) {
  const std::string stem = stem_of(column);
  return stem == lower_case(coordinate) || (coordinate == "t" && stem.starts_with("time")) ||
         (coordinate == "x" && (stem.starts_with("pos") || stem == "distance" || stem == "depth"));
}

}  // namespace

std::string how_to_convert(const Path& path) {
  const std::string ending = lower_case(path.extension());
  if (ending == ".mat") {
    return "a MATLAB file is not read. In MATLAB, save a column for each coordinate and value: "
           R"(writetable(table(x(:), t(:), u(:), VariableNames=["x" "t" "u"]), "data.csv"))";
  }
  if (ending == ".npz") {
    return fmt::format(
        R"(a NumPy archive is not read. In Python, make it HDF5: {}(numpy.load("data.npz")))",
        save);
  }
  if (ending == ".npy") {
    return "a NumPy array is not read. In Python, save it with its columns' names: "
           R"(numpy.savetxt("data.csv", numpy.load("data.npy"), header="x t u"))";
  }
  if (ending == ".mph")
    return "a COMSOL model is not read. Under Results, Export, Data, save it as a spreadsheet";
  if (ending == ".xlsx" || ending == ".xls" || ending == ".ods")
    return "a workbook is not read. Save its sheet as CSV in UTF-8";
  return "";
}

std::string how_to_convert_export(std::string_view head) {
  if (head.find("COMSOL") == std::string_view::npos || head.find(" @ ") == head.rfind(" @ "))
    return "";
  return fmt::format(
      "it is a COMSOL export with a column for each time. In Python, with those in `times`, make "
      "it "
      R"(HDF5: rows = numpy.loadtxt("data.txt", comments="%"), and then )"
      "{}(x=rows[:, 0], t=times, u=rows[:, 1:].T)",
      save);
}

std::string how_to_name(const std::vector<std::string>& columns, const Naming& naming) {
  std::map<std::string, std::string> renamed = naming.renamed;
  std::vector<std::string> spare = columns;
  std::vector<std::string> missing = naming.coordinates;
  if (std::ranges::all_of(columns, [](auto& name) { return column_number(name).has_value(); }))
    missing.insert(missing.end(), naming.values.begin(), naming.values.end());
  for (const auto& [column, name] : renamed) {
    std::erase(spare, column);
    std::erase(missing, name);
  }
  std::erase(spare, "");
  for (const std::string& name : std::vector(missing)) {
    if (std::erase(spare, name) > 0) std::erase(missing, name);
  }
  for (const std::string& name : naming.taken) std::erase(spare, name);
  for (const bool takes_any : {false, true}) {
    for (const std::string& name : std::vector(missing)) {
      const auto column = std::ranges::find_if(
          spare, [&](const std::string& own) { return takes_any || suggests(own, name); });
      if (column == spare.end()) continue;
      renamed[*column] = name;
      spare.erase(column);
      std::erase(missing, name);
    }
  }
  if (std::ranges::find_first_of(missing, naming.coordinates) != missing.end()) return "";

  std::vector<std::string> pairs;
  for (const auto& [column, name] : renamed) {
    // A number needs no quotes, whatever the column is called.
    const bool is_plain = column.size() < 60 && column.find_first_of("'\"\\") == std::string::npos;
    const std::string own =
        is_plain ? column
                 : std::to_string(std::ranges::find(columns, column) - columns.begin() + 1);
    pairs.push_back(naming.key.empty() ? fmt::format("--column '{}={}'", own, name)
                                       : fmt::format(R"("{}" = "{}")", own, name));
  }
  return ". Say which is which, with such as\n  " +
         (naming.key.empty() ? fmt::to_string(fmt::join(pairs, " "))
                             : fmt::format("{} = {{ {} }}", naming.key, fmt::join(pairs, ", ")));
}

}  // namespace tppinn::io
