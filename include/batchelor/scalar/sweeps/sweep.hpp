// A sweep applies the CCD operator to every line of a block along one axis, in one pass over
// memory. This file has the arithmetic. The drivers for the GPU and the CPU share it, and differ
// only in the order in which they visit the points.
#pragma once

#include <cstdint>

#include "batchelor/core/sums.hpp"
#include "batchelor/device/stream.hpp"
#include "batchelor/numerics/ccd.hpp"
#include "batchelor/numerics/spline_velocity.hpp"
#include "batchelor/scalar/kinetics.hpp"

namespace batchelor {

// All that a point needs to know of the points on one side of it: the pole sums of phi, and of the
// flux u phi. Here phi is theta minus its offset.
template <class T>
struct LineSums {
  ccd::PoleSums<T> plain;
  ccd::PoleSums<T> flux;

  static constexpr int size = 6;

  BATCHELOR_PORTABLE void add(T phi, T u) {
    plain.add(phi);
    flux.add(u * phi);
  }

  // Indexes the six sums in the order in which the arrays of face sums store them.
  BATCHELOR_PORTABLE T& operator[](int i) {
    ccd::PoleSums<T>& sums = i < 3 ? plain : flux;
    return i % 3 == 0 ? sums.slow : i % 3 == 1 ? sums.fast : sums.near;
  }
};

enum class Side : std::int8_t { before = -1, after = 1 };

// Sums over the points of a sweep, for the budgets.
struct BudgetSums {
  // The sums of phi times the diffusion term, of the advection term, and of phi times the mean
  // gradient's term.
  Sums<3> transport;
  // The sums of the reaction term, and of phi times that term.
  Sums<2> reaction;

  BATCHELOR_PORTABLE void merge(const BudgetSums& other) {
    transport.merge(other.transport);
    reaction.merge(other.reaction);
  }
};

// The three sums of BudgetSums::transport, before they are multiplied by the terms' coefficients.
// To limit round-off, a driver adds up at most a few hundred points in floats.
template <class T>
struct LineBudgetSums {
  T diffusion{};
  T advection{};
  T flux{};

  template <class Part>
  BATCHELOR_PORTABLE void merge(const LineBudgetSums<Part>& part) {
    diffusion += part.diffusion;
    advection += part.advection;
    flux += part.flux;
  }
};

// Computes dt times one axis's share of the rate, -(u D1 phi + D1(u phi)) / 2 + kappa D2 phi - G u,
// where G is the mean gradient.
struct AdvectionDiffusion {
  static constexpr bool advects = true;
  static constexpr bool reacts = false;

  double advection;  // -dt / 2h
  double diffusion;  // kappa dt / h^2
  double source;     // -G dt

  // A driver calls `begin` for each point with the sums over the points before it, and then
  // `finish` with the sums over the points after it.
  template <class T>
  BATCHELOR_PORTABLE T begin(const LineSums<T>& before, T phi, T u,
                             LineBudgetSums<T>& budget) const {
    const T skew = multiply_add(u, before.plain.first(), before.flux.first());
    const T second = multiply_add(as<T>(ccd::centre), phi, before.plain.second());
    budget = {multiply_add(phi, second, budget.diffusion), budget.advection - skew, budget.flux};
    return multiply_add(as<T>(diffusion), second,
                        multiply_add(as<T>(-advection), skew, as<T>(source) * u));
  }
  template <class T>
  BATCHELOR_PORTABLE T finish(T begun, const LineSums<T>& after, T phi, T u,
                              LineBudgetSums<T>& budget) const {
    const T skew = multiply_add(u, after.plain.first(), after.flux.first());
    const T second = after.plain.second();
    budget = {multiply_add(phi, second, budget.diffusion), budget.advection + skew, budget.flux};
    return multiply_add(as<T>(diffusion), second, multiply_add(as<T>(advection), skew, begun));
  }

