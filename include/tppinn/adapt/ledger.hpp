// The measured errors of the finished stages, and the run's estimate that they add up to.
#pragma once

#include "tppinn/adapt/options.hpp"
#include "tppinn/stage/context.hpp"
#include "tppinn/stage/records.hpp"

namespace tppinn::adapt {

/// Of both spans together, without `unresolved`.
stage::Measurement merged(const stage::Measurement& earlier, const stage::Measurement& later);

/// By field: the error over the field's variation. A field that its own error cannot tell from a
/// constant is measured against what drives it.
std::vector<double> relative_errors(const stage::RunContext& context,
                                    const stage::Measurement& measurement);

/// Enters the next span of an attempt that stands, whose local error was `local`.
stage::ControllerState book(const stage::RunContext& context, stage::ControllerState state,
                            stage::Measurement measurement, double local);

/// The largest relative error of a field in one span.
double relative_error(const stage::RunContext& context, const stage::ControllerState& state,
                      const stage::Measurement& span);

struct Estimate {
  std::vector<double> fields;  ///< relative, over all finished stages
  double bound;                ///< on the largest of those, with its margin
};

Estimate estimate_error(const stage::RunContext& context, const stage::ControllerState& state);

}  // namespace tppinn::adapt
