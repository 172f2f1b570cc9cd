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

// beyond(face, point) gives the value at a point that lies just outside theta's box, and
// Beyond::is_far says whether most points are far from there.
template <class T, class Beyond>
struct Neighbours {
  View<T> theta;
  Beyond beyond;

  // These kernels have too few threads to hide the memory's delay. So each asks for the planes that
  // will be needed next.
  BATCHELOR_PORTABLE void prefetch_beyond(const Quartet<T>& quartet) const {
    BATCHELOR_UNROLL
    for (int n = 0; n < 4; ++n) prefetch(quartet.address(n) + 4 * theta.stride[2]);
  }

  // For each point of the quartet, calls add(n, term) with the term of each of its six neighbours.
  // Most quartets of a large box touch no face along y or z, and are spared those checks.
  template <class Term, class Add>
  BATCHELOR_PORTABLE void visit(const Quartet<T>& quartet, const Term& term, const Add& add) const {
    bool is_inner = Beyond::is_far;
    BATCHELOR_UNROLL
    for (int face = 2; face < 6; ++face) is_inner = is_inner && !touches(quartet, face);
    is_inner ? visit_as<true>(quartet, term, add) : visit_as<false>(quartet, term, add);
  }

  // A GPU's thread may meet a face along x in all its quartets, and would hold up the others if
  // that were slow. So only the values beyond a face are fetched apart.
  template <bool IsInner, class Term, class Add>
  BATCHELOR_PORTABLE void visit_as(const Quartet<T>& quartet, const Term& term,
                                   const Add& add) const {
    std::array<std::array<T, 4>, 6> near;
    BATCHELOR_UNROLL
    for (int face = 0; face < 6; ++face) near[face] = within<IsInner>(quartet, face);
    BATCHELOR_UNROLL
    for (int face = 0; face < 6; ++face) {
      if ((!IsInner || face < 2) && touches(quartet, face)) fetch_beyond(quartet, face, near[face]);
      BATCHELOR_UNROLL
      for (int n = 0; n < 4; ++n) add(n, term(near[face][n]));
    }
  }

  BATCHELOR_PORTABLE Index edge(int face) const {
    return face % 2 == 0 ? theta.box.first[face / 2] : theta.box.end(face / 2) - 1;
  }
  BATCHELOR_PORTABLE bool touches(const Quartet<T>& quartet, int face) const {
    return face % 2 == 0 ? quartet.point(0)[face / 2] <= edge(face)
                         : quartet.point(3)[face / 2] >= edge(face);
  }

  // Two of a point's neighbours are in its own quartet.
  template <bool IsInner>
  BATCHELOR_PORTABLE std::array<T, 4> within(const Quartet<T>& quartet, int face) const {
    const int axis = face / 2;
    const Index step = (face % 2 == 0 ? -1 : 1) * (axis == 0 ? 1 : theta.stride[axis]);
    std::array<T, 4> values{};
    BATCHELOR_UNROLL
    for (int n = 0; n < 4; ++n) {
      if (axis > 0 && ((n & axis) == 0) == (face % 2 == 1)) {
        values[n] = quartet.values[n ^ axis];
      } else if (IsInner || (quartet.has(n) && !touches(quartet, face))) {
        values[n] = load_relaxed(quartet.address(n) + step);
      }
    }
    return values;
  }

  BATCHELOR_PORTABLE void fetch_beyond(const Quartet<T>& quartet, int face,
                                       std::array<T, 4>& values) const {
    BATCHELOR_UNROLL
    for (int n = 0; n < 4; ++n) {
      Index3 point = quartet.point(n);
      if (!quartet.has(n) || point[face / 2] != edge(face)) continue;
      point[face / 2] += face % 2 == 0 ? -1 : 1;
      values[n] = beyond(face, point);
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
template <class T, int Count>
BATCHELOR_PORTABLE void add_change(T before, T after, T offset, Sums<Count>& sums) {
  const double change = double(after) - double(before);
  sums.value[0] += change;
  sums.value[1] += change * (2 * double(before - offset) + change);
}

template <class T, class Near>
struct Claim {
  static constexpr int blocks_at_once = 3;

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
    std::array<T, 4> rooms{};
    neighbours.visit(
        quartet, [&](T value) { return range.clip(value); },
        [&](int n, T value) { rooms[n] += std::fabs(value - range.clip(quartet.values[n])); });
    std::array<T, 4> shares{};
    BATCHELOR_UNROLL
    for (int n = 0; n < 4; ++n) {
      if (owed[n] > round_off) shares[n] = owed[n] < rooms[n] ? owed[n] / rooms[n] : 1;
    }
    return shares;
  }
};

// The points within the bounds meet their neighbours' claims. The sums are those of a Survey. The
// claims stay until PutBack clips them.
template <class T, class Near>
struct Lend {
  static constexpr int blocks_at_once = 2;

  Near neighbours;
  View<const T> nodes;
  Range<T> range;
  T offset;
  std::array<T, 2> per_unit{1 / unit_of_claims(range.lower), 1 / unit_of_claims(range.upper)};

  BATCHELOR_PORTABLE Sums<6> operator()(const Index3& item) const {
    const Quartet<T> quartet(neighbours.theta, item);
    neighbours.prefetch_beyond(quartet);
    // A claim is negative if it lies below the range. These are their sums, and those of their
    // sizes.
    std::array<T, 4> claims{};
    std::array<T, 4> sizes{};
    neighbours.visit(
        quartet, [&](T value) { return value - range.clip(value); },
        [&](int n, T claim) {
          claims[n] += claim;
          sizes[n] += std::fabs(claim);
        });
    const T weight = weight_of(nodes, cube_of(item));
    Sums<6> sums;
    BATCHELOR_UNROLL
    for (int n = 0; n < 4; ++n) {
      if (!quartet.has(n)) continue;
      T value = range.clip(quartet.values[n]);
      if (sizes[n] > 0 && value == quartet.values[n]) {
        value = after_lending(value, (sizes[n] - claims[n]) / 2, (sizes[n] + claims[n]) / 2);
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

  BATCHELOR_PORTABLE T after_lending(T value, T from_below, T from_above) const {
    T lent = value;
    if (from_below > 0) lent -= from_below * per_unit[0] * (value - range.lower);
    if (from_above > 0) lent += from_above * per_unit[1] * (range.upper - value);
    return range.clip(lent);
  }
};

}  // namespace batchelor::mass
