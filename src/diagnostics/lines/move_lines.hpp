// Copies between sets of lines, which may run through memory in different directions. A set has a
// member line(n), whose result is indexed by the place along that line.
#pragma once

#include <array>
#include <cstdint>

#include "batchelor/core/precision.hpp"
#include "batchelor/device/for_each.hpp"
#include "batchelor/numerics/lines.hpp"

namespace batchelor {

// Lines that are stored contiguously, one after another.
template <class T>
struct PackedLines {
  T* data;
  Index length;

  static bool is_contiguous() { return true; }
  BATCHELOR_PORTABLE T* line(Index n) const { return data + n * length; }
};

// A block's lines along one axis, numbered lane by lane and plane by plane from `first`. They give
// the numbers that the block stores, without its base.
template <class T>
struct BlockLines {
  struct Line {
    T* data;
    Index stride;

    BATCHELOR_PORTABLE T& operator[](int along) const { return data[along * stride]; }
  };

  T* data;
  LineIndex stride;
  std::uint32_t lanes;
  Index first;

  template <class Void>
  BlockLines(const BasicRealView<Void>& block, int axis, Index first_line)
      : data(static_cast<T*>(block.data)),
        stride(by_lines(axis, block.stride)),
        lanes(std::uint32_t(by_lines(axis, block.box.count).lane)),
        first(first_line) {}

  bool is_contiguous() const { return stride.along == 1; }
  BATCHELOR_PORTABLE Line line(Index n) const {
    const auto number = std::uint32_t(first + n);
    return {data + number % lanes * stride.lane + number / lanes * stride.plane, stride.along};
  }
};

// A block's lines plus a constant.
template <class T>
struct ShiftedLines {
  struct Line {
    BlockLines<const T>::Line stored;
    double shift;

    BATCHELOR_PORTABLE double operator[](int along) const { return stored[along] + shift; }
  };

  BlockLines<const T> stored;
  double shift;

  BATCHELOR_PORTABLE Line line(Index n) const { return {stored.line(n), shift}; }
};

// A warp takes a few points of a few lines, so that it reads and writes whole sectors of memory,
// whichever index varies fastest. Each thread has `Depth` loads in flight.
template <class From, class To, int Depth>
struct MoveLines {
  From from;
  To to;
  int skipped;  // points at the start of each line of `from`
  int length;
  int tile;  // neighbouring points

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const auto source = from.line(i[1]);
    const auto target = to.line(i[1]);
    using Stored = std::remove_cvref_t<decltype(target[0])>;
    const int first = int(i[2]) * Depth * tile + int(i[0]);
    std::array<Stored, Depth> values{};
    // Beyond the end, the last point is read again, so that no load waits for a branch.
    BATCHELOR_UNROLL
    for (int n = 0; n < Depth; ++n) {
      const int along = first + n * tile;
      values[n] = Stored(source[skipped + (along < length ? along : length - 1)]);
    }
    BATCHELOR_UNROLL
    for (int n = 0; n < Depth; ++n) {
      if (first + n * tile < length) target[first + n * tile] = values[n];
    }
  }
};

// Copies some points of each line of `from` to the start of that line of `to`. The box has their
// places along x, and the lines along y.
template <class From, class To>
void move_lines(Stream& stream, const From& from, const To& to, const Box& points) {
  const int tile = to.is_contiguous() ? 8 : 4;
  const auto move = [&]<int Depth>() {
    for_each(
        stream, {{}, {tile, points.count[1], ceil_div(points.count[0], Index{tile} * Depth)}},
        MoveLines<From, To, Depth>{from, to, int(points.first[0]), int(points.count[0]), tile});
  };
  if (stream.on_gpu()) {
    move.template operator()<8>();
  } else {
    move.template operator()<1>();
  }
}

}  // namespace batchelor
