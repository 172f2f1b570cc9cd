#include "batchelor/numerics/spline_adjoint.hpp"

#include "batchelor/device/for_each.hpp"
#include "batchelor/numerics/spline.hpp"

namespace batchelor {
namespace {

// Applies the adjoint along one line. It keeps running sums for the four coefficients to which the
// present cell contributes, and writes out one of them at the end of each cell.
template <class T>
struct GatherLine {
  View<const T> from;
  View<double> to;
  int axis;
  int refine;
  double origin;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    // Several reads are issued together, to hide the latency of memory.
    constexpr int in_flight = 8;
    const T* in = &from[i];
    double* out = &to[i] + (to.box.first[axis] - i[axis]) * to.stride[axis];
    const Index length = from.box.count[axis];
    const double step = 1.0 / refine;
    spline::Weights sums{};
    const auto shift = [&] {
      *out = step * sums[0];
      out += to.stride[axis];
      sums = {sums[1], sums[2], sums[3], 0};
    };
    int phase = 0;
    for (Index first = 0; first < length; first += in_flight) {
      std::array<T, in_flight> values{};
      BATCHELOR_UNROLL
      for (int k = 0; k < in_flight; ++k) {
        if (first + k < length) values[k] = in[(first + k) * from.stride[axis]];
      }
      BATCHELOR_UNROLL
      for (int k = 0; k < in_flight; ++k) {
        if (first + k >= length) continue;
        const spline::Weights w = spline::weights(phase * step);
        BATCHELOR_UNROLL
        for (int j = 0; j < 4; ++j) sums[j] = multiply_add(w[j], values[k] - origin, sums[j]);
        if (++phase == refine) phase = 0, shift();
      }
    }
    for (int j = 0; j < 3; ++j) shift();
  }
};

}  // namespace

// The first round reads the most data, so its axis suits the device. A GPU is fastest along z,
// where neighbouring threads read neighbouring memory, and a CPU along x, where each line is
// contiguous.
SplineAdjoint::SplineAdjoint(Device& device, const Box& cells, Index refine, Stream& stream)
    : stream_(stream),
      refine_(refine),
      axes_(stream.on_gpu() ? std::array{2, 1, 0} : std::array{0, 1, 2}) {
  const Box support = spline::support(cells);
  Box box = cells.scaled({refine, refine, refine});
  for (int round = 0; round < 3; ++round) {
    const int axis = axes_.at(round);
    box = box.with(axis, support.first.at(axis), support.count.at(axis));
    coarsened_.at(round) = {device, box};
  }
}

View<const double> SplineAdjoint::run(const ConstRealView& fine, double origin) {
  const auto gather = [&]<class T>(int round, const View<const T>& from) {
    const int axis = axes_.at(round);
    const View<double> to(coarsened_.at(round).data(),
                          from.box.empty()
                              ? Box{}
                              : from.box.with(axis, from.box.first.at(axis) / refine_ - 1,
                                              from.box.count.at(axis) / refine_ + 3));
    constexpr Index lines_worth_threads = 64;
    for_each(stream_, to.box.with(axis, from.box.first.at(axis), 1),
             GatherLine<T>{from, to, axis, int(refine_), round == 0 ? origin : 0},
             lines_worth_threads);
    return View<const double>(to);
  };
  const View<const double> first = with_precision(fine.precision, [&]<class T>(T /*zero*/) {
    return gather(0, View(static_cast<const T*>(fine.data), fine.box, fine.stride));
  });
  return gather(2, gather(1, first));
}

}  // namespace batchelor
