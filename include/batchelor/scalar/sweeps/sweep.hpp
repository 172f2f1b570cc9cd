// A sweep takes every line of a block along one axis through the CCD operator, once over memory.
// The arithmetic is here; the two drivers, for the GPU and the CPU, differ in how they walk.
#pragma once

#include <cstdint>

#include "batchelor/core/sums.hpp"
#include "batchelor/device/stream.hpp"
#include "batchelor/numerics/ccd.hpp"
#include "batchelor/numerics/spline_velocity.hpp"
#include "batchelor/scalar/kinetics.hpp"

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

// Sums over the points of a sweep, for the budgets.
struct BudgetSums {
  Sums<3> transport;  // phi times the diffusion term, the advection term, phi times the gradient's
  Sums<2> reaction;   // that term, and phi times it

  BATCHELOR_PORTABLE void merge(const BudgetSums& other) {
    transport.merge(other.transport);
    reaction.merge(other.reaction);
  }
};

// Its first three, before the terms' coefficients. A driver sums only a few hundred points in
// floats.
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

// dt times one axis's share of the rate: -(u D1 phi + D1(u phi)) / 2 + kappa D2 phi - G u.
struct AdvectionDiffusion {
  static constexpr bool advects = true;
  static constexpr bool reacts = false;

  double advection;  // -dt / 2h
  double diffusion;  // kappa dt / h^2
  double source;     // -G dt

  // A driver takes each point through these two in turn.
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

// The same, with dt times the reactions' rate. Not along x, nor in a sweep that moves theta: the
// other reactants have yet to read it.
struct Reacting : AdvectionDiffusion {
  static constexpr bool reacts = true;

  Kinetics kinetics;
};

// D1 phi, or its square. Its budget is that of diffusion at unit rate.
struct Derivative {
  static constexpr bool advects = false;
  static constexpr bool reacts = false;

  double inverse_spacing;
  bool squared;

  template <class T>
  BATCHELOR_PORTABLE T begin(const LineSums<T>& before, T phi, T /*u*/,
                             LineBudgetSums<T>& budget) const {
    budget.diffusion += phi * (as<T>(ccd::centre) * phi + before.plain.second());
    return before.plain.first();
  }
  template <class T>
  BATCHELOR_PORTABLE T finish(T begun, const LineSums<T>& after, T phi, T /*u*/,
                              LineBudgetSums<T>& budget) const {
    budget.diffusion += phi * after.plain.second();
    const T derivative = as<T>(inverse_spacing) * (after.plain.first() - begun);
    return squared ? derivative * derivative : derivative;
  }

  BATCHELOR_PORTABLE static bool needs_flux() { return false; }
  BATCHELOR_PORTABLE Sums<3> weigh(const LineBudgetSums<double>& budget) const {
    return {{inverse_spacing * inverse_spacing * budget.diffusion, 0, 0}};
  }
};

// A rank's block of a scalar: theta = offset + phi, and the Runge-Kutta register q.
struct ScalarArrays {
  void* theta = nullptr;
  void* q = nullptr;
  double offset = 0;
  Precision precision = Precision::fp64;  // also of its velocity, its face sums and its arithmetic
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
  void* before = nullptr;
  void* after = nullptr;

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
  BudgetSums* budget_parts = nullptr;  // if not null, room for most_budget_parts
};

// A part covers at least as many lines of a plane as a CPU's vector has doubles.
Index most_budget_parts(const LineIndex& count);

// Terms is one of the three above. Returns the number of parts of the budget.
template <class Terms>
Index run_sweep(Stream& stream, const Sweep& sweep, const Terms& terms);

// What the neighbours need from this block: `outgoing.before` for the next one along the lines,
// and `outgoing.after` for the previous one.
template <class Terms>
void sum_faces(Stream& stream, const Sweep& sweep, const Faces& outgoing);

}  // namespace batchelor
