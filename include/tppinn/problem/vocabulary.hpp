// The names of a config, without the rest of it: all that expressions of a finished run need.
#pragma once

#include "tppinn/expr/scope.hpp"
#include "tppinn/io/data_file.hpp"
#include "tppinn/problem/problem.hpp"

namespace tppinn::problem {

struct Vocabulary {
  /// From a resolved config. It reads none of the files that the config names, until an
  /// expression uses a table; that is then among `problem.files`.
  Vocabulary(const std::string& text, const std::filesystem::path& path);
  Vocabulary(const Vocabulary&) = delete;
  Vocabulary& operator=(const Vocabulary&) = delete;

  Problem problem;  ///< only its domain, fields and unknowns
  expr::Scope scope;
};

/// The names of the domain's coordinates: those of space, and then t.
std::vector<std::string> coordinate_names(const Domain& domain);

/// The names that a column has to spell exactly where two of them differ only in letter case, as
/// a field T and the time do.
std::vector<std::string> exact_names(const Domain& domain, const std::vector<Field>& fields);

/// The columns that hold the fields: NAME, or NAME_real and NAME_imag.
std::vector<std::string> column_names(const std::vector<Field>& fields);

/// A file's points as [axes and then parameters, n]. One outside the domain is an `InputError` that
/// names its row.
Tensor read_points(const io::DataFile& file, const Domain& domain,
                   const std::vector<Unknown>& parameters = {});

}  // namespace tppinn::problem
