// The constants of stage control, each with its reason. They were fitted on the shipped problems.
#pragma once

#include "tppinn/compute/kernels.hpp"

namespace tppinn::adapt {

using compute::Index;
using compute::Interval;

struct ControlOptions {
  // The error budget.

  /// The estimate may be this many times too low, so a run is done when it is that far within the
  /// tolerance.
  double margin = 3;
  /// The local errors' share of what the estimate may be. The rest is for their growth.
  double budget_share = 0.7;
  /// The same with unknowns, one of which can hang on a small part of the fields.
  double unknowns_share = 0.15;
  /// Rounding keeps the local errors from going much lower.
  double least_local_error = 1e-11;
  /// A later pass aims this much lower than seems needed: the growth of one sample of the errors is
  /// only a rough guide to that of the next.
  double pass_safety = 3;
  /// If two more passes have not mended the growth, the problem is chaotic.
  int most_passes = 3;

  // The first attempt.

  /// A patch starts this many of the problem's lengths wide, about one wave.
  double first_width = 6;
  /// Refining is cheaper than a first attempt that is too fine, so it has at most so many patches
  /// along a lone axis, along each of several, and in time.
  double most_first_patches = 64, most_first_strips = 12, most_first_slabs = 16;
  /// A stage is no shorter than this part of the horizon, which bounds the number of files.
  double most_stages = 1e5;
  /// A network's step costs the sixth power of its width, so it starts small and widens gently.
  std::size_t depth = 4;
  double first_neurons = 12, widening = 1.25;
  int most_widenings = 5;

  // When an optimiser stops.

  /// It has stalled when its error has not fallen to this part in so many checks.
  double progress_factor = 0.8;
  Index patience = 25, polynomials_patience = 4;
  /// A check costs as much as a step, so first-order optimisers take many between two.
  Index first_order_check_interval = 100;
  /// Polynomials that are this far within the target need not converge.
  double far_within = 0.03;

  // When an attempt is accepted.

  /// One that is this near its target is, and the later stages make up for it.
  double near_enough = 1.3;
  /// A retry that gains less than this has met a kink or a shock.
  double stubborn_gain = 4;
  /// So many retries that together gain less than `least_gain` show that more effort does not help.
  std::size_t fair_trial = 4, most_retries = 30;
  double least_gain = 2.5;
  /// Near a kink each digit costs a hundred times the last. So a pass may take only so much work,
  /// in patches times steps: the first by the problem's size, and a later one by the pass before.
  double least_first_work = 1e6, work_per_feature = 1e3;
  double least_later_work = 3e4, work_growth = 12;

  // The next attempt.

  /// New cuts aim at this fraction of the target, so that most attempts are accepted.
  double aim = 0.6;
  /// The factor on a stage's length where no error model gives one.
  double stretch = 1.4;
  /// A network's stage that needs fewer steps than the first, or more than the second, is too short
  /// or too long.
  Index few_steps = 40, many_steps = 120;
  /// A strip's error falls as this power of its width where the fields are smooth.
  double order = 8;
  /// What one round of cuts sets out to gain, at most, and after a round that has hardly helped.
  double most_refinement_gain = 300, stubborn_refinement_gain = 3;
  /// The error model holds only for modest changes, so a strip becomes between so many pieces.
  double fewest_pieces = 0.7, most_pieces = 3;
  /// More strips than this that resist refinement are a rough field, and not kinks.
  Index most_kinks = 4;
  /// A front that moves must not run into a patch that is more than this much wider.
  double most_width_ratio = 2;
  /// Graded patches take about half as many iterations again as equal ones, which makes up for this
  /// many more along each axis.
  double most_even_excess = 1.35;
  /// Terms beyond this fraction of the highest degree are the last ones.
  double last_terms = 0.78;
  /// Along an axis with no derivative, a last term still counts this much.
  double least_effect = 0.25;

  // Inverse problems.

  /// A misfit so many times the equations' own error is noise, and then counts for so much less.
  double noisy_misfit = 2, reweighting = 0.1;
  /// The equations must hold this much better than noisy data do, or they would bias the unknowns.
  double below_noise = 4;
  /// An unknown within so many standard errors of zero cannot be told from it.
  double significance = 4;
};

inline constexpr ControlOptions control{};

}  // namespace tppinn::adapt
