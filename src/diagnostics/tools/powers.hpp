// Moments: the means of the powers of a variable, and of its magnitude.
#pragma once

#include <span>
#include <vector>

#include "batchelor/core/sums.hpp"
#include "context.hpp"

namespace batchelor {

// Each list runs from order 0 to the deck's max_order.
struct Moments {
  std::vector<double> plain;
  std::vector<double> absolute;

  void append(const Moments& more) {
    plain.insert(plain.end(), more.plain.begin(), more.plain.end());
    absolute.insert(absolute.end(), more.absolute.begin(), more.absolute.end());
  }
};

// Lays out the sums of x^p for p = 1 to Order, and after them those of |x|^p for the odd p.
template <int Order>
struct Powers {
  static constexpr int count = Order + Order / 2;

  // A variable that `SumsToZero`, as the increments round a line do, saves the first sum.
  template <bool SumsToZero = false, int Count>
  BATCHELOR_PORTABLE static void add(Sums<Count>& sums, double x) {
    std::array<double, Order / 2 + 1> low{1, x};
    BATCHELOR_UNROLL
    for (int p = 2; p <= Order / 2; ++p) low[p] = low[p / 2] * low[p - p / 2];
    BATCHELOR_UNROLL
    for (int p = 1; p <= Order; ++p) {
      const double a = low[p / 2];
      const double b = low[p - p / 2];
      if (p > 1 || !SumsToZero) sums.value[p - 1] = std::fma(a, b, sums.value[p - 1]);
      if (p % 2 == 0) continue;
      double& absolute = sums.value[Order + p / 2];
      absolute = std::fma(std::fabs(a), std::fabs(b), absolute);
    }
  }

  static Moments moments(std::span<const double> means, int max_order) {
    Moments found{{1}, {1}};
    for (int p = 1; p <= max_order; ++p) {
      found.plain.push_back(means[p - 1]);
      found.absolute.push_back(means[p % 2 == 0 ? p - 1 : Order + p / 2]);
    }
    return found;
  }
};

// Calls work(Powers<Order>) with the lowest of the compiled orders that suffices.
template <class Work>
auto with_powers(int max_order, const Work& work) {
  if (max_order <= 2) return work(Powers<2>{});
  return max_order <= usual_max_order ? work(Powers<usual_max_order>{})
                                      : work(Powers<highest_max_order>{});
}

double measure_mean(const Scalar& scalar);  // collective

// The moments of field - origin, where `field` is this rank's part of a grid. Collective.
Moments measure_moments(StatisticsContext& context, Stream& stream, const Grid& grid,
                        const Pieces& field, double origin = 0);

}  // namespace batchelor
