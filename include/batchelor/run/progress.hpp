#pragma once

#include <string>

#include "batchelor/core/stopwatch.hpp"
#include "batchelor/deck/deck.hpp"
#include "batchelor/numerics/clock.hpp"

namespace batchelor {

// Step, time, steps per second and time left on standard output: a bar on a terminal, and in a
// log plain lines that grow rarer, down to one a minute. Only the rank that `speaks` prints.
class Progress {
 public:
  Progress(const TimeSettings& time, const Clock& clock, bool speaks);
  ~Progress();  // leaves the cursor on a line of its own
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void update(bool is_last);
  // Prints a line that stays, above the bar.
  void note(const std::string& line);
  // The same on standard error.
  void warn(const std::string& text);

 private:
  struct Mark {
    double seconds = 0;
    Index step = 0;
  };

  void clear_bar();
  double fraction_done() const;
  double steps_left() const;
  std::string status(double steps_per_second) const;

  TimeSettings time_;
  const Clock& clock_;
  bool speaks_;
  bool on_terminal_;
  bool bar_is_showing_ = false;
  Stopwatch watch_;
  double next_report_ = 0;
  // The rate is a recent one, taken since `older_`, because a late scalar changes it.
  Mark older_;
  Mark newer_;
};

}  // namespace batchelor
