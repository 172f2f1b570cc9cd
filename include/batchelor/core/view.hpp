#pragma once

#include <type_traits>

#include "batchelor/core/box.hpp"

namespace batchelor {

// A box of a global array, addressed by global indices. It does not own its memory.
template <class T>
struct View {
  T* data = nullptr;  // the element at box.first
  Box box;
  Index3 stride{};

  View() = default;
  constexpr View(T* values, const Box& extent, const Index3& strides)
      : data(values), box(extent), stride(strides) {}
  // Makes a dense view, in which x varies fastest.
  constexpr View(T* values, const Box& extent)
      : View(values, extent, {1, extent.count[0], extent.count[0] * extent.count[1]}) {}

  // A writable view converts to a read-only one, as T* does to const T*.
  template <class Writable>
    requires std::is_same_v<const Writable, T>
  constexpr View(const View<Writable>& other) : View(other.data, other.box, other.stride) {}

  BATCHELOR_PORTABLE T& operator[](const Index3& i) const {
    return data[(i[0] - box.first[0]) * stride[0] + (i[1] - box.first[1]) * stride[1] +
                (i[2] - box.first[2]) * stride[2]];
  }

  // Returns a view of the same memory, addressed by the indices of another box that is no larger.
  View relabelled(const Box& other) const { return {data, other, stride}; }
};

// The three components of a vector field.
using VectorView = std::array<View<const double>, 3>;

}  // namespace batchelor
