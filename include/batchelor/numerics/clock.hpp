#pragma once

#include <string>

#include "batchelor/core/archive.hpp"
#include "batchelor/numerics/runge_kutta.hpp"

namespace batchelor {

// A step brings all the fields to one later time. Within it the flow takes equal substeps: one, or
// an even number if any scalar takes long steps.
struct Step {
  double dt = 0;
  double time = 0;  // at its start
  Index number = 1;
  Index substeps = 1;
  Index earlier_substeps = 0;  // in the whole run
  double deformation = 0;      // dt times the largest |du_i / dx_j| at its start, if it is long
  bool is_fixed = false;       // by the deck
  double sound_dt = 0;  // if it is fixed, a length that would be safely within all the limits
  double end_of_run = 0;
  double tolerance = 0;  // the relative error that it aims at
  std::string cause;     // of its length

  // Its nth substep, from 0.
  Substep substep(Index n) const {
    const double length = dt / double(substeps);
    return {length, time + double(n) * length, number, earlier_substeps + n + 1};
  }
};

// The simulated time. Steps are added by compensated (Kahan) summation, so that round-off does not
// build up and n equal steps make n dt.
class Clock {
 public:
  Index step() const { return step_; }
  double time() const { return time_; }
  Index all_substeps() const { return all_substeps_; }
  // These three describe the last step. Before the first they are zero.
  double dt() const { return dt_; }
  Index substeps() const { return substeps_; }
  double deformation() const { return deformation_; }

  // Whether `moment` has come, allowing for round-off.
  bool reached(double moment) const;
  // Whether the last step was the first to reach `moment`.
  bool just_reached(double moment) const;
  // Returns how many multiples of `interval` have been reached at `time`.
  static double multiples(double interval, double time);
  // Whether the last step was the first to reach some positive multiple of `interval`.
  bool crossed_multiple_of(double interval) const;

  // Returns the next step, of one substep. It is shorter than `dt` if that would pass `end` by more
  // than round-off.
  Step next_step(double dt, double end) const;
  void advance(const Step& step);

  void save(ArchiveWriter& archive) const;
  void restore(ArchiveReader& archive);

 private:
  Index step_ = 0;
  double time_ = 0;
  double previous_time_ = 0;
  double dt_ = 0;
  Index substeps_ = 0;
  Index all_substeps_ = 0;
  double deformation_ = 0;
  double lost_ = 0;  // the round-off that `time_` has lost, which the next step adds back
};

}  // namespace batchelor
