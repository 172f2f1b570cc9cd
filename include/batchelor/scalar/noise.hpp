// Where a scalar is zero and its rate grows with it, as ahead of a Fisher front, the least error
// would grow until it filled the box. So the rates of such a scalar do not see values as small as
// its errors. NVRTC compiles this file too, so it includes nothing there.
#pragma once

#ifndef __CUDACC_RTC__
#include "batchelor/core/portable.hpp"
#endif

namespace batchelor {

// Zero up to `noise`, theta itself from twice that, and a straight line between.
template <class T>
BATCHELOR_PORTABLE T above_noise(T theta, T noise) {
  const T ramp = 2 * (theta - noise);
  return ramp < 0 ? 0 : ramp < theta ? ramp : theta;
}

// A scalar with no level of noise may have either sign.
BATCHELOR_PORTABLE double as_seen_by_rates(double theta, double noise) {
  return noise > 0 ? above_noise(theta, noise) : theta;
}

}  // namespace batchelor
