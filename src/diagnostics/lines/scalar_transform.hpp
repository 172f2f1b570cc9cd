#pragma once

#include "tools/shells.hpp"

namespace batchelor {

// The product of two sets of coefficients, summed over the modes (+-m_x, +-m_y, +-m_z). It is zero
// for the mean. Both sets are dense on the same box.
struct ProductOfMode {
  ConstRealView a;
  ConstRealView b;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& m) const {
    if (m[0] + m[1] + m[2] == 0) return {};
    const std::array<double, 8> first = coefficients(a, m);
    const std::array<double, 8> second = a.data == b.data ? first : coefficients(b, m);
    double sum = 0;
    BATCHELOR_UNROLL
    for (int n = 0; n < 8; ++n) sum += first[n] * second[n];
    return {{sum}};
  }

  // Those that the box lacks are zero. The reads come first, so that they are under way together.
  BATCHELOR_PORTABLE std::array<double, 8> coefficients(const ConstRealView& set,
                                                        const Index3& m) const {
    const Index3 sines{2 * m[0], 2 * m[1], 2 * m[2]};
    const auto holds = [&](int d, int back) {
      return std::uint32_t(sines[d] - back - a.box.first[d]) < std::uint32_t(a.box.count[d]);
    };
    std::array<double, 8> values{};
    const auto load = [&]<class T>(const T* data) {
      const Index place = a.place(sines);
      std::array<T, 8> stored{};
      BATCHELOR_UNROLL
      for (int n = 0; n < 8; ++n) {
        if (holds(0, n % 2) && holds(1, n / 2 % 2) && holds(2, n / 4))
          stored[n] = data[place - n % 2 - n / 2 % 2 * a.stride[1] - n / 4 * a.stride[2]];
      }
      BATCHELOR_UNROLL
      for (int n = 0; n < 8; ++n) values[n] = stored[n];
    };
    if (set.precision == Precision::fp32) {
      load(static_cast<const float*>(set.data));
    } else {
      load(static_cast<const double*>(set.data));
    }
    return values;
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

// Each range of the coefficients transforms the whole field along x, which takes this many copies.
inline constexpr double copies_along_x = 1.2;

// Expands a scalar in orthonormal products of sines and cosines. There are as many as there are
// points, so the coefficients fit the scalar's own blocks: along each axis, index 2 m - 1 holds the
// cosine of mode m and index 2 m its sine. Those of one (m_x, m_y, m_z) span the same space as the
// Fourier modes (+-m_x, +-m_y, +-m_z), which all lie in one shell.
class ScalarTransform {
 public:
  ScalarTransform(StatisticsContext& context, const Scalar& scalar);

  // Makes the coefficients in a box that has the block's range along y and z, and may have only
  // part of it along x. Both arrays are dense, in the scalar's precision, and they may be the same.
  void run(const ConstRealView& theta, double mean, const RealView& coefficients);

  // Returns the cospectrum of two sets of coefficients on one such box, leaving out the mean mode.
  std::vector<double> cospectrum(const ConstRealView& a, const ConstRealView& b) const;

 private:
  template <class T>
  void run_along(int axis, const ConstRealView& field, double mean, const RealView& coefficients);

  Stream& stream_;
  WholeLines& lines_;
  std::array<std::unique_ptr<Fft>, 3> ffts_;
  Shells<1> shells_;
};

// Multiplies the coefficients of a grid by a factor, and makes them those of the same field on
// another grid that is no coarser.
void scale_for_grid(Stream& stream, const RealView& coefficients, const Grid& own,
                    const Grid& other, double factor);

}  // namespace batchelor
