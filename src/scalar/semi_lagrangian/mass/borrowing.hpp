// A point that has passed a bound borrows from its six neighbours, in proportion to their distance
// from that bound. Clipping alone, with the mass restored from everywhere, would change the
// dissipation several times as much.
//
// Both kernels work in place. Each reads of its neighbours only what the other threads' writes
// leave as it was: the first their clipped values, and the second their claims.
#pragma once

#include "batchelor/device/atomic.hpp"
#include "weights.hpp"

namespace batchelor::mass {

template <class T>
struct Neighbours {
  View<T> theta;
  std::array<View<const T>, 6> faces;  // before and after along each axis

  template <class Work>
  BATCHELOR_PORTABLE void for_each(const Index3& i, const Work& work) const {
    const T* own = &theta[i];
    BATCHELOR_UNROLL
    for (int face = 0; face < 6; ++face) {
      const int axis = face / 2;
      const int step = face % 2 == 0 ? -1 : 1;
      Index3 next = i;
      next[axis] += step;
      const bool is_beyond =
          next[axis] == (step < 0 ? theta.box.first[axis] - 1 : theta.box.end(axis));
      work(load_relaxed(is_beyond ? &faces[face][next] : own + step * theta.stride[axis]));
    }
  }
};

// A claim is the share of its neighbours' room that a point asks for. It is left in theta itself,
// as the distance beyond the bound, in this unit.
template <class T>
BATCHELOR_PORTABLE T unit_of_claims(T bound) {
  return bound == 0 ? 1 : std::fabs(bound);
}

// A point's change, and that of phi^2.
template <class T>
BATCHELOR_PORTABLE void add_change(T before, T after, T offset, Sums<6>& sums) {
  const double change = double(after) - double(before);
  sums.value[0] += change;
  sums.value[1] += change * (2 * double(before - offset) + change);
}

template <class T>
struct Claim {
  Neighbours<T> neighbours;
  Range<T> range;
  T offset;

  BATCHELOR_PORTABLE Sums<6> operator()(const Index3& item) const {
    const Quartets quartets{neighbours.theta.box};
    std::array<T, 4> values{};
    quartets.for_each_point(item, [&](int n, const Index3& i) { values[n] = neighbours.theta[i]; });
    Sums<6> sums;
    quartets.for_each_point(item, [&](int n, const Index3& i) {
      const bool is_above = values[n] > range.upper;
      if (!is_above && !(values[n] < range.lower)) return;
      const T bound = is_above ? range.upper : range.lower;
      T room = 0;
      neighbours.for_each(i, [&](T value) { room += range.room(range.clip(value), is_above); });
      const T owed = std::fabs(values[n] - bound);
      const T claim = (owed < room ? owed / room : 1) * unit_of_claims(bound);
      store_relaxed(neighbours.theta[i], is_above ? bound + claim : bound - claim);
      add_change(values[n], bound, offset, sums);
    });
    return sums;
  }
};

// The points within the bounds meet their neighbours' claims. The sums are those of a Survey. The
// claims stay until PutBack clips them.
template <class T>
struct Lend {
  Neighbours<T> neighbours;
  View<const T> nodes;
  Range<T> range;
  T offset;

  BATCHELOR_PORTABLE Sums<6> operator()(const Index3& item) const {
    const T weight = weight_of(nodes, Quartets::cube(item));
    const Quartets quartets{neighbours.theta.box};
    std::array<T, 4> before{};
    std::array<T, 4> after{};
    quartets.for_each_point(item, [&](int n, const Index3& i) {
      before[n] = range.clip(neighbours.theta[i]);
      after[n] = after_lending(i, before[n]);
    });
    Sums<6> sums;
    quartets.for_each_point(item, [&](int n, const Index3& i) {
      if (after[n] != before[n]) {
        store_relaxed(neighbours.theta[i], after[n]);
        add_change(before[n], after[n], offset, sums);
      }
      BATCHELOR_UNROLL
      for (int side = 0; side < 2; ++side) {
        const double limited = std::fmin(weight, range.room(after[n], side == 0));
        sums.value[2 + side] += limited;
        sums.value[4 + side] += limited * double(after[n] - offset);
      }
    });
    return sums;
  }

  BATCHELOR_PORTABLE T after_lending(const Index3& i, T value) const {
    T from_below = 0;
    T from_above = 0;
    neighbours.for_each(i, [&](T other) {
      from_below += std::fmax(range.lower - other, T{});
      from_above += std::fmax(other - range.upper, T{});
    });
    if (value != neighbours.theta[i]) return value;
    T lent = value;
    if (from_below > 0) lent -= from_below / unit_of_claims(range.lower) * (value - range.lower);
    if (from_above > 0) lent += from_above / unit_of_claims(range.upper) * (range.upper - value);
    return range.clip(lent);
  }
};

}  // namespace batchelor::mass
