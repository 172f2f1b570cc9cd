// Where a scalar rests in an unstable state, as it does ahead of a Fisher front, the least error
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

struct Noise {
  double ground = 0;  // the unstable state
  double level = 0;   // negative if the scalar lies below that state, and zero for no noise
  bool has_two_sides = false;  // whether the scalar lies both above and below it

  // The value that the rates see.
  BATCHELOR_PORTABLE double hidden_from(double theta) const {
    if (level == 0) return theta;
    const double side = (has_two_sides ? theta - ground : level) > 0 ? 1 : -1;
    return ground + side * above_noise(side * (theta - ground), level > 0 ? level : -level);
  }
};

}  // namespace batchelor
