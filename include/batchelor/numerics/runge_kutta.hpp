// The low-storage Runge-Kutta scheme that advances the fields, and its limits of stability.
#pragma once

#include <array>

#include "batchelor/core/box.hpp"

namespace batchelor {

// One stage does q <- a q + dt rate(y), and then y <- y + b q. It takes y from time `from` to time
// `to`, in units of dt. The first stage never reads q, and what the last leaves in q is never used.
struct Stage {
  double a;
  double b;
  double from;
  double to;
  int number = 0;  // its place among the stages, from 0

  constexpr bool is_first() const { return from == 0; }
  constexpr bool is_last() const { return to == 1; }
};

// Five stages, fourth order, two registers: Carpenter and Kennedy (1994).
inline constexpr std::array<Stage, 5> carpenter_kennedy = [] {
  const std::array c{0.0,
                     1432997174477.0 / 9575080441755,
                     2526269341429.0 / 6820363962896,
                     2006345519317.0 / 3224310063776,
                     2802321613138.0 / 2924317926251,
                     1.0};
  return std::array<Stage, 5>{{
      {0, 1432997174477.0 / 9575080441755, c[0], c[1], 0},
      {-567301805773.0 / 1357537059087, 5161836677717.0 / 13612068292357, c[1], c[2], 1},
      {-2404267990393.0 / 2016746695238, 1720146321549.0 / 2090206949498, c[2], c[3], 2},
      {-3550918686646.0 / 2091501179385, 3134564353537.0 / 4481467310338, c[3], c[4], 3},
      {-1275806237668.0 / 842570457699, 2277821191437.0 / 14882151754819, c[4], c[5], 4},
  }};
}();

// The scheme's region of stability reaches this far along the negative real axis, and along the
// imaginary axis.
inline constexpr double runge_kutta_real_limit = 4.65;
inline constexpr double runge_kutta_imaginary_limit = 3.34;

// The largest stable CFL number of an advection operator whose largest modified wavenumber is
// `largest_kh` / h. It is rounded down to two decimals.
constexpr double stable_cfl(double largest_kh) {
  return double(int(100 * runge_kutta_imaginary_limit / largest_kh)) / 100;
}

inline constexpr Index stage_count = carpenter_kennedy.size();

// One Runge-Kutta step of the flow. A step of the simulation consists of one or more of them.
struct Substep {
  double dt = 0;
  double time = 0;   // at its start
  Index step = 1;    // the number of the step that it belongs to, from 1
  Index number = 1;  // its own number among all the substeps of the run, from 1

  constexpr double time_at(const Stage& stage) const { return time + stage.from * dt; }
};

}  // namespace batchelor
