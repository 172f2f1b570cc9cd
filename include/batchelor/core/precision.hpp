// The deck chooses the precision of each scalar and of the flow. Only the kernels whose speed
// matters are compiled for each; all other code sees the arrays as doubles, through the types here.
#pragma once

#include <cstdint>
#include <type_traits>

#include "batchelor/core/view.hpp"

namespace batchelor {

enum class Precision : std::uint8_t { fp64, fp32 };

template <class T>
inline constexpr Precision precision_of =
    std::is_same_v<const T, const float> ? Precision::fp32 : Precision::fp64;

constexpr Index word_bytes(Precision precision) { return precision == Precision::fp32 ? 4 : 8; }

// The relative spacing of the numbers near one.
constexpr double epsilon_of(Precision precision) {
  return precision == Precision::fp32 ? 0x1p-23 : 0x1p-52;
}

constexpr Precision narrower(Precision a, Precision b) { return a == Precision::fp32 ? a : b; }

// Calls work(0.0F) for single precision and work(0.0) for double, so that a generic lambda can take
// its floating-point type from the argument.
template <class Work>
auto with_precision(Precision precision, const Work& work) {
  return precision == Precision::fp32 ? work(0.0F) : work(0.0);
}

// A float or a double in memory, read and written as a double.
struct RealReference {
  void* address;
  Precision precision;
  double base = 0;  // a float holds the number less this

  BATCHELOR_PORTABLE operator double() const {
    return precision == Precision::fp32 ? base + *static_cast<float*>(address)
                                        : *static_cast<double*>(address);
  }
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): it stands for a number
  BATCHELOR_PORTABLE void operator=(double value) const {
    if (precision == Precision::fp32) {
      *static_cast<float*>(address) = float(value - base);
    } else {
      *static_cast<double*>(address) = value;
    }
  }
  RealReference& operator=(const RealReference&) = delete;  // it would copy no value
};

// A View whose choice of float or double is made at run time. Void is `void`, or `const void` for a
// view that is only read.
template <class Void>
struct BasicRealView {
  template <class T>
  using Element = std::conditional_t<std::is_const_v<Void>, const T, T>;

  Void* data = nullptr;
  Box box;
  Index3 stride{};
  Precision precision = Precision::fp64;
  // Floats hold the values less this, so that a large mean costs them no digits. Doubles ignore it.
  double base = 0;

  BasicRealView() = default;
  template <class T>
    requires std::is_floating_point_v<T> && std::is_convertible_v<T*, Void*>
  BasicRealView(const View<T>& view)
      : data(view.data), box(view.box), stride(view.stride), precision(precision_of<T>) {}
  BasicRealView(Element<double>* values, const Box& extent) : BasicRealView(View(values, extent)) {}
  // Makes a dense view, in which x varies fastest.
  BasicRealView(Void* values, const Box& extent, Precision of_values)
      : data(values),
        box(extent),
        stride(View<char>(nullptr, extent).stride),
        precision(of_values) {}
  template <class Writable>
    requires std::is_same_v<const Writable, Void>
  BasicRealView(const BasicRealView<Writable>& other)
      : data(other.data),
        box(other.box),
        stride(other.stride),
        precision(other.precision),
        base(other.base) {}

  BATCHELOR_PORTABLE Index place(const Index3& i) const {
    return (i[0] - box.first[0]) * stride[0] + (i[1] - box.first[1]) * stride[1] +
           (i[2] - box.first[2]) * stride[2];
  }
  BATCHELOR_PORTABLE Void* address(Index place) const {
    return static_cast<Element<char>*>(data) + place * word_bytes(precision);
  }
  BATCHELOR_PORTABLE auto at(Index place) const {
    if constexpr (std::is_const_v<Void>) {
      return precision == Precision::fp32 ? base + static_cast<const float*>(data)[place]
                                          : static_cast<const double*>(data)[place];
    } else {
      return RealReference{address(place), precision, base};
    }
  }
  BATCHELOR_PORTABLE auto operator[](const Index3& i) const { return at(place(i)); }

  Index bytes() const { return box.volume() * word_bytes(precision); }  // assumes a dense view

  // Returns a view of the same memory, addressed by the indices of another box that is no larger.
  BATCHELOR_PORTABLE BasicRealView relabelled(const Box& other) const {
    BasicRealView view = *this;
    view.box = other;
    return view;
  }
  // Returns a dense view of a box in the same memory, after the first `skipped` values.
  BasicRealView reshaped(const Box& other, Index skipped = 0) const {
    BasicRealView view = relabelled(other);
    view.data = address(skipped);
    view.stride = View<double>(nullptr, other).stride;
    return view;
  }
  BATCHELOR_PORTABLE BasicRealView with_base(double other) const {
    BasicRealView view = *this;
    view.base = precision == Precision::fp32 ? other : 0;
    return view;
  }
  // Returns the numbers as they are stored. T must be of this view's precision.
  template <class T>
  View<Element<T>> typed() const {
    return {static_cast<Element<T>*>(data), box, stride};
  }
  // Returns a view of the points in `inner`, which keep their indices.
  BATCHELOR_PORTABLE BasicRealView part(const Box& inner) const {
    BasicRealView view = relabelled(inner);
    view.data = address(place(inner.first));
    return view;
  }
};

using RealView = BasicRealView<void>;
using ConstRealView = BasicRealView<const void>;
// The three components of a vector field.
using RealVectorView = std::array<ConstRealView, 3>;

}  // namespace batchelor
