#pragma once

#include "batchelor/core/archive.hpp"

namespace batchelor {

// Simulated time. Steps are added with compensation, so that n equal steps make n dt.
class Clock {
 public:
  Index step() const { return step_; }
  double time() const { return time_; }
  double dt() const { return dt_; }  // of the last step; zero before the first

  // Whether `moment` has come, allowing for round-off.
  bool reached(double moment) const;
  bool just_reached(double moment) const;                 // by the last step
  static double multiples(double interval, double time);  // how many are reached by then
  // Whether the last step was the first to reach some positive multiple of `interval`.
  bool crossed_multiple_of(double interval) const;

  // `dt`, shortened if it would pass `end` by more than round-off.
  double limit(double dt, double end) const;
  void advance(double dt);

  void save(ArchiveWriter& archive) const;
  void restore(ArchiveReader& archive);

 private:
  Index step_ = 0;
  double time_ = 0;
  double previous_time_ = 0;
  double dt_ = 0;
  double lost_ = 0;  // the part of the sum that `time_` could not hold
};

}  // namespace batchelor
