// Helpers for sums and averages over boxes and pieces.
#pragma once

#include <limits>

#include "batchelor/comm/communication_thread.hpp"
#include "batchelor/numerics/distributed_fft.hpp"
#include "batchelor/scalar/slab_derivatives.hpp"
#include "batchelor/scalar/walk.hpp"

namespace batchelor {

inline constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

inline double ratio(double numerator, double denominator) {
  return denominator == 0 ? undefined : numerator / denominator;
}

// Adds up every rank's sums, and divides them by `points`. Collective.
template <int Count>
std::array<double, Count> average(CommunicationThread& comm, Sums<Count> sums, Index points) {
  comm.all_reduce(sums.value, Combine::sum);
  for (double& sum : sums.value) sum /= double(points);
  return sums.value;
}

// Adds `factor` times some numbers to their totals, of which there are at least as many.
inline void add_to(std::vector<double>& totals, std::span<const double> more, double factor = 1) {
  for (std::size_t n = 0; n < more.size(); ++n) totals.at(n) += factor * more[n];
}

// The numbers first <= n < end.
struct Run {
  int first;
  int end;
};

// Calls visit(n, value) for the `wanted` points along an axis, where point n lies that far from
// `origin`. They are loaded eight at a time, since a GPU reaches the speed of its memory only with
// many loads in flight.
template <class Visit>
BATCHELOR_PORTABLE void visit_values(const ConstRealView& field, const Index3& origin, int axis,
                                     const Run& wanted, const Visit& visit) {
  constexpr int together = 8;
  const Index stride = field.stride[axis];
  int first = wanted.first;
  Index place = field.place(origin) + first * stride;  // which the loads move on
  const auto visit_batch = [&](int count) {
    std::array<double, together> values{};
    const auto load = [&](const auto* data, double base) {
      std::array<std::remove_cvref_t<decltype(*data)>, together> stored{};
      BATCHELOR_UNROLL
      for (int n = 0; n < together; ++n) {
        if (n < count) stored[n] = data[place];
        place += stride;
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
      if (n < count) visit(first + n, values[n]);
    }
  };
  // A full batch compiles without branches, so the work on its points overlaps.
  for (; first + together <= wanted.end; first += together) visit_batch(together);
  if (first < wanted.end) visit_batch(wanted.end - first);
}

// Reads a piece in stacks of eight points along z, of which a kernel takes one at a time.
struct Stacks {
  static constexpr Index height = 8;

  static constexpr Box of(const Box& piece) {
    return piece.with(2, 0, ceil_div(piece.count[2], height));
  }

  template <class Visit>
  BATCHELOR_PORTABLE static void visit(const ConstRealView& piece, const Index3& stack,
                                       const Visit& visit) {
    const Index below = stack[2] * height;
    const Index left = piece.box.count[2] - below;
    const int count = int(left < height ? left : height);
    visit_values(piece, {stack[0], stack[1], piece.box.first[2] + below}, 2, {0, count},
                 [&](int /*n*/, double value) { visit(value); });
  }
};

// The same for theta and its derivatives together. A stack is lower, since each point has several
// values, and visit(theta, derivatives) gets them all.
struct DerivedStacks {
  static constexpr int height = 4;

  static Box of(const Box& piece) { return piece.with(2, 0, ceil_div(piece.count[2], height)); }

  template <std::size_t Count, class Visit>
  BATCHELOR_PORTABLE static void visit(const DerivedPiece<Count>& piece, const Index3& stack,
                                       const Visit& visit) {
    const Index below = stack[2] * height;
    const int count = int(piece.box.count[2] - below);
    const Index first = piece.theta.place({stack[0], stack[1], piece.box.first[2] + below});
    std::array<double, height> theta{};
    std::array<std::array<double, Count>, height> derived{};
    // A stack that is not full reads its last point again, so that no load waits for a branch.
    const auto load = [&]<class T>(T /*zero*/, double base) {
      BATCHELOR_UNROLL
      for (int n = 0; n < height; ++n) {
        const Index place = first + (n < count ? n : count - 1) * piece.theta.stride[2];
        theta[n] = base + static_cast<const T*>(piece.theta.data)[place];
        BATCHELOR_UNROLL
        for (std::size_t d = 0; d < Count; ++d)
          derived[n][d] = static_cast<const T*>(piece.derived[d].data)[place];
      }
    };
    if (piece.theta.precision == Precision::fp32) {
      load(0.0F, piece.theta.base);
    } else {
      load(0.0, 0);
    }
    BATCHELOR_UNROLL
    for (int n = 0; n < height; ++n) {
      if (n < count) visit(theta[n], derived[n]);
    }
  }
};

// The square of the gradient at one point of a piece.
struct SquaredGradient {
  std::array<ConstRealView, 3> slopes;

  BATCHELOR_PORTABLE double operator[](const Index3& i) const {
    const Index place = slopes[0].place(i);
    return squared_length({slopes[0].at(place), slopes[1].at(place), slopes[2].at(place)});
  }
};

// The number of points in the largest face of a box.
inline Index largest_face(const Box& box) {
  const auto face = [&](int axis) { return box.empty() ? 0 : box.with(axis, 0, 1).volume(); };
  return std::max({face(0), face(1), face(2)});
}

}  // namespace batchelor
