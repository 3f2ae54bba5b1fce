// Residuals split into their linear terms with constant coefficients, and the rest.
#pragma once

#include "chebyshev/series_map.hpp"
#include "tppinn/expr/tape.hpp"

namespace tppinn::chebyshev {

/// Residual e, times its scale, is `form_e + N_e(coordinates, variables) - datum_e`. A *variable*
/// is a derivative that some residual is not linear in, with a constant coefficient. It has a form
/// of its own, after the residuals', in which it is of order one whatever the units.
struct Splitting {
  Splitting(const Mesh& mesh, const std::vector<expr::Real>& residuals,
            const std::vector<double>& scales, bool has_data);

  std::vector<Form> forms;  ///< with no face or offset
  /// From the coordinates if it uses them, the data and the forms, to the residuals and then each
  /// one's slope by each variable.
  std::unique_ptr<const expr::Tape> tape;
  bool uses_coordinates = false;
  bool is_linear = true;
};

}  // namespace tppinn::chebyshev
