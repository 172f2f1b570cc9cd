// Lets the sources and reactions act on one column of points along y. Each point stands for the
// fluid that is there at one end of the step, and feels what lies along that fluid's path.
#pragma once

#ifndef __CUDACC_RTC__
#include "stiff_solver.hpp"
#endif

namespace batchelor {

// Evaluates the velocity's spline up a column. Across the column it is weighed once for each cell.
class ColumnVelocity {
 public:
  BATCHELOR_PORTABLE ColumnVelocity(const PathArguments& a, int x, int y, int z)
      : refine_(a.refine),
        per_point_(1 / float(a.refine)),
        phase_(y % a.refine),
        row_(a.count[0] / a.refine + 3),
        plane_(static_cast<long long>(row_) * (a.count[1] / a.refine + 3)),
        next_(a.velocity + z / a.refine * plane_ + static_cast<long long>(y / a.refine) * row_ +
              x / a.refine) {
    weigh(float(x % a.refine) * per_point_, along_x_);
    weigh(float(z % a.refine) * per_point_, along_z_);
    for (int knot = 0; knot < 4; ++knot) take_knot();
  }

  // Gives the velocity at one point, and moves on to the next.
  BATCHELOR_PORTABLE void next(double* velocity) {
    if (phase_ == refine_) {
      phase_ = 0;
      take_knot();
    }
    const float t = float(phase_++) * per_point_;
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      velocity[d] =
          fmaf(fmaf(fmaf(cubic_[3][d], t, cubic_[2][d]), t, cubic_[1][d]), t, cubic_[0][d]);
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

  // Moves on by one cell.
  BATCHELOR_PORTABLE void take_knot() {
    float knot[3]{};
    BATCHELOR_UNROLL
    for (int z = 0; z < 4; ++z) {
      float row[3]{};
      BATCHELOR_UNROLL
      for (int x = 0; x < 4; ++x) {
        const PathVelocity c = next_[z * plane_ + x];
        BATCHELOR_UNROLL
        for (int d = 0; d < 3; ++d) row[d] = fmaf(along_x_[x], c.of[d], row[d]);
      }
      BATCHELOR_UNROLL
      for (int d = 0; d < 3; ++d) knot[d] = fmaf(along_z_[z], row[d], knot[d]);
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

  int refine_;
  float per_point_;
  int phase_;  // of the next point in its cell
  int row_;    // the strides of the coefficients
  long long plane_;
  const PathVelocity* next_;
  float along_x_[4]{};
  float along_z_[4]{};
  float knots_[3][3]{};  // the last three along the column
  float cubic_[4][3]{};  // the powers of the fraction of the present cell
};

// One of the kernel's work items, in the indices of the block.
struct PathItem {
  BATCHELOR_PORTABLE static long long count(const PathArguments& a) {
    return static_cast<long long>(a.patches[0]) * a.patches[1] * a.patches[2] *
           (a.patch_points / planes_in_item);
  }

  BATCHELOR_PORTABLE PathItem(const PathArguments& a, long long number) {
    const int parts = a.patch_points / planes_in_item;
    const auto patch = int(number / parts);
    const float rate = a.node_rates[patch];
    nodes = rate < 0 ? 0 : int(fmax(1.0, ceil((rate + a.node_rate_in_time) * a.duration)));
    if (nodes == 0) return;
    const int place[] = {patch % a.patches[0], patch / a.patches[0] % a.patches[1],
                         patch / a.patches[0] / a.patches[1]};
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      const int from = a.patch_start[d] + place[d] * a.patch_points +
                       (d == 2 ? int(number % parts) * planes_in_item : 0);
      const int to = from + (d == 2 ? planes_in_item : a.patch_points);
      first[d] = from > 0 ? from : 0;
      end[d] = to < a.count[d] ? to : a.count[d];
      // No path is longer than the velocity's halo is wide.
      const int margin = 4 * a.refine;
      is_near_face |= a.first[d] + first[d] < margin || a.first[d] + end[d] > a.points[d] - margin;
    }
  }

  int nodes;
  int first[3]{};
  int end[3]{};
  bool is_near_face = false;
};

// Takes a parcel over the rest of its path from the time `s`, and reports a rate that is not
// finite.
template <class Rates>
BATCHELOR_PORTABLE void finish_stiff_path(const PathArguments& a, const Rates& rates,
                                          Parcel<Rates::capacity>& parcel, double s, double h,
                                          long long point) {
  bool was_finite = true;
  for (int n = 0; n < rates.count(); ++n) was_finite &= fabs(parcel.theta[n]) < 1e300;
  if (!was_finite) return;
  const double failed_at = StiffSolver<Rates>(a, rates, parcel).run(s, h);
  if (failed_at < 0) return;
  const auto slopes = rates_on_path(a, rates, parcel, failed_at - a.time)(parcel.theta);
  // A rate that is still finite is about to fail, and then all the scalars are suspects.
  bool is_known = false;
  for (int n = 0; n < rates.count(); ++n) is_known |= !(fabs(slopes.total[n]) < 1e300);
  for (int n = 0; n < rates.count(); ++n) {
    if (is_known && fabs(slopes.total[n]) < 1e300) continue;
    parcel.theta[n] = nan("");
    if (a.fields[n].fault->point < 0) *a.fields[n].fault = {point, failed_at};
  }
}

// The four sums of PathArguments for each scalar.
template <int Capacity>
struct ColumnSums {
  double of[Capacity][4];
};

// Asks the GPU's cache for the fields at one place. A thread has too few registers to keep several
// reads under way itself.
template <class Rates>
BATCHELOR_PORTABLE void prefetch([[maybe_unused]] const PathArguments& a,
                                 [[maybe_unused]] const Rates& rates,
                                 [[maybe_unused]] long long place) {
#ifdef __CUDA_ARCH__
  BATCHELOR_UNROLL
  for (int n = 0; n < rates.count(); ++n) {
    const char* data = static_cast<const char*>(a.fields[n].data);
    asm volatile("prefetch.global.L2 [%0];" ::"l"(data + place * (rates.is_single(n) ? 4 : 8)));
  }
#endif
}

// Advances a column's points, and returns a bit for each that it has left alone because it is
// stiff. If it is told those bits as `stiff`, it advances those points and no others.
template <bool TakesStiff, class Velocity, class Rates>
BATCHELOR_PORTABLE unsigned advance_points(const PathArguments& a, const Rates& rates,
                                           const PathItem& item, int x, int z,
                                           ColumnSums<Rates::capacity>& sums, unsigned stiff) {
  constexpr int capacity = Rates::capacity;
  const int count = rates.count();
  const auto read = [&](long long place, double* held) {
    BATCHELOR_UNROLL
    for (int n = 0; n < count; ++n) {
      const void* data = a.fields[n].data;
      held[n] = rates.is_single(n) ? static_cast<const float*>(data)[place]
                                   : static_cast<const double*>(data)[place];
    }
  };
  const double h = a.duration / item.nodes;
  const int rows = item.end[1] - item.first[1];
  long long place = (static_cast<long long>(z) * a.count[1] + item.first[1]) * a.count[0] + x;
  auto y = double(a.first[1] + item.first[1]);
  Velocity velocity(a, x, item.first[1], z);
  Parcel<capacity> parcel{
      {a.spacing[0] * double(a.first[0] + x), 0, a.spacing[2] * double(a.first[2] + z)},
      {},
      item.is_near_face};
  double ahead[capacity]{};  // each row is read while the one before it is worked on
  read(place, ahead);
  constexpr int lead = 4;  // rows that are on their way to the cache
  const long long stride = a.count[0];
  for (int row = 2; row < lead && row < rows; ++row) prefetch(a, rates, place + row * stride);
  for (int row = 0; row < rows; ++row, ++y, place += stride) {
    double held[capacity]{};
    double before[capacity]{};
    BATCHELOR_UNROLL
    for (int n = 0; n < count; ++n) {
      held[n] = ahead[n];
      parcel.theta[n] = before[n] = rates.is_single(n) ? a.fields[n].base + held[n] : held[n];
      parcel.reacted[n] = 0;
    }
    if (row + 1 < rows) read(place + stride, ahead);
    if (row + lead < rows) prefetch(a, rates, place + lead * stride);
    parcel.origin[1] = a.spacing[1] * y;
    velocity.next(parcel.velocity);
    if (TakesStiff && (stiff >> row & 1) == 0) continue;

    int left = item.nodes;
    double s = 0;
    while (take_explicit_step(a, rates, parcel, s, h) && --left > 0) s += h;
    if (left > 0) {
      stiff |= 1U << row;
      if constexpr (!TakesStiff) continue;
      const long long line = a.first[1] + item.first[1] + row + a.points[1] * (a.first[2] + z);
      finish_stiff_path(a, rates, parcel, s, h, a.first[0] + x + a.points[0] * line);
    }

    BATCHELOR_UNROLL
    for (int n = 0; n < count; ++n) {
      if (!rates.is_changed(n)) continue;
      const double change = parcel.theta[n] - before[n];
      if (rates.is_single(n)) {
        static_cast<float*>(a.fields[n].data)[place] = float(held[n] + change);
      } else {
        static_cast<double*>(a.fields[n].data)[place] = parcel.theta[n];
      }
      const double twice_midway = fma(2.0, held[n], change);
      sums.of[n][0] += change;
      sums.of[n][1] = fma(change, twice_midway, sums.of[n][1]);
      if (!rates.has_reactions()) continue;
      sums.of[n][2] += parcel.reacted[n];
      sums.of[n][3] = fma(parcel.reacted[n], twice_midway, sums.of[n][3]);
    }
  }
  return stiff;
}

// This is seldom needed, so it is kept out of the registers of the loop over the other points.
template <class Velocity, class Rates>
BATCHELOR_OUT_OF_LINE ColumnSums<Rates::capacity> advance_stiff_points(
    const PathArguments& a, const Rates& rates, PathItem item, int x, int z,
    ColumnSums<Rates::capacity> sums, unsigned stiff) {
  advance_points<true, Velocity>(a, rates, item, x, z, sums, stiff);
  return sums;
}

template <class Velocity, class Rates>
BATCHELOR_PORTABLE void advance_column(const PathArguments& a, const Rates& rates,
                                       const PathItem& item, int x, int z,
                                       ColumnSums<Rates::capacity>& sums) {
  const unsigned stiff = advance_points<false, Velocity>(a, rates, item, x, z, sums, 0);
  if (stiff != 0) sums = advance_stiff_points<Velocity>(a, rates, item, x, z, sums, stiff);
}

// Stands in for the velocity if no rate reads x, y or z, since the paths then do not matter.
struct NoVelocity {
  BATCHELOR_PORTABLE NoVelocity(const PathArguments& /*a*/, int /*x*/, int /*y*/, int /*z*/) {}
  BATCHELOR_PORTABLE void next(double* /*velocity*/) {}
};

}  // namespace batchelor
