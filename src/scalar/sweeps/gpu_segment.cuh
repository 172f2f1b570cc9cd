// The work of one GPU thread on a segment, which is the eight points of a line that it holds in
// registers.
#pragma once

#include "batchelor/scalar/sweeps/sweep.hpp"

namespace batchelor::gpu {

template <class T>
using Values = std::array<T, segment_points>;

template <class T>
struct Segment {
  Values<T> phi{};
  Values<T> u{};

  // Advances `sums` over the first `count` points of the segment, starting from the side `From`. It
  // calls visit(i, sums) at each point, before adding that point to the sums.
  template <Side From, class Visit>
  __device__ __forceinline__ void walk(LineSums<T>& sums, int count, const Visit& visit) const {
#pragma unroll
    for (int j = 0; j < segment_points; ++j) {
      const int i = From == Side::before ? j : segment_points - 1 - j;
      if (i >= count) continue;
      visit(i, sums);
      sums.add(phi[i], u[i]);
    }
  }

  template <Side From>
  __device__ __forceinline__ LineSums<T> pass(LineSums<T> sums, int count) const {
    walk<From>(sums, count, [](int, const LineSums<T>&) {});
    return sums;
  }
};

// Up to eight points of a line: first, first + every, and so on.
struct Picks {
  int first;
  int every;
  int count;
};

// Reads and writes the points of one line. Spacing is that of the velocity's knots, or zero if the
// sweep needs no velocity.
template <class T, int Spacing, bool AlongX>
class Line {
 public:
  __device__ Line(const Sweep& sweep, Index lane, Index plane)
      : sweep_(sweep), origin_(lane * sweep.stride.lane + plane * sweep.stride.plane) {
    if constexpr (Spacing > 0) knots_ = sweep.velocity.line<T>(int(lane), plane);
  }

