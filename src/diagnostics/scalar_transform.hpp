#pragma once

#include "shells.hpp"

namespace batchelor {

// Expands a scalar in orthonormal products of sines and cosines. There are as many as there are
// points, so the coefficients fit the scalar's own blocks: along each axis, index 2 m - 1 holds the
// cosine of mode m and index 2 m its sine. Those of one (m_x, m_y, m_z) span the same space as the
// Fourier modes (+-m_x, +-m_y, +-m_z), which all lie in one shell.
class ScalarTransform {
 public:
  ScalarTransform(StatisticsContext& context, const Scalar& scalar);

  void run(const ConstRealView& theta, double mean, const RealView& coefficients);

  std::vector<double> wavenumbers() const { return shells_.wavenumbers(); }
  // Returns the cospectrum of two sets of coefficients, leaving out the mean mode.
  std::vector<double> cospectrum(const ConstRealView& a, const ConstRealView& b) const;

 private:
  Stream& stream_;
  WholeLines& lines_;
  std::array<std::unique_ptr<Fft>, 3> ffts_;
  Shells<1> shells_;
};

}  // namespace batchelor
