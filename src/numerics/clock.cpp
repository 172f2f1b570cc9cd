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

double Clock::limit(double dt, double end) const {
  return time_ + dt > end * (1 + round_off) ? (end - time_) - lost_ : dt;
}

void Clock::advance(double dt) {
  const double addend = dt + lost_;
  previous_time_ = time_;
  time_ += addend;
  lost_ = addend - (time_ - previous_time_);
  dt_ = dt;
  ++step_;
}

void Clock::save(ArchiveWriter& archive) const {
  archive.write_real("/", "time", time_);
  archive.write_integer("/", "step", step_);
  archive.write_real("/restart", "previous_time", previous_time_);
  archive.write_real("/restart", "time_remainder", lost_);
  archive.write_real("/restart", "dt", dt_);
}

void Clock::restore(ArchiveReader& archive) {
  time_ = archive.read_real("/", "time");
  step_ = archive.read_integer("/", "step");
  previous_time_ = archive.read_real("/restart", "previous_time");
  lost_ = archive.read_real("/restart", "time_remainder");
  dt_ = archive.read_real("/restart", "dt");
}

}  // namespace batchelor
