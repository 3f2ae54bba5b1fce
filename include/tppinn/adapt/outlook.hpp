// Whether a run will end within its tolerance; and if not, whether to start again or to give up.
#pragma once

#include "tppinn/adapt/options.hpp"
#include "tppinn/stage/context.hpp"
#include "tppinn/stage/records.hpp"

namespace tppinn::adapt {

struct Outlook {
  double error = 0;  ///< at the end of the horizon, as far as it can be foreseen
  /// What to start again with, if the tolerance is lost and more caution can mend that.
  std::optional<stage::ControllerState> next_pass{};
  /// Whether it is lost for good, and the rest would cost more than it is worth.
  bool is_hopeless = false;
};

/// For a run whose stages have come as far as `time`.
Outlook look_ahead(const stage::RunContext& context, const stage::ControllerState& state,
                   double time);

/// Whether an attempt that missed its target accounts for an error of this size.
bool is_from_trouble(const stage::Ledger& ledger, double error);

}  // namespace tppinn::adapt
