// The Fourier modes of the velocity: their arithmetic, and their storage in archives.
#pragma once

#include <array>

#include "batchelor/core/archive.hpp"
#include "batchelor/flow/settings.hpp"
#include "batchelor/numerics/mode_set.hpp"

namespace batchelor {

// The Fourier coefficient of a vector field: u(x) is the sum of mode(k) exp(i k.x).
struct Mode {
  std::array<Complex, 3> component{};

  BATCHELOR_PORTABLE Complex& operator[](int d) { return component[d]; }
  BATCHELOR_PORTABLE Complex operator[](int d) const { return component[d]; }
};

BATCHELOR_PORTABLE Mode operator+(const Mode& a, const Mode& b) {
  return {{a[0] + b[0], a[1] + b[1], a[2] + b[2]}};
}
template <class Factor>
BATCHELOR_PORTABLE Mode operator*(Factor factor, const Mode& a) {
  return {{factor * a[0], factor * a[1], factor * a[2]}};
}
BATCHELOR_PORTABLE Mode conjugate(const Mode& a) {
  return {{conjugate(a[0]), conjugate(a[1]), conjugate(a[2])}};
}
BATCHELOR_PORTABLE double inner(const Mode& a, const Mode& b) {
  return inner(a[0], b[0]) + inner(a[1], b[1]) + inner(a[2], b[2]);
}

BATCHELOR_PORTABLE Mode cross(const Real3& v, const Mode& a) {
  return {{v[1] * a[2] - v[2] * a[1], v[2] * a[0] - v[0] * a[2], v[0] * a[1] - v[1] * a[0]}};
}

BATCHELOR_PORTABLE Mode curl(const Real3& k, const Mode& a) {
  const Mode product = cross(k, a);
  return {{times_i(product[0]), times_i(product[1]), times_i(product[2])}};
}

// Returns the divergence-free part of a mode. The mean, at k = 0, is left alone.
BATCHELOR_PORTABLE Mode project(const Real3& k, const Mode& a) {
  const double k2 = squared_length(k);
  if (k2 == 0) return a;
  const Complex along = (1 / k2) * (k[0] * a[0] + k[1] * a[1] + k[2] * a[2]);
  return {{a[0] - k[0] * along, a[1] - k[1] * along, a[2] - k[2] * along}};
}

BATCHELOR_PORTABLE bool is_mean(const Index3& m) { return m[0] == 0 && m[1] == 0 && m[2] == 0; }

// The factor by which a uniform wind changes a mode in a unit of time.
BATCHELOR_PORTABLE Complex carrying(const Real3& wind, const Real3& k) {
  return {0, -(wind[0] * k[0] + wind[1] * k[1] + wind[2] * k[2])};
}

// Where the flow lives on this rank.
struct FlowSite {
  Runtime& runtime;
  Stream& stream;
  Grid grid;
  ModeSet modes;
  Pencils pencils;
  Precision precision = Precision::fp64;  // of the transforms, the products and the messages
  // A uniform velocity that is left out of the transforms, so that it costs floats no digits. What
  // it carries is added to the modes instead. Flow::fit_into_floats sets it.
  Real3 wind{};

  bool has_wind() const { return wind != Real3{}; }
  Box local_modes() const { return pencils.modes(runtime.rank()); }
};

// These save and load a rank's part of a box of modes. The stored array is indexed [m_z][m_y][m_x,
// component, real or imaginary part], starting from the box's lowest mode numbers.
void save_modes(ArchiveWriter& archive, const std::string& path, const Box& all,
                const View<Mode>& local, Stream& stream);
void load_modes(ArchiveReader& archive, const std::string& path, const Box& all,
                const View<Mode>& local, Stream& stream);

}  // namespace batchelor
