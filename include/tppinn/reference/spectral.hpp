// The Fourier spectral solver for periodic problems, with its grid divided among the ranks.
#pragma once

#include "tppinn/comm/communicator.hpp"
#include "tppinn/io/archive.hpp"
#include "tppinn/reference/request.hpp"

namespace tppinn::reference {

/// The solver has no trustworthy answer. The message says why, as a clause: "x is not periodic".
struct NotApplicable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Scheme : std::uint8_t {
  /// ETDRK4 (Cox and Matthews, 2002), the better one for smooth solutions.
  Exponential,
  /// Lawson's. A kink in the data sends out waves that turn many times in a step; ETDRK4 averages
  /// away what a potential does to them, and this scheme does not.
  IntegratingFactor,
};

struct Resolution {
  Index points;  ///< along x: a power of two, or in 3D three times one
  Index steps;   ///< over the horizon; every requested time and break is landed on
  Scheme scheme = Scheme::Exponential;
};

/// Rough data converges so slowly that refinement settles for this many times the tolerance.
inline constexpr double rough_data_allowance = 5;

enum class Pause : std::uint8_t { None, Save, SaveAndStop };

struct SpectralOptions {
  /// The most points times steps of any one solve; refinement ends there.
  double max_work = 2e10;
  /// Below this share of the grid, another rank costs more in latency than it saves.
  Index min_points_per_rank = Index{1} << 14;
  /// The rank's own. The solver works on the host instead unless Kokkos has CUDA.
  at::Device device = at::kCPU;

  /// Asked now and then on each rank at work. Stopping throws `Interrupted`.
  std::function<Pause()> pause = [] { return Pause::None; };
  /// Where the progress is kept at each pause, and the answers at the end; nowhere if it is empty.
  /// A solve goes on from that file if it was made for the same `purpose`.
  io::Path file{};
  std::string purpose{};
  /// A rank holds about this many of the answers' numbers, unless there are too few ranks.
  Index kept_per_rank = Index{1} << 22;
};

struct SpectralSolution {
  /// To each request, at this rank's share of its times. The first `keepers` ranks have one.
  std::vector<Tensor> answers;
  int keepers = 1;
  io::Path file{};
  Resolution resolution{};
  int ranks = 1;     ///< that shared the grid
  double error = 0;  ///< estimated, relative, in L2, over the first request

  /// An answer at some of its times. For the root, which reads from the file what it does not hold.
  [[nodiscard]] Tensor frames(std::size_t answer, comm::Range times) const;
  /// All of a small answer, on every rank. Collective.
  [[nodiscard]] Tensor whole(std::size_t answer, const comm::Communicator& group) const;

  /// Such as "2048 points, 6400 steps, 2 ranks, error 4.0e-07".
  [[nodiscard]] std::string description() const;
};

/// Throws `NotApplicable` for what can be told without solving. One rank may call it alone.
void check_spectral(const problem::Problem& problem);

/// Whether the equations' linear terms make waves grow the faster the shorter they are, whatever
/// the boundaries. False where that cannot be told, and where there are observations.
bool is_ill_posed(const problem::Problem& problem);

/// [waves, branches]: the angular frequencies that those terms give the wavenumbers, [3, waves].
/// Zero where that cannot be told.
Tensor frequencies(const problem::Problem& problem, const Tensor& wavenumbers);

/// Refines grid and step until they agree to `problem.reference.tolerance`. Collective. Requests
/// must be evenly spaced in space from the lower ends on.
SpectralSolution solve_spectral(const problem::Problem& problem,
                                const std::vector<Request>& requests,
                                const comm::Communicator& ranks,
                                const SpectralOptions& options = {});

/// One solve, with no estimate, and with more steps where breaks, requested times or pulses need
/// them. The answers are NaN if it overflowed.
SpectralSolution solve_spectral_at(const problem::Problem& problem,
                                   const std::vector<Request>& requests,
                                   const comm::Communicator& ranks, Resolution resolution,
                                   const SpectralOptions& options = {});

}  // namespace tppinn::reference
