#include "batchelor/numerics/clock.hpp"

#include <cmath>

namespace batchelor {
namespace {

// Times that agree to this fraction count as equal, because in floating point 3 * 0.1 is not 0.3.
constexpr double round_off = 1e-13;

}  // namespace

bool Clock::reached(double moment) const { return time_ * (1 + round_off) >= moment; }

bool Clock::just_reached(double moment) const {
  return reached(moment) && previous_time_ * (1 + round_off) < moment;
}

double Clock::multiples(double interval, double time) {
  return std::floor(time * (1 + round_off) / interval);
}

bool Clock::crossed_multiple_of(double interval) const {
  return multiples(interval, time_) > multiples(interval, previous_time_);
}

Step Clock::next_step(double dt, double end) const {
  return {.dt = time_ + dt > end * (1 + round_off) ? (end - time_) - lost_ : dt,
          .time = time_,
          .number = step_ + 1,
          .earlier_substeps = all_substeps_};
}

void Clock::advance(const Step& step) {
  const double addend = step.dt + lost_;
  previous_time_ = time_;
  time_ += addend;
  lost_ = addend - (time_ - previous_time_);
  dt_ = step.dt;
  substeps_ = step.substeps;
  all_substeps_ += step.substeps;
  deformation_ = step.deformation;
  ++step_;
}

void Clock::save(ArchiveWriter& archive) const {
  archive.write_real("/", "time", time_);
  archive.write_integer("/", "step", step_);
  archive.write_real("/restart", "previous_time", previous_time_);
  archive.write_real("/restart", "time_remainder", lost_);
  archive.write_real("/restart", "dt", dt_);
  if (all_substeps_ == step_) return;
  archive.write_integer("/restart", "substeps", all_substeps_);
  archive.write_integer("/restart", "last_substeps", substeps_);
  archive.write_real("/restart", "deformation", deformation_);
}

void Clock::restore(ArchiveReader& archive) {
  time_ = archive.read_real("/", "time");
  step_ = archive.read_integer("/", "step");
  previous_time_ = archive.read_real("/restart", "previous_time");
  lost_ = archive.read_real("/restart", "time_remainder");
  dt_ = archive.read_real("/restart", "dt");
  // A run that never took a long step saves nothing about substeps.
  const bool took_long_steps = archive.has_attribute("/restart", "substeps");
  all_substeps_ = took_long_steps ? archive.read_integer("/restart", "substeps") : step_;
  substeps_ = took_long_steps ? archive.read_integer("/restart", "last_substeps")
                              : std::min<Index>(step_, 1);
  deformation_ = took_long_steps ? archive.read_real("/restart", "deformation") : 0;
}

}  // namespace batchelor
