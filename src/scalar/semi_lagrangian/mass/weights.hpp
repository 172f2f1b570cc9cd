// The weights with which a scalar's missing mass is put back. They are the size of its gradient,
// taken from a copy of every second point, so that theta can be changed in place. T is the scalar's
// precision, and values are as its array holds them.
#pragma once

#include <algorithm>
#include <cmath>

#include "batchelor/core/sums.hpp"
#include "batchelor/core/view.hpp"

namespace batchelor::mass {

template <class T>
struct Range {
  T lower;  // either may be infinite
  T upper;

  BATCHELOR_PORTABLE T clip(T value) const {
    return value < lower ? lower : value > upper ? upper : value;
  }
  // How far a value within the range may be raised, or lowered.
  BATCHELOR_PORTABLE T room(T value, bool upwards) const {
    return upwards ? upper - value : value - lower;
  }
};

// Node n is point 2 n, and cube n holds that point and the next along each axis.
inline Box cubes_touching(const Box& block) {
  if (block.empty()) return {};
  Box cubes;
  for (int d = 0; d < 3; ++d)
    cubes = cubes.with(d, block.first.at(d) / 2, ceil_div(block.end(d), 2) - block.first.at(d) / 2);
  return cubes;
}

template <class T>
struct CopyNode {
  View<const T> theta;
  Range<T> range;
  View<T> nodes;

  BATCHELOR_PORTABLE void operator()(const Index3& n) const {
    nodes[n] = range.clip(theta[{2 * n[0], 2 * n[1], 2 * n[2]}]);
  }
};

// The sum over the axes of theta's change in two points, from the twelve edges between the nodes at
// a cube's corners.
template <class T>
BATCHELOR_PORTABLE T weight_of(const View<const T>& nodes, const Index3& cube) {
  const T* first = &nodes[cube];
  std::array<T, 8> corners;
  BATCHELOR_UNROLL
  for (int c = 0; c < 8; ++c)
    corners[c] = first[c % 2 + c / 2 % 2 * nodes.stride[1] + c / 4 * nodes.stride[2]];
  T sum = 0;
  BATCHELOR_UNROLL
  for (int c = 0; c < 8; ++c) {
    BATCHELOR_UNROLL
    for (int bit = 1; bit < 8; bit *= 2) {
      if ((c & bit) == 0) sum += std::fabs(corners[c + bit] - corners[c]);
    }
  }
  return sum / 4;
}

// A kernel's thread takes the four points of a cube that have one x, if they are in the block.
inline Box quartets_of(const Box& block) {
  return cubes_touching(block).with(0, block.first[0], block.count[0]);
}

template <class T>
class Quartet {
 public:
  BATCHELOR_PORTABLE Quartet(const View<T>& theta, const Index3& item)
      : theta_(theta), item_(item), first_(&theta[point(0)]) {
    BATCHELOR_UNROLL
    for (int n = 0; n < 4; ++n) values[n] = has(n) ? *address(n) : T{};
  }

  BATCHELOR_PORTABLE Index3 point(int n) const {
    return {item_[0], 2 * item_[1] + n % 2, 2 * item_[2] + n / 2};
  }
  BATCHELOR_PORTABLE bool has(int n) const { return has_side(1, n % 2) && has_side(2, n / 2); }
  BATCHELOR_PORTABLE T* address(int n) const {
    return first_ + n % 2 * theta_.stride[1] + n / 2 * theta_.stride[2];
  }

  std::array<T, 4> values;

 private:
  BATCHELOR_PORTABLE bool has_side(int axis, int side) const {
    return side == 0 ? 2 * item_[axis] >= theta_.box.first[axis]
                     : 2 * item_[axis] + 1 < theta_.box.end(axis);
  }

  const View<T>& theta_;
  Index3 item_;
  T* first_;
};

BATCHELOR_PORTABLE Index3 cube_of(const Index3& item) { return {item[0] >> 1, item[1], item[2]}; }

// With no bounds, the sum of the weights needs only the nodes.
template <class T>
struct SumWeights {
  View<const T> nodes;
  Box block;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& cube) const {
    int points = 1;
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d)
      points *= int(2 * cube[d] >= block.first[d]) + int(2 * cube[d] + 1 < block.end(d));
    return {{double(T(points) * weight_of(nodes, cube))}};
  }
};

// Adds a share of each point's weight, which is never more than its room. A field with too little
// gradient for that also gets a share of the room itself, or a constant if the room has no end.
template <class T>
struct Addition {
  Range<T> range;
  bool upwards;
  T of_weight;  // these four are those of MassKeeper::Correction
  T of_room;
  T constant;
  T negligible;

  BATCHELOR_PORTABLE T to(T unclipped, T weight) const {
    const T value = range.clip(unclipped);
    const T room = range.room(value, upwards);
    const T evenly = of_room != 0 ? of_room * room : constant;
    return range.clip(value + (of_weight * std::min(weight, room) + evenly));
  }
};

template <class T>
struct PutBack {
  View<T> theta;
  View<const T> nodes;
  Addition<T> addition;

  BATCHELOR_PORTABLE void operator()(const Index3& item) const {
    const T weight = weight_of(nodes, cube_of(item));
    if (weight < addition.negligible) return;
    const Quartet<T> quartet(theta, item);
    BATCHELOR_UNROLL
    for (int n = 0; n < 4; ++n) {
      const T result = addition.to(quartet.values[n], weight);
      if (quartet.has(n) && result != quartet.values[n]) *quartet.address(n) = result;
    }
  }
};

}  // namespace batchelor::mass
