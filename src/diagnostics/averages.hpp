// Helpers for volume averages and moments.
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

inline constexpr int orders = 9;  // of moments, from 0 to 8

// Adds x^p to the sum of each order p.
template <int Count>
BATCHELOR_PORTABLE void add_powers(Sums<Count>& sums, double x) {
  const std::array<double, 5> low{1, x, x * x, x * x * x, (x * x) * (x * x)};
  BATCHELOR_UNROLL
  for (int p = 0; p < orders; ++p) {
    sums.value[p] = std::fma(low[p / 2], low[p - p / 2], sums.value[p]);
  }
}

struct Powers {
  ConstRealView field;
  double origin = 0;

  BATCHELOR_PORTABLE Sums<orders> operator()(const Index3& i) const {
    Sums<orders> sums;
    add_powers(sums, field[i] - origin);
    return sums;
  }
};

}  // namespace batchelor
