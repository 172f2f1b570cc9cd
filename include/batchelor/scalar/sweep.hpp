// A sweep takes every line of a block along one axis through the CCD operator, once over memory.
// The arithmetic is here; the two drivers, for the GPU and the CPU, differ in how they walk.
#pragma once

#include <cmath>
#include <cstdint>

#include "batchelor/device/stream.hpp"
#include "batchelor/numerics/ccd.hpp"
#include "batchelor/numerics/spline_velocity.hpp"

namespace batchelor {

// All that one side of a point contributes to it: the pole sums of phi and of the flux u phi.
template <class T>
struct LineSums {
  ccd::PoleSums<T> plain;
  ccd::PoleSums<T> flux;

  static constexpr int size = 6;

  BATCHELOR_PORTABLE void add(T phi, T u) {
    plain.add(phi);
    flux.add(u * phi);
  }

  // In the order of the face sums' arrays.
  BATCHELOR_PORTABLE T& operator[](int i) {
    ccd::PoleSums<T>& sums = i < 3 ? plain : flux;
    return i % 3 == 0 ? sums.slow : i % 3 == 1 ? sums.fast : sums.near;
  }
};

enum class Side : std::int8_t { before = -1, after = 1 };

// dt times one axis's share of the rate: -(u D1 phi + D1(u phi)) / 2 + kappa D2 phi - G u.
struct AdvectionDiffusion {
  static constexpr bool advects = true;

  double advection;  // -dt / 2h
  double diffusion;  // kappa dt / h^2
  double source;     // -G dt

  template <class T>
  BATCHELOR_PORTABLE T own(T phi, T u) const {
    using std::fma;
    return fma(T(diffusion * ccd::centre), phi, T(source) * u);
  }
  template <class T>
  BATCHELOR_PORTABLE T add(T total, Side side, const LineSums<T>& sums, T u) const {
    using std::fma;
    const T skew = fma(u, sums.plain.first(), sums.flux.first());
    total = fma(T(side == Side::after ? advection : -advection), skew, total);
    return fma(T(diffusion), sums.plain.second(), total);
  }
  template <class T>
  BATCHELOR_PORTABLE T result(T total) const {
    return total;
  }
};

// D1 phi, or its square.
struct Derivative {
  static constexpr bool advects = false;

  double inverse_spacing;
  bool squared;

  template <class T>
  BATCHELOR_PORTABLE T own(T /*phi*/, T /*u*/) const {
    return T(0.0);
  }
  template <class T>
  BATCHELOR_PORTABLE T add(T total, Side side, const LineSums<T>& sums, T /*u*/) const {
    return side == Side::after ? total + sums.plain.first() : total - sums.plain.first();
  }
  template <class T>
  BATCHELOR_PORTABLE T result(T total) const {
    const T derivative = T(inverse_spacing) * total;
    return squared ? derivative * derivative : derivative;
  }
};

// A rank's block of a scalar: theta = offset + phi, and the Runge-Kutta register q.
struct ScalarArrays {
  double* theta = nullptr;
  double* q = nullptr;
  double offset = 0;
};

// q <- keep q + result, then phi <- phi + move q. A zero skips that read, or that write.
struct Update {
  double keep = 0;
  double move = 0;
  bool store_q = true;
  Index* failed_step = nullptr;  // set to `step`, unless already set, if the new phi overflows
  Index step = 0;
};

// The sums over the points beyond the two ends of each line, stored [plane][sum][lane].
struct Faces {
  double* before = nullptr;
  double* after = nullptr;

  BATCHELOR_PORTABLE static Index place(Index plane, int sum, Index lane, Index lanes) {
    return (plane * LineSums<double>::size + sum) * lanes + lane;
  }
};

struct Sweep {
  int axis = 0;
  LineIndex count;
  LineIndex stride;
  Index first_plane = 0;
  ScalarArrays arrays;
  Knots velocity;
  Update update;
  Faces incoming;  // if null, each line is a whole period of at least ccd::slow_reach points
};

// Terms is AdvectionDiffusion or Derivative.
template <class Terms>
void run_sweep(Stream& stream, const Sweep& sweep, const Terms& terms);

// What the neighbours need from this block: `outgoing.before` for the next one along the lines,
// and `outgoing.after` for the previous one.
template <class Terms>
void sum_faces(Stream& stream, const Sweep& sweep, const Faces& outgoing);

}  // namespace batchelor
