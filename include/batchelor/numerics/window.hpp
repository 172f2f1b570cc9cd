// A formula may differ from its surroundings in a narrow window of a scalar's values, which a step
// could jump without a trace. NVRTC compiles this file too, so it includes nothing there.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>

#include "batchelor/core/portable.hpp"
#endif

namespace batchelor {

struct Windows {
  // They all lie between these values.
  double low = 1e300;
  double high = -1e300;
  double narrowest = 1e300;

  BATCHELOR_PORTABLE bool exist() const { return low <= high; }
  BATCHELOR_PORTABLE void merge(const Windows& other) {
    *this = {fmin(low, other.low), fmax(high, other.high), fmin(narrowest, other.narrowest)};
  }
  // How far values between `from` and `to` may move in a step, if a window needs that many steps.
  BATCHELOR_PORTABLE double longest_move(double from, double to, double steps) const {
    return narrowest / steps + fmax(0.0, fmax(low - to, from - high));
  }
};

}  // namespace batchelor
