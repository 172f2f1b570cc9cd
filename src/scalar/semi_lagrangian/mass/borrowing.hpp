// A point that has passed a bound borrows from its six neighbours, in proportion to their distance
// from that bound. Clipping alone, with the mass restored from everywhere, would change the
// dissipation several times as much.
//
// Both kernels work in place. Each reads of its neighbours only what the other threads' writes
// leave as it was: the first their clipped values, and the second their claims.
#pragma once

#include "batchelor/device/atomic.hpp"
#include "batchelor/device/cache_hints.hpp"
#include "weights.hpp"

namespace batchelor::mass {

// beyond(face, point) gives the address of a point that lies just outside theta's box. The faces
// are before and after along each axis. Beyond::is_far says whether most points are far from them.
template <class T, class Beyond>
struct Neighbours {
  View<T> theta;
  Beyond beyond;

  using OfQuartet = std::array<std::array<T, 6>, 4>;

  // These kernels have too few threads to hide the memory's delay. So each asks for the planes that
  // will be needed next.
  BATCHELOR_PORTABLE void prefetch_beyond(const Quartet<T>& quartet) const {
    BATCHELOR_UNROLL
    for (int n = 0; n < 4; ++n) prefetch(quartet.address(n) + 4 * theta.stride[2]);
  }

  // Most quartets lie well within the block, and are spared all checks.
  BATCHELOR_PORTABLE OfQuartet of(const Quartet<T>& quartet) const {
    const Index3 low = quartet.point(0);
    const Index3 high = quartet.point(3);
    bool is_inner = Beyond::is_far;
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d)
      is_inner = is_inner && low[d] > theta.box.first[d] && high[d] + 1 < theta.box.end(d);
    return is_inner ? gather<false>(quartet) : gather<true>(quartet);
  }

  template <bool MayBeOuter>
  BATCHELOR_PORTABLE OfQuartet gather(const Quartet<T>& quartet) const {
    OfQuartet values{};
    BATCHELOR_UNROLL
    for (int n = 0; n < 4; ++n) {
      if (MayBeOuter && !quartet.has(n)) continue;
      BATCHELOR_UNROLL
      for (int face = 0; face < 6; ++face) {
        const int axis = face / 2;
        const int step = face % 2 == 0 ? -1 : 1;
        Index3 next = quartet.point(n);
        next[axis] += step;
        const bool is_beyond = MayBeOuter && next[axis] == (step < 0 ? theta.box.first[axis] - 1
                                                                     : theta.box.end(axis));
        values[n][face] = load_relaxed(is_beyond ? beyond(face, next)
                                                 : quartet.address(n) +
                                                       step * (axis == 0 ? 1 : theta.stride[axis]));
      }
    }
    return values;
  }
};

// A claim is the share of its neighbours' room that a point asks for. It is left in theta itself,
// as the distance beyond the bound, in this unit.
template <class T>
BATCHELOR_PORTABLE T unit_of_claims(T bound) {
  return bound == 0 ? 1 : std::fabs(bound);
}

// A point's change, and that of phi^2.
template <class T, int Count>
BATCHELOR_PORTABLE void add_change(T before, T after, T offset, Sums<Count>& sums) {
  const double change = double(after) - double(before);
  sums.value[0] += change;
  sums.value[1] += change * (2 * double(before - offset) + change);
}

template <class T, class Near>
struct Claim {
  Near neighbours;
  Range<T> range;
  T offset;
  T round_off;  // a point that is no further than this beyond a bound claims nothing

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& item) const {
    const Quartet<T> quartet(neighbours.theta, item);
    neighbours.prefetch_beyond(quartet);
    std::array<T, 4> owed{};
    bool claims = false;
    BATCHELOR_UNROLL
    for (int n = 0; n < 4; ++n) {
      if (quartet.has(n)) owed[n] = std::fabs(quartet.values[n] - range.clip(quartet.values[n]));
      claims = claims || owed[n] > round_off;
    }
    const std::array<T, 4> shares = claims ? shares_of(quartet, owed) : std::array<T, 4>{};
    Sums<2> sums;
    BATCHELOR_UNROLL
    for (int n = 0; n < 4; ++n) {
      if (!(owed[n] > 0)) continue;
      const T bound = range.clip(quartet.values[n]);
      const T claim = shares[n] * unit_of_claims(bound);
      store_relaxed(*quartet.address(n), quartet.values[n] > bound ? bound + claim : bound - claim);
      add_change(quartet.values[n], bound, offset, sums);
    }
    return sums;
  }

  BATCHELOR_PORTABLE std::array<T, 4> shares_of(const Quartet<T>& quartet,
                                                const std::array<T, 4>& owed) const {
    const auto near = neighbours.of(quartet);
    std::array<T, 4> shares{};
    BATCHELOR_UNROLL
    for (int n = 0; n < 4; ++n) {
      if (!(owed[n] > round_off)) continue;
      T room = 0;
      BATCHELOR_UNROLL
      for (const T value : near[n])
        room += range.room(range.clip(value), quartet.values[n] > range.upper);
      shares[n] = owed[n] < room ? owed[n] / room : 1;
    }
    return shares;
  }
};

// The points within the bounds meet their neighbours' claims. The sums are those of a Survey. The
// claims stay until PutBack clips them.
template <class T, class Near>
struct Lend {
  Near neighbours;
  View<const T> nodes;
  Range<T> range;
  T offset;

  BATCHELOR_PORTABLE Sums<6> operator()(const Index3& item) const {
    const Quartet<T> quartet(neighbours.theta, item);
    neighbours.prefetch_beyond(quartet);
    const auto near = neighbours.of(quartet);
    const T weight = weight_of(nodes, cube_of(item));
    Sums<6> sums;
    BATCHELOR_UNROLL
    for (int n = 0; n < 4; ++n) {
      if (!quartet.has(n)) continue;
      T value = range.clip(quartet.values[n]);
      bool is_asked = false;
      BATCHELOR_UNROLL
      for (const T other : near[n]) is_asked |= other < range.lower || other > range.upper;
      if (is_asked && value == quartet.values[n]) {
        value = after_lending(value, near[n]);
        store_relaxed(*quartet.address(n), value);
        add_change(quartet.values[n], value, offset, sums);
      }
      BATCHELOR_UNROLL
      for (int side = 0; side < 2; ++side) {
        const double limited = std::min(weight, range.room(value, side == 0));
        sums.value[2 + side] += limited;
        sums.value[4 + side] += limited * double(value - offset);
      }
    }
    return sums;
  }

  BATCHELOR_PORTABLE T after_lending(T value, const std::array<T, 6>& near) const {
    T from_below = 0;
    T from_above = 0;
    BATCHELOR_UNROLL
    for (const T other : near) {
      if (other < range.lower) from_below += range.lower - other;
      if (other > range.upper) from_above += other - range.upper;
    }
    T lent = value;
    if (from_below > 0)
      lent -= from_below * (1 / unit_of_claims(range.lower)) * (value - range.lower);
    if (from_above > 0)
      lent += from_above * (1 / unit_of_claims(range.upper)) * (range.upper - value);
    return range.clip(lent);
  }
};

}  // namespace batchelor::mass
