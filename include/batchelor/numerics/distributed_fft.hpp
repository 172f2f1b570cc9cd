#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/comm/redistribution.hpp"
#include "batchelor/core/grid.hpp"

namespace batchelor {

// Modes are indexed by their signed numbers m, with m_x >= 0 since the fields are real.
constexpr Box modes_up_to(const Index3& highest) {
  return {{0, -highest[1], -highest[2]}, {highest[0] + 1, 2 * highest[1] + 1, 2 * highest[2] + 1}};
}

// How many modes of the whole spectrum a stored one stands for: itself, and for m_x > 0 its mirror.
BATCHELOR_PORTABLE double multiplicity(const Index3& m) { return m[0] == 0 ? 1 : 2; }

BATCHELOR_PORTABLE Real3 wavevector(const Index3& m, const Real3& fundamental) {
  return {double(m[0]) * fundamental[0], double(m[1]) * fundamental[1],
          double(m[2]) * fundamental[2]};
}

BATCHELOR_PORTABLE double squared_length(const Real3& k) {
  return k[0] * k[0] + k[1] * k[1] + k[2] * k[2];
}

// How a team shares a transform out. Its ranks form rows, which cut z and m_y, by columns, which
// cut y and m_x. Ranks that are left over, or outside the team, hold empty boxes.
class Pencils {
 public:
  Pencils(const Team& team, const Index3& points, const Box& modes);

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Box points(int rank) const;
  Box modes(int rank) const;
  std::vector<Box> everyones_points(int ranks) const;

 private:
  Team team_;
  Index3 points_;
  Box modes_;
  Index rows_ = 1;
  Index columns_ = 1;
};

// A rank's modes where the transform reads and leaves them, with a gap for the m_z not kept.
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

  // T is a record of `components` complex numbers. Set every local mode before an inverse.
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
  // What this rank sends in one of each.
  Load forward_load() const;
  Load inverse_load() const;

 private:
  // A batch of lines, and where it starts in the arrays on either side of it.
  struct Batch {
    std::unique_ptr<Fft> fft;
    Index modes_offset = 0;
    Index points_offset = 0;
  };
  // Gives each rank whole lines along the next axis. Absent if it has them already.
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

  // Without transposes only a forward transform writes into the gap along y. So it, not each of the
  // more frequent inverses, zeroes that gap.
  bool keeps_y_gap() const { return !passes_[0].transpose && !passes_[1].transpose; }
  void zero_gap(Complex* array, int axis);

  Index3 points_;
  Box modes_;
  Stream& stream_;
  Pencils pencils_;
  Box local_points_;
  Box local_modes_;
  Index3 lines_{};  // of the transforms along each axis
  Index3 pitch_{};  // from one of a line's modes to the next
  std::array<Buffer<Complex>, 2> work_;
  std::array<Pass, 2> passes_;  // z, then y
  std::unique_ptr<Fft> along_x_;
};

}  // namespace batchelor
