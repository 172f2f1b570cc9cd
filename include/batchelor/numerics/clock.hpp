#pragma once

#include "batchelor/core/archive.hpp"

namespace batchelor {

// The simulated time. Steps are added by compensated (Kahan) summation, so that round-off does not
// build up and n equal steps make n dt.
class Clock {
 public:
  Index step() const { return step_; }
  double time() const { return time_; }
  double dt() const { return dt_; }  // of the last step; zero before the first

  // Whether `moment` has come, allowing for round-off.
  bool reached(double moment) const;
  // Whether the last step was the first to reach `moment`.
  bool just_reached(double moment) const;
  // Returns how many multiples of `interval` have been reached at `time`.
  static double multiples(double interval, double time);
  // Whether the last step was the first to reach some positive multiple of `interval`.
  bool crossed_multiple_of(double interval) const;

  // Returns `dt`, shortened if the step would pass `end` by more than round-off.
  double limit(double dt, double end) const;
  void advance(double dt);

  void save(ArchiveWriter& archive) const;
  void restore(ArchiveReader& archive);

 private:
  Index step_ = 0;
  double time_ = 0;
  double previous_time_ = 0;
  double dt_ = 0;
  double lost_ = 0;  // the round-off that `time_` has lost, which the next step adds back
};

}  // namespace batchelor
