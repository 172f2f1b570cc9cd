// The three-dimensional FFT of a field that is distributed over the ranks in pencils.
#pragma once

#include "batchelor/comm/redistribution.hpp"
#include "batchelor/core/grid.hpp"
#include "batchelor/numerics/pencils.hpp"

namespace batchelor {

// Returns the box of the modes with |m_d| <= highest[d]. Modes are indexed by their signed numbers
// m, and only those with m_x >= 0 are stored, because the fields are real.
constexpr Box modes_up_to(const Index3& highest) {
  return {{0, -highest[1], -highest[2]}, {highest[0] + 1, 2 * highest[1] + 1, 2 * highest[2] + 1}};
}

// Returns how many modes of the full spectrum a stored mode represents. One with m_x > 0 also
// represents its complex conjugate at -m.
BATCHELOR_PORTABLE double multiplicity(const Index3& m) { return m[0] == 0 ? 1 : 2; }

BATCHELOR_PORTABLE Real3 wavevector(const Index3& m, const Real3& fundamental) {
  return {double(m[0]) * fundamental[0], double(m[1]) * fundamental[1],
          double(m[2]) * fundamental[2]};
}

BATCHELOR_PORTABLE double squared_length(const Real3& k) {
  return k[0] * k[0] + k[1] * k[1] + k[2] * k[2];
}

// A view of this rank's modes inside the transform's own buffer. Along m_z they are in FFT order:
// the non-negative ones, a gap for those that are not kept, and then the negative ones.
template <class T>
struct Spectrum {
  View<T> planes;

  // From a view of the first of each mode's components, which T holds together.
  static Spectrum of_records(const View<Complex>& first) {
    const Index3& stride = first.stride;
    return {{reinterpret_cast<T*>(first.data),
             first.box,
             {1, stride[1] / stride[0], stride[2] / stride[0]}}};
  }

  Spectrum<const T> read_only() const { return {planes}; }

  BATCHELOR_PORTABLE T& operator[](const Index3& m) const {
    return planes[{m[0], m[1], m[2] < 0 ? m[2] + planes.box.count[2] : m[2]}];
  }
};

// The real 3-D transform of a field of several components, between all its points and a box of
// its modes. Lines that hold only modes outside that box are neither transformed nor sent.
// Points are stored [component][z][y][x]; a mode's components lie together. It is not normalised.
class DistributedFft {
 public:
  virtual ~DistributedFft() = default;

  const Pencils& pencils() const { return pencils_; }
  const Box& local_points() const { return local_points_; }
  const Box& local_modes() const { return local_modes_; }

  // Returns the modes that `forward` writes and `inverse` reads. T is a struct of one complex
  // number for each component. Set every local mode before an inverse.
  template <class T>
  Spectrum<T> spectrum() const {
    return Spectrum<T>::of_records(planes());
  }

  virtual void forward(const double* points) = 0;
  virtual void inverse(double* points) = 0;
  // These return what this rank sends in one forward or one inverse transform.
  virtual Load forward_load() const = 0;
  virtual Load inverse_load() const = 0;

 protected:
  DistributedFft(const Pencils& pencils, int rank)
      : pencils_(pencils), local_points_(pencils.points(rank)), local_modes_(pencils.modes(rank)) {}

 private:
  // The first component of the spectrum.
  virtual View<Complex> planes() const = 0;

  Pencils pencils_;
  Box local_points_;
  Box local_modes_;
};

}  // namespace batchelor
