// The three-dimensional FFT of a field that is distributed over the ranks in pencils.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/comm/redistribution.hpp"
#include "batchelor/core/grid.hpp"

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

// Divides the points and the modes of a transform among a team. The ranks form a grid, whose rows
// cut z and m_y and whose columns cut y and m_x. The modes have a grid of another shape if that one
// would share them out badly, as in a box that is thin along y. Ranks that are left over, or
// outside the team, hold empty boxes.
class Pencils {
 public:
  Pencils(const Team& team, const Index3& points, const Box& modes);

  const Team& team() const { return team_; }
  Index columns() const { return team_.size / rows_; }
  // Whether the ranks must trade values between the transforms along z and those along y.
  bool cuts_z_or_my() const { return rows_ > 1 || mode_rows_ > 1; }
  Box points(int rank) const;
  Box modes(int rank) const;
  // Returns the lines along y that a rank transforms, as a box of m_x, y and z.
  Box y_lines(int rank) const;
  std::vector<Box> everyones_points(int ranks) const;

 private:
  Box share(const Box& box, int rank, Index rows, int row_axis, int column_axis) const;

  Team team_;
  Index3 points_;
  Box modes_;
  Index rows_;
  Index mode_rows_;
};

// A view of this rank's modes inside the transform's own buffer. Along m_z they are in FFT order:
// the non-negative ones, a gap for those that are not kept, and then the negative ones.
template <class T>
struct Spectrum {
  View<T> planes;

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
  DistributedFft(Runtime& runtime, const Team& team, const Index3& points, const Box& modes,
                 Index components, Stream& stream);

  const Pencils& pencils() const { return pencils_; }
  const Box& local_points() const { return local_points_; }
  const Box& local_modes() const { return local_modes_; }

  // Returns the modes that `forward` writes and `inverse` reads. T is a struct of `components`
  // complex numbers. Set every local mode before an inverse.
  template <class T>
  Spectrum<T> spectrum() const {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): one component is a plain Complex
    constexpr Index components = sizeof(T) / sizeof(Complex);
    return {{reinterpret_cast<T*>(work_[0].data()),
             local_modes_.with(2, 0, points_[2]),
             {1, local_modes_.count[0], pitch_[2] / components}}};
  }

  void forward(const double* points);
  void inverse(double* points);
  // These return what this rank sends in one forward or one inverse transform.
  Load forward_load() const;
  Load inverse_load() const;

 private:
  // A batch of line transforms, and its offsets in the array of modes and the array of points.
  struct Batch {
    std::unique_ptr<Fft> fft;
    Index modes_offset = 0;
    Index points_offset = 0;
  };
  // Redistributes the array so that each rank has whole lines along the next axis. A pass has no
  // transpose if the ranks have such lines already.
  struct Transpose {
    Box transformed;
    Box padded;
    Redistribution to_padded;
    Redistribution to_transformed;
  };
  // The transforms along z or along y, and the transpose that follows on the way to the points.
  struct Pass {
    std::vector<Batch> batches;
    std::optional<Transpose> transpose;
  };

  // An inverse needs zeros in the gap of modes that are not kept. Without transposes, only a
  // forward transform writes into the gap along y. The forward transform then zeroes it afterwards,
  // which spares the more frequent inverses.
  bool keeps_y_gap() const { return !passes_[0].transpose && !passes_[1].transpose; }
  void zero_gap(Complex* array, int axis);

  Index3 points_;
  Box modes_;
  Stream& stream_;
  Pencils pencils_;
  Box local_points_;
  Box local_modes_;
  Index3 lines_{};  // of the transforms along each axis
  Index3 pitch_{};  // the stride from one mode of a line to the next
  std::array<Buffer<Complex>, 2> work_;
  std::array<Pass, 2> passes_;  // z, then y
  std::unique_ptr<Fft> along_x_;
};

}  // namespace batchelor
