// The Lopatinskii condition at one point of a face. With frozen coefficients, the principal part of
// the equations has the solutions
//
//     a exp(s t + i k y + lambda x),    Re s > 0,
//
// where x runs into the domain and y along the face. Those with Re lambda < 0 come in through the
// face, and the initial data say nothing of them. If a sum of them meets the homogeneous conditions
// whatever s is, the conditions leave it free. A failure at single values of s is no fault here: a
// Robin condition may well have such a mode.
#pragma once

#include "problem/principal_part.hpp"

namespace tppinn::problem {

/// Linearised, with derivatives along `normal` taken into the domain.
struct FrozenProblem {
  int components;
  expr::Axis normal;
  std::vector<Term> equations;  ///< a coefficient of 0 is zero now, but need not stay so
  std::vector<Term> conditions;
};

struct Verdict {
  int needed = 0;            ///< the incoming modes that were found
  int fixed = 0;             ///< how many of them the conditions determine
  std::vector<int> loose{};  ///< the components that the others move
  /// Every mode was seen to come in or go out, so no more conditions can be needed.
  bool is_complete = false;

  [[nodiscard]] bool is_lacking() const { return fixed < needed; }
};

/// Tries k = 0, and a k at which derivatives along the face matter. It is the same in any units.
Verdict judge(const FrozenProblem& problem);

}  // namespace tppinn::problem
