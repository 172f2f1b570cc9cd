#pragma once

#include "batchelor/device/for_each.hpp"
#include "batchelor/flow/flow.hpp"

namespace batchelor {

struct Curl {
  BATCHELOR_PORTABLE Mode operator()(const Real3& k, const Mode& u) const { return curl(k, u); }
};

template <class Operator>
struct ApplyToModes {
  Spectrum<Mode> spectrum;
  View<const Mode> velocity;
  ModeSet set;
  Operator apply;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    spectrum.set(m, apply(set.k(m), velocity[m]));
  }
};

// Returns, at the flow's points, the vector field whose modes are apply(k, u). It borrows the
// flow's workspace for the result, and works on the flow's stream.
template <class Operator>
auto at_flow_points(Flow& flow, const Operator& apply) {
  for_each(
      flow.site().stream, flow.modes().box,
      ApplyToModes<Operator>{flow.fft().spectrum<Mode>(), flow.modes(), flow.site().modes, apply});
  auto points = flow.borrow_workspace("a derivative of the velocity");
  flow.fft().inverse(points->front());
  return points;
}

}  // namespace batchelor
