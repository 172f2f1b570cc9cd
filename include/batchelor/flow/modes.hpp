// The Fourier modes of the velocity: their arithmetic, the set that dealiasing keeps, and their
// storage in archives.
#pragma once

#include <array>

#include "batchelor/core/archive.hpp"
#include "batchelor/flow/settings.hpp"
#include "batchelor/numerics/distributed_fft.hpp"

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

// The modes that a dealiasing rule keeps. Only the modes in their bounding box are stored.
class ModeSet {
 public:
  ModeSet(const Grid& grid, Dealias rule) : rule_(rule), fundamental_(grid.fundamental()) {
    Index3 highest{};
    for (int d = 0; d < 3; ++d) {
      const Index n = grid.points[d];
      per_point_[d] = 1.0 / double(n);
      highest[d] =
          rule == Dealias::two_thirds ? (n - 1) / 3 : Index(double(n) * std::sqrt(2.0) / 3);
    }
    box_ = modes_up_to(highest);
  }

  Dealias rule() const { return rule_; }
  const Box& box() const { return box_; }
  // The largest wavenumber that the rule keeps along an axis, times the spacing.
  double largest_kh() const {
    return (rule_ == Dealias::two_thirds ? 1 : std::sqrt(2.0)) * two_pi / 3;
  }
  BATCHELOR_PORTABLE Real3 k(const Index3& m) const { return wavevector(m, fundamental_); }

  // Whether the rule keeps mode m, which must be in the box. The margin excludes the modes that lie
  // exactly on the phase-shift rule's sphere.
  BATCHELOR_PORTABLE bool keeps(const Index3& m) const {
    return rule_ == Dealias::two_thirds ||
           squared_length(wavevector(m, per_point_)) < 2.0 / 9 - 1e-15;
  }

  // Returns the phase factor that shifts a mode by half a cell in all three directions.
  BATCHELOR_PORTABLE Complex half_cell_shift(const Index3& m) const {
    const Real3 turns = wavevector(m, per_point_);
    return unit_phase(two_pi / 2 * (turns[0] + turns[1] + turns[2]));
  }

 private:
  Dealias rule_;
  Real3 fundamental_;
  Real3 per_point_{};
  Box box_;
};

// Where the flow lives on this rank.
struct FlowSite {
  Runtime& runtime;
  Stream& stream;
  Grid grid;
  ModeSet modes;
  Pencils pencils;

  Box local_modes() const { return pencils.modes(runtime.rank()); }
};

// These save and load a rank's part of a box of modes. The stored array is indexed [m_z][m_y][m_x,
// component, real or imaginary part], starting from the box's lowest mode numbers.
void save_modes(ArchiveWriter& archive, const std::string& path, const Box& all,
                const View<Mode>& local, Stream& stream);
void load_modes(ArchiveReader& archive, const std::string& path, const Box& all,
                const View<Mode>& local, Stream& stream);

}  // namespace batchelor
