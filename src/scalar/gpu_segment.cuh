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

// Up to eight points of a line: first, first + every, and so on.
struct Picks {
  int first;
  int every;
  int count;
};

// One line's place in memory. Spacing is that of the velocity's knots, or zero for no velocity.
template <int Spacing, bool AlongX>
class Line {
 public:
  __device__ Line(const Sweep& sweep, Index lane, Index plane)
      : sweep_(sweep), origin_(lane * sweep.stride.lane + plane * sweep.stride.plane) {
    if constexpr (Spacing > 0) knots_ = sweep.velocity.line(int(lane), plane);
  }

  __device__ __forceinline__ Values read(const double* array, const Picks& picks) const {
    const double* from = array + place(picks.first);
    Values values;
#pragma unroll
    for (int i = 0; i < segment_points; ++i) {
      values[i] = i < picks.count ? from[i * picks.every * step()] : 0;
    }
    return values;
  }

  __device__ __forceinline__ void write(double* array, const Picks& picks,
                                        const Values& values) const {
    double* to = array + place(picks.first);
#pragma unroll
    for (int i = 0; i < segment_points; ++i) {
      if (i < picks.count) to[i * picks.every * step()] = values[i];
    }
  }

  __device__ __forceinline__ Values phi(Values theta) const {
#pragma unroll
    for (double& value : theta) value -= sweep_.arrays.offset;
    return theta;
  }

  // On the segment that starts at a multiple of Spacing, if it has any points.
  __device__ __forceinline__ Values velocity(int start, int count) const {
    Values u{};
    if constexpr (Spacing > 0) {
      if (count == 0) return u;
      std::array<double, Knots::needed(segment_points, Spacing)> knots;
#pragma unroll
      for (int k = 0; k < int(knots.size()); ++k) knots[k] = knots_[unsigned(start) / Spacing + k];
      refine_segment<Spacing>(knots.data(), u.data());
    }
    return u;
  }

  // Start bringing memory into the L2 cache. Neighbouring lines share cache lines, so each asks
  // for a different part of its segment, by its `turn` among them.
  __device__ __forceinline__ void prefetch(const double* array, int start, int turn) const {
    fetch(array + place(AlongX ? start : start + turn % segment_points));
  }
  __device__ __forceinline__ void prefetch_velocity(int start, int turn) const {
    if constexpr (Spacing > 0) {
      constexpr int fresh = segment_points / Spacing;
      constexpr int known = int(Knots::needed(segment_points, Spacing)) - fresh;
      const Index knot = unsigned(start) / Spacing + known + (AlongX ? 0 : turn % fresh);
      fetch(knots_.data + knot * knots_.along_stride + turn % 4 * knots_.lane_stride);
    }
  }

 private:
  __device__ __forceinline__ static void fetch(const double* address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
  }
  __device__ __forceinline__ Index step() const { return AlongX ? 1 : sweep_.stride.along; }
  __device__ __forceinline__ Index place(int point) const { return origin_ + point * step(); }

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
