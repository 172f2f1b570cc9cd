// The three-dimensional FFT of a field that is distributed over the ranks in pencils.
#pragma once

#include "batchelor/comm/redistribution.hpp"
#include "batchelor/core/error.hpp"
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

// The first component of this rank's modes inside a transform's own buffer. Along m_z they are in
// FFT order: the non-negative ones, a gap for those that are not kept, and then the negative ones.
// They are held in the transform's precision, and read and written as doubles.
struct ModePlanes {
  void* data = nullptr;
  Box box;
  Index3 stride{};  // in complex numbers
  Precision precision = Precision::fp64;

  BATCHELOR_PORTABLE Index place(const Index3& m) const {
    return (m[0] - box.first[0]) * stride[0] + (m[1] - box.first[1]) * stride[1] +
           (m[2] < 0 ? m[2] + box.count[2] : m[2]) * stride[2];
  }
  // Reads that many components of a mode, which are `apart` in memory.
  template <int Count>
  BATCHELOR_PORTABLE void read(const Index3& m, Index apart, Complex* components) const {
    const auto read_from = [&](const auto* first) {
      BATCHELOR_UNROLL
      for (int c = 0; c < Count; ++c) components[c] = complex_cast<double>(first[c * apart]);
    };
    if (precision == Precision::fp32) {
      read_from(static_cast<const ComplexOf<float>*>(data) + place(m));
    } else {
      read_from(static_cast<const Complex*>(data) + place(m));
    }
  }
  BATCHELOR_PORTABLE void write(const Index3& m, int component, Complex value) const {
    if (precision == Precision::fp32) {
      static_cast<ComplexOf<float>*>(data)[place(m) + component] = complex_cast<float>(value);
    } else {
      static_cast<Complex*>(data)[place(m) + component] = value;
    }
  }
};

// Those modes as values of T, which is a struct of one Complex for each component.
template <class T>
struct Spectrum {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be Complex itself
  static constexpr int components = sizeof(T) / sizeof(Complex);

  ModePlanes planes;

  // Of an array of such values that is in FFT order.
  static Spectrum of_array(const View<T>& array) {
    const auto [x, y, z] = array.stride;
    return {{array.data, array.box, {components * x, components * y, components * z}}};
  }

  Spectrum<const T> read_only() const { return {planes}; }

  // NOLINTNEXTLINE(readability-const-return-type): so that assigning to the copy does not compile
  BATCHELOR_PORTABLE const T operator[](const Index3& m) const {
    std::remove_const_t<T> mode;
    planes.read<components>(m, 1, reinterpret_cast<Complex*>(&mode));
    return mode;
  }
  BATCHELOR_PORTABLE void set(const Index3& m, const T& mode) const {
    static_assert(!std::is_const_v<T>);
    BATCHELOR_UNROLL
    for (int c = 0; c < components; ++c)
      planes.write(m, c, reinterpret_cast<const Complex*>(&mode)[c]);
  }
};

// An array of complex numbers whose precision is chosen at run time.
inline Buffer<char> complex_buffer(Device& device, Index count, Precision precision) {
  return {device, 2 * count * word_bytes(precision)};
}

// Moves along such an array. A job that is only planned has no memory to point into.
inline void* further(void* array, Index count, Precision precision) {
  return array == nullptr ? array : static_cast<char*>(array) + 2 * count * word_bytes(precision);
}

// The real 3-D transform of a field of several components, between all its points and a box of
// its modes. Lines that hold only modes outside that box are neither transformed nor sent.
// Points are stored [component][z][y][x]; a mode's components lie together. It is not normalised.
// The points, the modes and the messages all have its precision.
class DistributedFft {
 public:
  virtual ~DistributedFft() = default;

  const Pencils& pencils() const { return pencils_; }
  Precision precision() const { return precision_; }
  const Box& local_points() const { return local_points_; }
  const Box& local_modes() const { return local_modes_; }

  // Returns the modes that `forward` writes and `inverse` reads. T is a struct of one complex
  // number for each component. Set every local mode before an inverse.
  template <class T>
  Spectrum<T> spectrum() const {
    return {planes()};
  }

  // These take the view of the first component, and leave out its base.
  void forward(const ConstRealView& points) { to_modes(checked(points).data); }
  void inverse(const RealView& points) { to_points(checked(points).data); }
  // These return what this rank sends in one forward or one inverse transform.
  virtual Load forward_load() const = 0;
  virtual Load inverse_load() const = 0;

 protected:
  DistributedFft(const Pencils& pencils, int rank, Precision precision)
      : pencils_(pencils),
        precision_(precision),
        local_points_(pencils.points(rank)),
        local_modes_(pencils.modes(rank)) {}

 private:
  virtual ModePlanes planes() const = 0;
  virtual void to_modes(const void* points) = 0;
  virtual void to_points(void* points) = 0;

  template <class Void>
  BasicRealView<Void> checked(const BasicRealView<Void>& points) const {
    if (points.precision != precision_) throw Error("a transform was given another precision");
    return points;
  }

  Pencils pencils_;
  Precision precision_;
  Box local_points_;
  Box local_modes_;
};

}  // namespace batchelor
