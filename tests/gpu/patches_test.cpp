// Batched patches on the GPU against the CPU, with the same patches on each rank.
#include "gpu/fixture.hpp"
#include "tppinn/chebyshev/preconditioner.hpp"
#include "tppinn/network/evaluate.hpp"

namespace tppinn::test {
namespace {

// Walls and seams, coefficients that vary with the coordinates and the fields, and a system.
const std::array problems{
    R"toml(domain = { x = [-4, 4], y = [-1, 1], t = [0, 0.2] }
       pde = { fields = { psi = "complex" }, equations = ["i*psi_t + laplacian(psi) = (x^2 - abs(psi)^2)*psi"] }
       initial.psi = "(2 + cos(pi*y))*exp(i*x - 2*x^2)"
       boundary = { x = { lower = "psi = 0", upper = "psi_x = -psi" }, y.periodic = true }
       network = { patches = { x = 7, y = 6 }, degree = 5 })toml",
    R"toml(domain = { x = [0, 1], y = [0, 1], z = [0, 2], t = [0, 0.1] }
       pde = { fields = { u = "real" }, equations = ["u_tt = laplacian(u) - sin(u)"] }
       initial = { u = "y*sin(pi*z)*cos(2*pi*x)", u_t = 0 }
       boundary = { x.periodic = true, y = { lower = "u = 0", upper = "u_y = u" }, z = { lower = "u = 0", upper = "u = 0" } }
       network = { patches = { x = 2, y = 2, z = 3 }, degree = 4 })toml"};

class PatchParity : public Gpu, public testing::WithParamInterface<const char*> {
 protected:
  using Results = std::map<std::string, Tensor>;

  static Results results_on(const comm::Placement& placement) {
    const FirstSlab first(written(GetParam(), {"reference.kind=none"}), placement);
    const chebyshev::Mesh& mesh = first.slab->mesh();
    const auto random = [&](std::uint64_t key) {
      const Tensor vector = noise(first.guess.sizes(), key + placement.ranks.rank());
      vector.slice(1, mesh.size()).zero_();
      return vector.to(placement.device.options());
    };
    chebyshev::LeastSquares problem = first.slab->problem();
    const auto here = problem.linearize(first.guess.add(random(100), 0.01));
    const auto preconditioner = chebyshev::Preconditioner::create(problem);
    const Tensor vector = random(200);

    const network::Model model{first.architecture,
                               noise({first.architecture.parameter_count()}, 3)};
    const Tensor points =
        loss::draw_points(compute::Device::cpu(1), {model.architecture.chart.box, 100, 1}, 0);
    return {
        {"guess", first.guess},
        {"terms", compute::to_tensor(here.terms)},
        {"squares", here.squares},
        {"projection", here.projection},
        {"product", problem.normal_product(vector)},
        {"float32 product", problem.normal_product(vector.to(at::kFloat))},
        {"preconditioned", preconditioner->apply(vector.to(preconditioner->precision()))},
        {"series", network::evaluate(placement.device, model, first.context.problem().residuals(),
                                     points.narrow(0, 0, expr::axis_count))}};
  }
};

// J's slopes are kept in float32, so what uses them may differ by a rounding of that.
TEST_P(PatchParity, EveryKernel) {
  const std::map<std::string, double> looser{
      {"product", 1e-7}, {"float32 product", 1e-5}, {"preconditioned", 1e-4}};
  const Results found = results_on(on_gpus());
  for (const auto& [name, expected] : results_on(everyone())) {
    if (expected.numel() == 0) continue;
    EXPECT_LT(mismatch(found.at(name), expected), looser.contains(name) ? looser.at(name) : 1e-10)
        << name;
  }
}

INSTANTIATE_TEST_SUITE_P(Gpu, PatchParity, testing::ValuesIn(problems));

}  // namespace
}  // namespace tppinn::test
