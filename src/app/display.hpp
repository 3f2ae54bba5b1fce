// What the root rank prints while it trains, and when it is done.
#pragma once

#include "tppinn/march/results.hpp"

namespace tppinn::app {

/// On a terminal, one line that is redrawn. In a batch log, a plain line now and then.
class Display : public march::Observer {
 public:
  Display();

  void note(const std::string& text) override;
  void step(const stage::Attempt& attempt, const store::HistoryRow& row, double done) override;
  void stage(const stage::StageRecord& record, const std::optional<store::Errors>& errors) override;

  /// The table of stages, the errors and the status.
  void close(const march::Summary& summary, const io::Path& folder);

 private:
  struct Moment {
    double seconds, done;
  };

  bool is_terminal_;
  std::vector<Moment> past_;  // of this job's pass
  double last_shown_ = 0;
};

/// The user's text, with nothing in it that could drive a terminal.
std::string printable(std::string text);

/// Such as "42 s", "7 min 30 s" or "11 h 5 min".
std::string format_duration(double seconds);

}  // namespace tppinn::app