  __device__ __forceinline__ Values<T> read(const void* array, const Picks& picks) const {
    const T* from = static_cast<const T*>(array) + place(picks.first);
    Values<T> values;
    if constexpr (in_vectors) {
      if (fits_vectors(picks)) {
        const auto* halves = reinterpret_cast<const float4*>(from);
        const float4 a = halves[0];
        const float4 b = halves[1];
        return {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
      }
    }
#pragma unroll
    for (int i = 0; i < segment_points; ++i) {
      values[i] = i < picks.count ? from[i * picks.every * step()] : 0;
    }
    return values;
  }

  // Reads this line of a reactant, which may have the other precision. The sweep must be along y or
  // z.
  __device__ __forceinline__ Values<T> read(const Kinetics::Reactant& other,
                                            const Picks& picks) const {
    if (other.precision == precision_of<T>) return read(other.theta, picks);
    using Stored = std::conditional_t<std::is_same_v<T, float>, double, float>;
    const Stored* from = static_cast<const Stored*>(other.theta) + place(picks.first);
    Values<T> values;
#pragma unroll
    for (int i = 0; i < segment_points; ++i) values[i] = i < picks.count ? T(from[i * step()]) : 0;
    return values;
  }

  __device__ __forceinline__ void write(void* array, const Picks& picks, const Values<T>& v) const {
    T* to = static_cast<T*>(array) + place(picks.first);
    if constexpr (in_vectors) {
      if (fits_vectors(picks)) {
        auto* halves = reinterpret_cast<float4*>(to);
        halves[0] = {v[0], v[1], v[2], v[3]};
        halves[1] = {v[4], v[5], v[6], v[7]};
        return;
      }
    }
#pragma unroll
    for (int i = 0; i < segment_points; ++i) {
      if (i < picks.count) to[i * picks.every * step()] = v[i];
    }
  }

  __device__ __forceinline__ Values<T> phi(Values<T> theta) const {
#pragma unroll
    for (T& value : theta) value -= T(sweep_.arrays.offset);
    return theta;
  }

  // Returns the velocity on the segment at `start`, which must be a multiple of Spacing. It returns
  // zeros if `count` is zero.
  __device__ __forceinline__ Values<T> velocity(int start, int count) const {
    Values<T> u{};
    if constexpr (Spacing > 0) {
      if (count == 0) return u;
      if (Spacing == 1 && sweep_.velocity.are_values()) {
#pragma unroll
        for (int i = 0; i < segment_points; ++i)
          u[i] = knots_.data[(start + i) * knots_.along_stride];
        return u;
      }
      if constexpr (Spacing == 1) {
        const int refine = sweep_.velocity.refine;
        const int cell = int(unsigned(start) / unsigned(refine));
        std::array<T, Knots::most_coarse> coarse{};
#pragma unroll
        for (int k = 0; k < Knots::most_coarse; ++k) {
          if (k < Knots::coarse_per_segment(refine)) coarse[k] = knots_[cell + k];
        }
        u = subdivide_segment<T>(coarse, start - cell * refine, refine).values;
      } else {
        std::array<T, Knots::needed(segment_points, Spacing)> knots;
#pragma unroll
        for (int k = 0; k < int(knots.size()); ++k)
          knots[k] = knots_[unsigned(start) / Spacing + k];
        refine_segment<Spacing>(knots.data(), u.data());
      }
    }
    return u;
  }

  // These start to bring memory into the L2 cache. Neighbouring lines share cache lines, so each
  // line asks for a different part of the segment. `turn` is its number in the thread block.
  __device__ __forceinline__ void prefetch(const void* array, int start, int turn) const {
    fetch(static_cast<const T*>(array) + place(AlongX ? start : start + turn % segment_points));
  }
  __device__ __forceinline__ void prefetch(const Kinetics::Reactant& other, int start,
                                           int turn) const {
    if (other.theta == sweep_.arrays.theta) return;
    fetch(static_cast<const char*>(other.theta) +
          place(start + turn % segment_points) * word_bytes(other.precision));
  }
  __device__ __forceinline__ void prefetch_velocity(int start, int turn) const {
    if (Spacing == 1 && sweep_.velocity.are_coarse()) {
      prefetch_coarse_knots(start, turn);
    } else if constexpr (Spacing > 0) {
      constexpr int fresh = segment_points / Spacing;
      constexpr int known = int(Knots::needed(segment_points, Spacing)) - fresh;
      const Index knot = unsigned(start) / Spacing + known + (AlongX ? 0 : turn % fresh);
      fetch(knots_.data + knot * knots_.along_stride +
            (sweep_.velocity.are_values() ? 0 : turn % 4) * knots_.lane_stride);
    }
  }

 private:
  // Along x, a segment of floats is one 32-byte sector of memory, and is moved as two float4s.
  static constexpr bool in_vectors = AlongX && std::is_same_v<T, float>;
  __device__ __forceinline__ bool fits_vectors(const Picks& picks) const {
    return picks.count == segment_points && sweep_.count.along % 4 == 0;
  }

  // A segment's last three knots are new. The first and the last tap of the block's lines together
  // cover all their lanes.
  __device__ __forceinline__ void prefetch_coarse_knots(int start, int turn) const {
    const int refine = sweep_.velocity.refine;
    const int knot =
        int(unsigned(start) / unsigned(refine)) + Knots::coarse_per_segment(refine) - 1;
    const T* last = knots_.data + knot * knots_.along_stride;
    if constexpr (AlongX) {
      fetch(last);
      fetch(last + 3 * knots_.lane_stride);
    } else {
#pragma unroll
      for (int k = 0; k < 3; ++k) fetch(last - k * knots_.along_stride + turn % 2 * 3);
    }
  }

  __device__ __forceinline__ static void fetch(const void* address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
  }
  __device__ __forceinline__ Index step() const { return AlongX ? 1 : sweep_.stride.along; }
  __device__ __forceinline__ Index place(int point) const { return origin_ + point * step(); }

  const Sweep& sweep_;
  Index origin_;
  Knots::Line<T> knots_{};
};

// The number of sums that `Terms` needs. Without a velocity, the three of the flux are left out.
template <class Terms>
inline constexpr int sums_used = Terms::advects ? LineSums<double>::size : 3;

// Calls work(spacing, along_x), with both as compile-time constants.
template <class Terms, class Work>
void with_line_kind(const Sweep& sweep, const Work& work) {
  const auto with_axis = [&](auto spacing) {
    if constexpr (Terms::reacts) {
      work(spacing, std::false_type{});
    } else if (sweep.axis == 0) {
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
