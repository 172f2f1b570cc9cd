// What one GPU thread does with the eight points of a line that it holds in registers.
#pragma once

#include "batchelor/scalar/sweep.hpp"

namespace batchelor::gpu {

using Values = std::array<double, segment_points>;

struct Segment {
  Values phi{};
  Values u{};

  // Moves `sums` over the first `count` points, away from the side on which they were gathered,
  // and calls visit(i, sums) on coming to each.
  template <Side From, class Visit>
  __device__ __forceinline__ void walk(LineSums<double>& sums, int count,
                                       const Visit& visit) const {
#pragma unroll
    for (int j = 0; j < segment_points; ++j) {
      const int i = From == Side::before ? j : segment_points - 1 - j;
      if (i >= count) continue;
      visit(i, sums);
      sums.add(phi[i], u[i]);
    }
  }

  template <Side From>
  __device__ __forceinline__ LineSums<double> pass(LineSums<double> sums, int count) const {
    walk<From>(sums, count, [](int, const LineSums<double>&) {});
    return sums;
  }
};

// One line's place in memory. Spacing is that of the velocity's knots, or zero for no velocity.
template <int Spacing, bool AlongX>
class Line {
 public:
  __device__ Line(const Sweep& sweep, Index lane, Index plane)
      : sweep_(sweep), origin_(lane * sweep.stride.lane + plane * sweep.stride.plane) {
    if constexpr (Spacing > 0) knots_ = sweep.velocity.line(int(lane), plane);
  }

  __device__ __forceinline__ void read(const double* array, int start, int count,
                                       Values& values) const {
    const double* from = array + origin_ + start * step();
    if (paired(count)) {
#pragma unroll
      for (int i = 0; i < segment_points; i += 2) {
        const double2 pair = *reinterpret_cast<const double2*>(from + i);
        values[i] = pair.x;
        values[i + 1] = pair.y;
      }
      return;
    }
#pragma unroll
    for (int i = 0; i < segment_points; ++i) values[i] = i < count ? from[i * step()] : 0;
  }

  __device__ __forceinline__ void write(double* array, int start, int count,
                                        const Values& values) const {
    double* to = array + origin_ + start * step();
    if (paired(count)) {
#pragma unroll
      for (int i = 0; i < segment_points; i += 2) {
        *reinterpret_cast<double2*>(to + i) = {values[i], values[i + 1]};
      }
      return;
    }
#pragma unroll
    for (int i = 0; i < segment_points; ++i) {
      if (i < count) to[i * step()] = values[i];
    }
  }

  // `start` is a multiple of Spacing.
  __device__ __forceinline__ Segment segment(int start, int count) const {
    Segment segment;
    if (count == 0) return segment;
    read(sweep_.arrays.theta, start, count, segment.phi);
    if constexpr (Spacing > 0) {
      std::array<double, Knots::needed(segment_points, Spacing)> knots;
#pragma unroll
      for (int k = 0; k < int(knots.size()); ++k) knots[k] = knots_[unsigned(start) / Spacing + k];
      refine_segment<Spacing>(knots.data(), segment.u.data());
    }
#pragma unroll
    for (double& value : segment.phi) value -= sweep_.arrays.offset;
    return segment;
  }

 private:
  __device__ __forceinline__ Index step() const { return AlongX ? 1 : sweep_.stride.along; }
  // Whether a segment can move in 16-byte words.
  __device__ __forceinline__ bool paired(int count) const {
    return AlongX && count == segment_points && sweep_.count.along % 2 == 0;
  }

  const Sweep& sweep_;
  Index origin_;
  Knots::Line knots_{};
};

// The sums that `Terms` needs: without a velocity there is no flux.
template <class Terms>
inline constexpr int sums_used = Terms::advects ? LineSums<double>::size : 3;

// Calls work(spacing, along_x) with constants.
template <class Terms, class Work>
void with_line_kind(const Sweep& sweep, const Work& work) {
  const auto with_axis = [&](auto spacing) {
    if (sweep.axis == 0) {
      work(spacing, std::true_type{});
    } else {
      work(spacing, std::false_type{});
    }
  };
  if constexpr (Terms::advects) {
    with_spacing(sweep.velocity.spacing, with_axis);
  } else {
    with_axis(std::integral_constant<int, 0>{});
  }
}

}  // namespace batchelor::gpu
