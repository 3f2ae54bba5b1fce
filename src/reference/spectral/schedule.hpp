// Where the steps of a solve fall in time.
//
// The horizon is cut into spans at every break and every requested time, and each span takes equal
// steps. A finer solve multiplies the steps of every span by the same factor, however short the
// span is, so the change between two solves holds the error of all of them.
#pragma once

#include "reference/spectral/system.hpp"
#include "tppinn/reference/spectral.hpp"

namespace tppinn::reference {

class Schedule {
 public:
  struct Span {
    problem::Interval times;
    Index steps;  ///< in the coarsest solve
  };

  /// Steps are no longer than the horizon over `least_steps`, and shorter where a coefficient is
  /// strong for a while, as in a pulse. Collective.
  Schedule(const problem::Problem& problem, const SplitSystem& system,
           const std::vector<Request>& requests, Index least_steps,
           const comm::Communicator& ranks);

  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }
  /// Of the coarsest solve. Those of any other are a multiple of it.
  [[nodiscard]] Index steps() const;
  /// The fraction of any solve's steps that lie within these times.
  [[nodiscard]] double share_of(const problem::Interval& times) const;
  /// Times that differ by no more than this are the same but for rounding.
  [[nodiscard]] double rounding() const { return rounding_; }

 private:
  double rounding_;
  std::vector<Span> spans_;
};

}  // namespace tppinn::reference
