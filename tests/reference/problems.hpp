// Periodic problems whose solutions are known.
#pragma once

#include <unistd.h>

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

/// A coherent state, which swings along a slanted line and keeps its shape.
inline problem::Config trapped_3d() {
  auto config = written(R"toml(
    domain = { x = [-8, 8], y = [-7.5, 7.5], z = [-7.5, 7.5], t = [0, 0.25] }
    functions."swing(s, a)" = "exp(-(s - a*cos(t))^2/2 - i*(t/2 + a*s*sin(t) - a^2*sin(2*t)/4))"
    functions."state(x)" = "swing(x, 1)*swing(y, 0.5)*swing(z, -0.3)"
    pde.fields.u = "complex"
    pde.equations = "i*u_t = -laplacian(u)/2 + (x^2 + y^2 + z^2)/2*u"
    initial.u = "state(x)"
    boundary = { x.periodic = true, y.periodic = true, z.periodic = true }
    reference = { kind = "exact", u = "state(x)" })toml");
  config.problem.reference.tolerance = 1e-9;
  return config;
}

/// A name that all the ranks have, and whose file goes with it.
struct ScratchFile {
  explicit ScratchFile(const comm::Communicator& group)
      : ranks(group),
        path(io::Path(testing::TempDir()) /
             group.agree("tppinn-reference-" + std::to_string(getpid()))) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() {
    std::error_code is_gone;
    if (ranks.is_root()) remove(path, is_gone);
  }

  comm::Communicator ranks;
  io::Path path;
};

/// The fields on a grid that is no divisor of the solver's.
inline reference::Request request_for(const problem::Problem& problem) {
  reference::Request request{{}, problem.values()};
  for (const expr::Axis axis : expr::all_axes) {
    const Index count = problem.domain.box[axis].length() > 0 ? std::array{50, 7, 9, 6}[axis] : 1;
    request.grid.axes[axis] =
        problem::evenly_spaced(problem.domain.box[axis], count, problem.domain.periodic[axis]);
  }
  return request;
}

}  // namespace tppinn::test