  // The driver adds u phi to the budget's flux only along an axis that has a mean gradient.
  BATCHELOR_PORTABLE bool needs_flux() const { return source != 0; }
  BATCHELOR_PORTABLE Sums<3> weigh(const LineBudgetSums<double>& budget) const {
    return {{diffusion * budget.diffusion, advection * budget.advection, source * budget.flux}};
  }
};

// Adds dt times the reactions' rate to advection and diffusion. It cannot be used along x. Nor can
// it be used in the sweep that updates theta, because the other reactants have yet to read theta.
struct Reacting : AdvectionDiffusion {
  static constexpr bool reacts = true;

  Kinetics kinetics;
};

// Computes D1 phi or D2 phi. In the places of the budget's first two sums it adds up
// phi D2 phi and the square of the derivative. It never moves theta.
struct Derivative {
  static constexpr bool advects = false;
  static constexpr bool reacts = false;
  enum class Kind : std::uint8_t { first, second };

  double inverse_spacing;
  Kind kind;

  template <class T>
  BATCHELOR_PORTABLE T begin(const LineSums<T>& before, T phi, T /*u*/,
                             LineBudgetSums<T>& budget) const {
    const T second = multiply_add(as<T>(ccd::centre), phi, before.plain.second());
    budget.diffusion = multiply_add(phi, second, budget.diffusion);
    return kind == Kind::second ? second : before.plain.first();
  }
  template <class T>
  BATCHELOR_PORTABLE T finish(T begun, const LineSums<T>& after, T phi, T /*u*/,
                              LineBudgetSums<T>& budget) const {
    const T second = after.plain.second();
    budget.diffusion = multiply_add(phi, second, budget.diffusion);
    if (kind == Kind::second) return as<T>(inverse_spacing * inverse_spacing) * (begun + second);
    const T derivative = as<T>(inverse_spacing) * (after.plain.first() - begun);
    budget.advection = multiply_add(derivative, derivative, budget.advection);
    return derivative;
  }

  BATCHELOR_PORTABLE static bool needs_flux() { return false; }
  BATCHELOR_PORTABLE Sums<3> weigh(const LineBudgetSums<double>& budget) const {
    return {{inverse_spacing * inverse_spacing * budget.diffusion, budget.advection, 0}};
  }
};

// A rank's block of a scalar: theta = offset + phi, and the Runge-Kutta register q.
struct ScalarArrays {
  void* theta = nullptr;
  void* q = nullptr;
  double offset = 0;
  Precision precision = Precision::fp64;  // also of its velocity, its face sums and its arithmetic
};

// Says what a sweep does with its result: q <- keep q + result, and then phi <- phi + move q. If
// `keep` is zero, q is not read, and if `move` is zero, theta is not written.
struct Update {
  double keep = 0;
  double move = 0;
  bool store_q = true;
  Index* failed_step = nullptr;  // set to `step`, unless already set, if the new phi overflows
  Index step = 0;
};

// The sums over the points beyond the two ends of each line, stored [plane][sum][lane].
struct Faces {
  void* before = nullptr;
  void* after = nullptr;

  BATCHELOR_PORTABLE static Index place(Index plane, int sum, Index lane, Index lanes) {
    return (plane * LineSums<double>::size + sum) * lanes + lane;
  }
};

// All that a driver needs to know for one sweep, apart from the terms.
struct Sweep {
  int axis = 0;
  LineIndex count;
  LineIndex stride;
  Index first_plane = 0;
  ScalarArrays arrays;
  Knots velocity;
  Update update;
  Faces incoming;  // if null, each line is a whole period of at least ccd::slow_reach points
  BudgetSums* budget_parts = nullptr;  // if not null, room for most_budget_parts
};

// Returns a bound on the number of partial budget sums that a sweep writes. Each of them covers at
// least as many lines of a plane as a CPU's SIMD vector has doubles.
Index most_budget_parts(const LineIndex& count);

// Runs a sweep, and returns the number of partial budget sums. Terms is AdvectionDiffusion,
// Reacting or Derivative.
template <class Terms>
Index run_sweep(Stream& stream, const Sweep& sweep, const Terms& terms);

// Computes the face sums that the neighbours need from this block: `outgoing.before` for the next
// block along the lines, and `outgoing.after` for the previous one.
template <class Terms>
void sum_faces(Stream& stream, const Sweep& sweep, const Faces& outgoing);

}  // namespace batchelor
