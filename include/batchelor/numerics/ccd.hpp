// Eighth-order combined compact differences (Mahesh 1998) on a periodic line, in pole form. With
// L_i = f_{i-1} + r L_{i-1} and R_i = f_{i+1} + r R_{i+1} for each of three poles r,
//
//   h f'_i = sum_r a_r (R_i - L_i),     h^2 f''_i = sum_r b_r (R_i + L_i) + centre f_i.
//
// This is the solution of the scheme's block system, not an approximation to it.
#pragma once

#include "batchelor/core/box.hpp"
#include "batchelor/numerics/multiply_add.hpp"

namespace batchelor::ccd {

// The poles are the roots of 3r^4 + 33r^3 + 68r^2 + 33r + 3 that lie inside the unit circle. The
// third pole is zero.
inline constexpr double slow_pole = -0.53494178957611007826;
inline constexpr double fast_pole = -0.11795596507215430847;
inline constexpr double centre = -3.39651721964676955071;

// Points further away than these add less than 1e-17 of their value to a pole's sum.
inline constexpr int slow_reach = 64;
inline constexpr int fast_reach = 24;
// In single precision 1e-8 is small enough, so the reaches are shorter.
inline constexpr int single_slow_reach = 32;
inline constexpr int single_fast_reach = 16;

// The largest modified wavenumbers of the first derivative, times h, and of the second, times h^2.
inline constexpr double largest_first_symbol = 2.282;
inline constexpr double largest_second_symbol = 88.0 / 9;

// The sums L or R for the three poles. `near` belongs to the pole at zero, so it is just the
// neighbouring value. T is a number, or a SIMD vector of numbers from neighbouring lines.
template <class T>
struct PoleSums {
  T slow{};
  T fast{};
  T near{};

  // Advances the sums past a point that holds `value`.
  BATCHELOR_PORTABLE void add(T value) {
    slow = multiply_add(as<T>(slow_pole), slow, value);
    fast = multiply_add(as<T>(fast_pole), fast, value);
    near = value;
  }

  BATCHELOR_PORTABLE T first() const {
    return weigh(0.68841919732657886489, 0.22500567072133116422, 1.0 / 36);
  }
  BATCHELOR_PORTABLE T second() const {
    return weigh(0.83801250116262843117, 0.98803037004827121203, 29.0 / 108);
  }

 private:
  BATCHELOR_PORTABLE T weigh(double for_slow, double for_fast, double for_near) const {
    return multiply_add(as<T>(for_slow), slow,
                        multiply_add(as<T>(for_fast), fast, as<T>(for_near) * near));
  }
};

}  // namespace batchelor::ccd
