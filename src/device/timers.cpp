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
  stream_.record(*interval_.start);
}

Timers::Lap::~Lap() noexcept(false) {
  stream_.record(*interval_.stop);
  interval_.pending = true;
#ifdef BATCHELOR_HAS_CUDA
  nvtxRangePop();
#endif
}

Timers::Timers(Device& device) {
  // More laps than a step of a few scalars queues, so that an interval has long passed when its
  // turn comes again.
  constexpr std::size_t laps_in_flight = 128;
  for (Ring& ring : rings_) {
    while (ring.intervals.size() < laps_in_flight) {
      ring.intervals.push_back({device.make_event(), device.make_event()});
    }
  }
}

void Timers::Ring::settle(Interval& interval) {
  if (!std::exchange(interval.pending, false)) return;
  interval.stop->synchronise();
  seconds += interval.stop->seconds_since(*interval.start);
}

Timers::Interval& Timers::claim(Phase phase) {
  Ring& ring = rings_.at(std::size_t(phase));
  Interval& interval = ring.intervals[ring.next++ % ring.intervals.size()];
  ring.settle(interval);
  return interval;
}

PhaseSeconds Timers::collect() {
  PhaseSeconds totals{};
  for (std::size_t phase = 0; phase < rings_.size(); ++phase) {
    Ring& ring = rings_[phase];
    for (Interval& interval : ring.intervals) ring.settle(interval);
    totals[phase] = std::exchange(ring.seconds, 0);
  }
  return totals;
}

}  // namespace batchelor
