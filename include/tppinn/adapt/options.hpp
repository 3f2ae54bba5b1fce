// The constants of stage control, each with its reason.
// They decide what a run costs. Whether it is right is measured, and hangs on `margin` alone.
#pragma once

#include "tppinn/compute/kernels.hpp"

namespace tppinn::adapt {

using compute::Index;
using compute::Interval;

struct ControlOptions {
  // The error budget.

  /// A run is done when its estimate is so many times within the tolerance: one that was measured,
  /// and one that was judged from residuals.
  double margin = 1.4, residual_margin = 3;
  /// The local errors' share of the tolerance. The rest is for their growth, and for what residuals
  /// do not show. An unknown can hang on a small part of the fields. A family's worst member has
  /// up to twice the error that the residual shows for all.
  double measured_share = 0.5, residual_share = 0.23, unknowns_share = 0.05, family_share = 0.3;
  /// Rounding keeps patches' local errors from going much lower, and stalling a network's.
  double least_local_error = 1e-11, least_network_error = 1e-6;
  /// Until a driven field has grown, it counts as this much of its drive. Too little costs a few
  /// patches at the onset; a network pays dearly for it.
  double onset_share = 0.02, network_onset_share = 0.25;
  /// Diffusion spreads an error made at a rough start, so that it falls as the fourth root of the
  /// time. Each stage of such a start may leave this much of the budget at the end of the horizon.
  double rough_share = 0.07, most_rough_error = 0.03;

  // Another pass.

  /// It aims at this part of the tolerance, since one pass's growth is a rough guide to the next's.
  /// A network pays too dearly for that much room.
  double pass_aim = 0.2, network_pass_aim = 0.4;
  /// Errors may stop growing, so their growth is foreseen only so far.
  double most_foreseen_growth = 300;
  /// A pass that has come so far is finished, and then judged by what it has.
  double nearly_done = 0.75;
  int most_passes = 5;
  /// Beyond this relative error, going on tells nothing.
  double lost = 0.1;

  // The first attempt.

  /// A patch starts this many of the problem's lengths wide, about one wave.
  double first_width = 6;
  /// Refining is cheaper than a first attempt that is too fine, so it has at most so many patches
  /// along a lone axis, along each of several, and in time.
  double most_first_patches = 64, most_first_strips = 12, most_first_slabs = 16;
  /// The first stage is at most so many of the problem's response times long.
  double first_responses = 4;
  /// Of the time at its start: a shorter stage would be lost in that time's rounding.
  double least_length = 1e-12;
  /// A network's step costs the sixth power of its width, so it starts small and widens gently.
  std::size_t depth = 4;
  double first_neurons = 12, widening = 1.25;
  int most_widenings = 5;

  // Networks that are too large for Levenberg-Marquardt.

  /// Its step costs the cube of the weights. SOAP is the quicker from about so many on, if the
  /// tolerance is within its reach; if not, from the second number on.
  Index most_lm_weights = 5000, most_lm_weights_if_fine = 12000;
  double soap_reach = 1e-4;
  /// On waves or on a family, a default network that misses its target so many times over, or would
  /// have to widen, gives way to one this wide.
  double far_miss = 3;
  Index soap_neurons = 64;
  /// SOAP's rate falls to zero over a budget of steps, which starts here. A stage that needs fewer
  /// than the second is too short, and one that needs more than the third too long. Halving a stage
  /// seldom saves steps, and each handoff adds an error much like the last one's.
  double first_soap_steps = 800, few_soap_steps = 600, many_soap_steps = 10000;
  /// Its error falls about as this power of the budget.
  double soap_order = 1.2;
  /// That is steady enough to aim this near the target. Most of the gain comes at the budget's end,
  /// so it stops sooner only within the second part of the target.
  double soap_aim = 0.9, soap_far_within = 0.5;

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
  /// A companion may find a network's residual harmless up to so many times its target.
  double most_credit = 10;
  /// A retry that gains less than this has met a kink or a shock.
  double stubborn_gain = 4;
  /// So many retries that together gain less than `least_gain` show that more effort does not help.
  std::size_t fair_trial = 4, most_retries = 60;
  double least_gain = 2.5;
  /// Where nothing diffuses, a patch that resists refinement at this part of the problem's length
  /// holds a shock; on a line, and in more dimensions, where each cut costs a whole row.
  double shock_width = 1e-4, shock_width_in_a_plane = 1e-2;
  /// Such a patch in a stage that is this part of the time so far ends the run.
  double shock_length = 1e-3;
  /// Fields that are so many times their first size, in stages that are this part of the time so
  /// far, are blowing up.
  double blow_up_size = 100, blow_up_length = 1e-4;

  // The next attempt.

  /// New cuts aim at this fraction of the target, so that most attempts are accepted.
  double aim = 0.6;
  /// The factor on a stage's length where no error model gives one.
  double stretch = 1.4;
  /// The logarithm of the most that errors may grow in a stage. Polynomials damp a far quicker
  /// growth.
  double most_growth = 1.5;
  /// Where they only might grow, stages are longer than that by at most this much more each, so
  /// that a real growth shows in time.
  double exposure_stretch = 1.3;
  /// A network's stage that needs fewer steps than the first, or more than the second, is too short
  /// or too long.
  Index few_steps = 40, many_steps = 120;
  /// A strip's error falls as this power of its width where the fields are smooth.
  double order = 8;
  /// What one round of cuts sets out to gain, at most, and after a round that has hardly helped.
  double most_refinement_gain = 300, stubborn_refinement_gain = 3;
  /// The error model holds only for modest changes, so a strip becomes between so many pieces.
  double fewest_pieces = 0.7, fewest_pieces_in_time = 0.5, most_pieces = 3;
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
  /// Unless most of it is shared by neighbouring points, and fewer attempts than this have tried to
  /// fit it.
  std::size_t attempts_to_fit = 2;
  /// An unknown within so many standard errors of zero cannot be told from it.
  double significance = 4;
};

inline constexpr ControlOptions control{};

}  // namespace tppinn::adapt
