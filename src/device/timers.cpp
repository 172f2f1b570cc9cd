#include "batchelor/device/timers.hpp"

#include <utility>

#ifdef BATCHELOR_HAS_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

namespace batchelor {

Timers::Lap::Lap(Timers& timers, Phase phase, Stream& stream)
    : interval_(timers.claim(phase)), stream_(stream) {
#ifdef BATCHELOR_HAS_CUDA
  nvtxRangePushA(phase_names.at(std::size_t(phase)));
#endif
  if (interval_ != nullptr) stream_.record(*interval_->start);
}

Timers::Lap::~Lap() noexcept(false) {
  if (interval_ != nullptr) stream_.record(*interval_->stop);
#ifdef BATCHELOR_HAS_CUDA
  nvtxRangePop();
#endif
}

Timers::Timers(Device& device) : on_gpu_(device.is_gpu()) {
  // The ring holds more laps than one step of a few scalars queues, so an interval's events have
  // long passed by the time that it is reused.
  constexpr std::size_t laps_in_flight = 128;
  for (Ring& ring : rings_) {
    while (ring.intervals.size() < laps_in_flight) {
      ring.intervals.push_back({device.make_event(), device.make_event()});
    }
  }
}

void Timers::Ring::settle(Interval& interval) {
  const int laps = std::exchange(interval.laps, 0);
  if (laps == 0) return;
  interval.stop->synchronise();
  const double lap = interval.stop->seconds_since(*interval.start);
  seconds += laps * lap;
  usual_lap += usual_lap == 0 ? lap : (lap - usual_lap) / 16;
}

Timers::Interval* Timers::claim(Phase phase) {
  constexpr double short_lap = 2e-4;
  constexpr int one_in = 13;  // a prime, so that the sample visits every lap of a step in turn
  Ring& ring = rings_.at(std::size_t(phase));
  const bool computes = phase <= Phase::sweeps || phase == Phase::passes;
  const bool sampled = on_gpu_ && computes && ring.usual_lap > 0 && ring.usual_lap < short_lap;
  if (++ring.untimed < one_in && sampled) return nullptr;
  Interval& interval = ring.intervals[ring.next++ % ring.intervals.size()];
  ring.settle(interval);
  interval.laps = std::exchange(ring.untimed, 0);
  return &interval;
}

PhaseSeconds Timers::collect() {
  PhaseSeconds totals{};
  for (std::size_t phase = 0; phase < rings_.size(); ++phase) {
    Ring& ring = rings_[phase];
    for (Interval& interval : ring.intervals) ring.settle(interval);
    totals[phase] =
        std::exchange(ring.seconds, 0) + std::exchange(ring.untimed, 0) * ring.usual_lap;
  }
  return totals;
}

}  // namespace batchelor
