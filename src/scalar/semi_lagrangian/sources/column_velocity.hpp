// The velocities of the fluid's paths from one column of points along y.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>

#include "batchelor/device/cache_hints.hpp"
#include "path_arguments.hpp"
#endif

namespace batchelor {

// Evaluates the velocity's spline up a column. Across the column it is weighed once for each cell.
class ColumnVelocity {
 public:
  // Four columns of one cell need the same four taps along x. With `shares_taps`, their threads on
  // a GPU make one each. The first `columns` threads of the warp must then all take part.
  BATCHELOR_PORTABLE ColumnVelocity(const PathArguments& a, int x, int y, int z, bool shares_taps,
                                    int columns)
      : shares_taps_(shares_taps),
        lanes_(~0U >> (32 - columns)),
        refine_(float(a.refine)),
        per_point_(1 / refine_),
        phase_(float(y % a.refine)),
        row_(a.count[0] / a.refine + 3),
        plane_(static_cast<long long>(row_) * (a.count[1] / a.refine + 3)),
        next_(a.velocity + z / a.refine * plane_ + static_cast<long long>(y / a.refine) * row_ +
              x / a.refine + (shares_taps ? x % 4 : 0)) {
    // Between them, the threads of a warp fetch the first eight knots of all its columns.
    const PathVelocity* const knot =
        next_ + static_cast<long long>(x % 8) * row_ + x % 32 / 8 - x % 4;
    BATCHELOR_UNROLL
    for (int tap = 0; tap < 4; ++tap) {
      if (shares_taps) prefetch(knot + tap * plane_);
    }
    weigh(float(x % a.refine) * per_point_, along_x_);
    weigh(float(z % a.refine) * per_point_, along_z_);
    BATCHELOR_UNROLL
    for (int knot = 0; knot < 4; ++knot) take_knot();
  }

  // Gives their velocities to the parcels of the next few points, which must lie in one cell.
  template <class Parcel, int Count>
  BATCHELOR_PORTABLE void give(Parcel (&parcels)[Count]) {
    if (phase_ == refine_) {
      phase_ = 0;
      take_knot();
    }
    BATCHELOR_UNROLL
    for (Parcel& parcel : parcels) {
      const float t = phase_++ * per_point_;
      BATCHELOR_UNROLL
      for (int d = 0; d < 3; ++d) {
        parcel.velocity[d] =
            fmaf(fmaf(fmaf(cubic_[3][d], t, cubic_[2][d]), t, cubic_[1][d]), t, cubic_[0][d]);
      }
    }
  }

 private:
  BATCHELOR_PORTABLE static void weigh(float t, float* weights) {
    const float s = 1 - t;
    constexpr float sixth = 1.0F / 6;
    weights[0] = sixth * s * s * s;
    weights[1] = sixth * (4 - 3 * t * t * (1 + s));
    weights[2] = sixth * (4 - 3 * s * s * (1 + t));
    weights[3] = sixth * t * t * t;
  }

  BATCHELOR_PORTABLE PathVelocity weighed_along_z(const PathVelocity* first) const {
    PathVelocity tap{};
    BATCHELOR_UNROLL
    for (int z = 0; z < 4; ++z) {
      const PathVelocity c = first[z * plane_];
      BATCHELOR_UNROLL
      for (int d = 0; d < 3; ++d) tap.of[d] = fmaf(along_z_[z], c.of[d], tap.of[d]);
    }
    return tap;
  }

  // What the thread at that place among this one's four has made.
  BATCHELOR_PORTABLE PathVelocity from_neighbour(PathVelocity own, [[maybe_unused]] int x) const {
#ifdef __CUDA_ARCH__
    BATCHELOR_UNROLL
    for (float& component : own.of) component = __shfl_sync(lanes_, component, x, 4);
#endif
    return own;
  }

  // Moves on by one cell.
  BATCHELOR_PORTABLE void take_knot() {
    const PathVelocity own = weighed_along_z(next_);
    float knot[3]{};
    BATCHELOR_UNROLL
    for (int x = 0; x < 4; ++x) {
      const PathVelocity tap = shares_taps_ ? from_neighbour(own, x)
                               : x == 0     ? own
                                            : weighed_along_z(next_ + x);
      BATCHELOR_UNROLL
      for (int d = 0; d < 3; ++d) knot[d] = fmaf(along_x_[x], tap.of[d], knot[d]);
    }
    next_ += row_;
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      const float rise = knots_[2][d] - knots_[0][d];
      const float bend = (knots_[0][d] - knots_[1][d]) + (knots_[2][d] - knots_[1][d]);
      cubic_[0][d] = fmaf(1.0F / 6, bend, knots_[1][d]);
      cubic_[1][d] = 0.5F * rise;
      cubic_[2][d] = 0.5F * bend;
      cubic_[3][d] = (1.0F / 6) * fmaf(3, knots_[1][d] - knots_[2][d], knot[d] - knots_[0][d]);
      knots_[0][d] = knots_[1][d];
      knots_[1][d] = knots_[2][d];
      knots_[2][d] = knot[d];
    }
  }

  bool shares_taps_;
  unsigned lanes_;
  float refine_;
  float per_point_;
  float phase_;  // of the next point in its cell
  int row_;      // the strides of the coefficients
  long long plane_;
  const PathVelocity* next_;
  float along_x_[4]{};
  float along_z_[4]{};
  float knots_[3][3]{};  // the last three along the column
  float cubic_[4][3]{};  // the powers of the fraction of the present cell
};

// Stands in for the velocity if no rate reads x, y or z, since the paths then do not matter.
struct NoVelocity {
  template <class... Unused>
  BATCHELOR_PORTABLE explicit NoVelocity(const Unused&... /*unused*/) {}
  template <class Parcels>
  BATCHELOR_PORTABLE void give(Parcels& /*parcels*/) {}
};

}  // namespace batchelor
