// Helpers for sums and averages over boxes.
#pragma once

#include <limits>

#include "batchelor/comm/communication_thread.hpp"
#include "batchelor/core/precision.hpp"
#include "batchelor/device/reduce.hpp"

namespace batchelor {

inline constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

inline double ratio(double numerator, double denominator) {
  return denominator == 0 ? undefined : numerator / denominator;
}

// Sums a kernel over every rank's box, and divides the sums by `points`. Collective.
template <class Kernel>
auto average(CommunicationThread& comm, Stream& stream, const Box& box, Index points,
             const Kernel& kernel) {
  auto sums = reduce(stream, box, kernel).value;
  comm.all_reduce(sums, Combine::sum);
  for (double& sum : sums) sum /= double(points);
  return sums;
}

// Calls visit(n, value) for the values at `count` points along an axis, from `first` on. They are
// loaded eight at a time, since a GPU reaches the speed of its memory only with many loads in
// flight.
template <class Visit>
BATCHELOR_PORTABLE void visit_values(const ConstRealView& field, const Index3& first, int axis,
                                     int count, const Visit& visit) {
  constexpr int together = 8;
  for (int done = 0; done < count; done += together) {
    std::array<double, together> values{};
    const auto load = [&](const auto* data, double base) {
      data += field.place(first) + done * field.stride[axis];
      std::array<std::remove_cvref_t<decltype(*data)>, together> stored{};
      BATCHELOR_UNROLL
      for (int n = 0; n < together; ++n) {
        if (done + n < count) stored[n] = data[n * field.stride[axis]];
      }
      BATCHELOR_UNROLL
      for (int n = 0; n < together; ++n) values[n] = base + stored[n];
    };
    if (field.precision == Precision::fp32) {
      load(static_cast<const float*>(field.data), field.base);
    } else {
      load(static_cast<const double*>(field.data), 0);
    }
    BATCHELOR_UNROLL
    for (int n = 0; n < together; ++n) {
      if (done + n < count) visit(done + n, values[n]);
    }
  }
}

// Reads a field in stacks of eight points along z. A kernel takes one stack of `box()` at a time.
struct Stacks {
  static constexpr Index height = 8;

  ConstRealView field;

  Box box() const { return field.box.with(2, 0, ceil_div(field.box.count[2], height)); }

  template <class Visit>
  BATCHELOR_PORTABLE void visit(const Index3& stack, const Visit& visit) const {
    const Index below = stack[2] * height;
    const Index left = field.box.count[2] - below;
    visit_values(field, {stack[0], stack[1], field.box.first[2] + below}, 2,
                 int(left < height ? left : height),
                 [&](int /*n*/, double value) { visit(value); });
  }
};

// The number of points in the largest face of a box.
inline Index largest_face(const Box& box) {
  const auto face = [&](int axis) { return box.empty() ? 0 : box.with(axis, 0, 1).volume(); };
  return std::max({face(0), face(1), face(2)});
}

// Returns the points of a block whose indices are multiples of `stride`, as the quotients.
inline Box every_nth(const Box& block, const Index3& stride) {
  Box box;
  for (int d = 0; d < 3; ++d) {
    const Index first = ceil_div(block.first.at(d), stride.at(d));
    box = box.with(d, first, ceil_div(block.end(d), stride.at(d)) - first);
  }
  return box;
}

// Copies those points of a field, times a factor.
struct Subsample {
  ConstRealView field;
  Index3 stride;
  double factor;
  View<double> kept;

  BATCHELOR_PORTABLE void operator()(const Index3& j) const {
    kept[j] = factor * field[{j[0] * stride[0], j[1] * stride[1], j[2] * stride[2]}];
  }
};

// A reduction to the largest magnitude in a field.
struct Magnitude {
  ConstRealView field;

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const { return {std::fabs(field[i])}; }
};

}  // namespace batchelor
