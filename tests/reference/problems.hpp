// Periodic problems whose solutions are known.
#pragma once

#include "support/fixtures.hpp"

namespace tppinn::test {

/// On [0, 2 pi] up to t = 1, starting from `solution`; the spectral solver is asked for 1e-10.
inline problem::Config periodic(const std::string& equation, const std::string& solution,
                                std::vector<std::string> overrides = {}) {
  overrides.insert(overrides.begin(),
                   {"pde.equations=['" + equation + "']", "initial.u='" + solution + "'",
                    "reference.u='" + solution + "'"});
  auto config = written(R"(
    domain = { x = [0, "2*pi"], t = [0, 1] }
    pde.fields.u = "real"
    boundary.x.periodic = true
    reference.kind = "exact")",
                        overrides);
  config.problem.reference.tolerance = 1e-10;
  return config;
}

inline problem::Config moving_droplet() {
  auto config = shipped("droplet/moving");
  config.problem.reference.tolerance = 2e-11;
  return config;
}

inline problem::Config plane_wave_2d() {
  return periodic("i*u_t + u_xx + u_yy + u_xy = abs(u)^2*u", "exp(i*(x - 2*y - 4*t))",
                  {"pde.fields.u=complex", "domain.y=[0, 'pi']", "boundary.y.periodic=true"});
}

/// The fields on a grid that is no divisor of the solver's.
inline reference::Request request_for(const problem::Problem& problem) {
  reference::Request request{{}, problem.values()};
  for (const expr::Axis axis : expr::all_axes) {
    const Index count = problem.domain.box[axis].length() > 0 ? std::array{50, 7, 1, 6}[axis] : 1;
    request.grid.axes[axis] =
        problem::evenly_spaced(problem.domain.box[axis], count, problem.domain.periodic[axis]);
  }
  return request;
}

}  // namespace tppinn::test
