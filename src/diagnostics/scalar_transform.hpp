#pragma once

#include "shells.hpp"

namespace batchelor {

// The product of two sets of coefficients, summed over the modes (+-m_x, +-m_y, +-m_z). It is zero
// for the mean.
struct ProductOfMode {
  ConstRealView a;
  ConstRealView b;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& m) const {
    double sum = 0;
    if (m[0] + m[1] + m[2] == 0) return {};
    BATCHELOR_UNROLL
    for (int n = 0; n < 8; ++n) {
      const Index3 i{2 * m[0] - n % 2, 2 * m[1] - n / 2 % 2, 2 * m[2] - n / 4};
      if (a.box.contains(i)) sum += a[i] * b[i];
    }
    return {{sum}};
  }
};

// Returns the modes for which a block holds the coefficient of a sine or a cosine.
inline Box modes_of(const Box& block) {
  if (block.empty()) return {};
  Box modes;
  for (int d = 0; d < 3; ++d) {
    const Index first = (block.first.at(d) + 1) / 2;
    modes = modes.with(d, first, block.end(d) / 2 + 1 - first);
  }
  return modes;
}

// Expands a scalar in orthonormal products of sines and cosines. There are as many as there are
// points, so the coefficients fit the scalar's own blocks: along each axis, index 2 m - 1 holds the
// cosine of mode m and index 2 m its sine. Those of one (m_x, m_y, m_z) span the same space as the
// Fourier modes (+-m_x, +-m_y, +-m_z), which all lie in one shell.
class ScalarTransform {
 public:
  ScalarTransform(StatisticsContext& context, const Scalar& scalar);

  // The two arrays may be the same.
  void run(const ConstRealView& theta, double mean, const RealView& coefficients);

  // Returns the cospectrum of two sets of coefficients, leaving out the mean mode.
  std::vector<double> cospectrum(const ConstRealView& a, const ConstRealView& b) const;

 private:
  Stream& stream_;
  WholeLines& lines_;
  std::array<std::unique_ptr<Fft>, 3> ffts_;
  Shells<1> shells_;
};

}  // namespace batchelor
