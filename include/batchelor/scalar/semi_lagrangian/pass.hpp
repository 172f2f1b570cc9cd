// A pass moves every line of a block along one axis, in place. Each point takes the value at its
// departure point, with that axis's share of the diffusion and of the mean gradient.
#pragma once

#include <functional>

#include "batchelor/device/stream.hpp"
#include "batchelor/numerics/spline_velocity.hpp"

namespace batchelor {

// No pass stretches a line by more than this, or by less than its reciprocal. Beyond that the
// factoring is not trusted, and the map folds where the stretch reaches zero.
inline constexpr double most_stretch = 6;

// What a pass needs from beyond the two ends of each line, stored [plane][distance][lane]. They are
// values of phi = theta - offset, nearest first. The last two are not the field's own: they are
// chosen to give the same pole sums as all the points from there on, so that the line can be taken
// as zero beyond them.
struct Ghosts {
  void* before = nullptr;
  void* after = nullptr;
  int depth = 0;

  // The depth that serves shifts of up to that many points. One more point allows for the drift
  // that diffusion adds to a shift, and four more for the stencils.
  static constexpr int depth_for(int shift) { return shift + 1 + 4 + 2; }

  BATCHELOR_PORTABLE Index place(Index plane, Index distance, Index lane, Index lanes) const {
    return (plane * depth + distance) * lanes + lane;
  }
};

// Sums over the points of a pass. T is a number, or a vector of numbers on neighbouring lines.
template <class T>
struct PassSums {
  // These three are of the new phi, and are always made.
  T phi{};
  T rest_of_phi{};  // what rounding has left out of that, which would otherwise be taken for mass
  T phi_squared{};
  // The rest are for the budgets. They are taken half-way through the pass, which makes them of
  // second order. The derivatives are those along the line.
  T slope_squared{};      // corrected for half of the stretching
  T curvature_squared{};  // which gives the correction for half of the diffusion
  T shift_times_phi{};    // these three are made `with_flux`, with budgets or without
  T shift{};
  T midway_phi{};

  template <class Part, class Convert>
  BATCHELOR_PORTABLE void add(const PassSums<Part>& part, const Convert& convert) {
    phi += convert(part.phi);
    rest_of_phi += convert(part.rest_of_phi);
    phi_squared += convert(part.phi_squared);
    slope_squared += convert(part.slope_squared);
    curvature_squared += convert(part.curvature_squared);
    shift_times_phi += convert(part.shift_times_phi);
    shift += convert(part.shift);
    midway_phi += convert(part.midway_phi);
  }
  template <class Part>
  BATCHELOR_PORTABLE void merge(const PassSums<Part>& part) {
    add(part, std::identity{});
  }
};

struct Pass {
  int axis = 0;
  LineIndex count;
  LineIndex stride;
  Index first_plane = 0;
  void* theta = nullptr;
  Precision precision = Precision::fp64;  // also of the shift, the ghosts and the arithmetic
  double offset = 0;
  Knots shift;                    // in cells of the flow's grid, with coefficients along the line
  double stretch = most_stretch;  // bounds the factor by which the shift stretches a line
  Ghosts ghosts;
  double diffusion = 0;  // kappa dt / h^2
  double rise = 0;       // the mean gradient times h
  bool with_budgets = false;
  bool with_flux = false;  // which is needed along a mean gradient, and along the buoyancy
  // Whether values far below the field's round-off matter, as they do ahead of a front. Single
  // precision then follows the filter's poles as far as double precision does.
  bool keeps_tails = false;
  PassSums<double>* parts = nullptr;  // room for most_pass_parts
};

// A pass leaves its sums in parts, of which there are at most this many.
Index most_pass_parts(const LineIndex& count);

// Returns the number of parts that it leaves.
Index run_pass(Stream& stream, const Pass& pass);

}  // namespace batchelor
