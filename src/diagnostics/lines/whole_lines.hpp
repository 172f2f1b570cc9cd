// Gathers whole periodic lines of a grid onto single ranks, for the statistics that need
// them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/comm/redistribution.hpp"
#include "batchelor/device/for_each.hpp"
#include "batchelor/numerics/lines.hpp"

namespace batchelor {

// Lines that are stored contiguously, one after another.
struct PackedLines {
  double* data;
  Index length;

  BATCHELOR_PORTABLE double& operator()(Index along, Index line) const {
    return data[line * length + along];
  }
};

// A block's lines along one axis, numbered lane by lane and plane by plane from `first`.
template <class Values>
struct BlockLines {
  Values values;
  LineIndex stride;
  std::uint32_t lanes;
  Index first;

  BlockLines(const Values& block, int axis, Index first_line)
      : values(block),
        stride(by_lines(axis, block.stride)),
        lanes(std::uint32_t(by_lines(axis, block.box.count).lane)),
        first(first_line) {}

  BATCHELOR_PORTABLE auto operator()(Index along, Index line) const {
    const auto n = std::uint32_t(first + line);
    return values.at(along * stride.along + n % lanes * stride.lane + n / lanes * stride.plane);
  }
};

// Copies lines, subtracting the constant `less`. A warp takes 8 points of 4 lines, so that it reads
// and writes whole 32-byte sectors of memory, whichever index varies fastest.
template <class From, class To>
struct MoveLines {
  static constexpr Index tile = 8;

  From from;
  To to;
  Index length;
  double less = 0;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const Index along = i[2] * tile + i[0];
    if (along < length) to(along, i[1]) = from(along, i[1]) - less;
  }

  void run(Stream& stream, Index lines) const {
    for_each(stream, {{}, {tile, lines, ceil_div(length, tile)}}, *this);
  }
};

// Gives the ranks of one grid whole periodic lines along an axis, in chunks of about 1/64 of
// a block. The ranks that a line passes through divide each chunk's lines among themselves, so all
// of them must process every chunk, in order.
class WholeLines {
 public:
  // The team's ranks hold the blocks of that layout, numbered with x varying fastest.
  WholeLines(Runtime& runtime, const Team& team, const Index3& layout,
             const std::vector<Box>& blocks, Stream& stream);

  Stream& stream() const { return stream_; }
  Index length(int axis) const { return axes_.at(axis).length; }
  Index chunks(int axis) const;
  Index capacity(int axis) const { return axes_.at(axis).capacity; }  // this rank's lines at a time
  // Returns how many lines this rank has in a chunk. The last may have fewer than the capacity.
  Index held(int axis, Index chunk) const;

  // Two buffers, each with room for this rank's lines or for their real Fourier transforms.
  double* front() const { return buffers_[0].data(); }
  double* back() const { return buffers_[1].data(); }

  // Gathers a chunk's lines of `field`, minus the constant `less`, into front() or back().
  void gather(int axis, Index chunk, const ConstRealView& field, double less, double* buffer);

  // The reverse of `gather`: it stores source(along, line) at the points of `field` from which
  // those lines came. It overwrites the front buffer.
  template <class Source>
  void scatter(int axis, Index chunk, const Source& source, const RealView& field) {
    Axis& a = axes_.at(axis);
    const BlockLines<RealView> target(field, axis, chunk * a.dealt());
    if (!a.to_block) {
      MoveLines<Source, BlockLines<RealView>>{source, target, a.length}.run(stream_,
                                                                            held(axis, chunk));
      return;
    }
    MoveLines<Source, PackedLines>{source, {front(), a.length}, a.length}.run(stream_,
                                                                              held(axis, chunk));
    a.to_block->run({front(), a.whole}, {pieces_.data(), a.pieces}, stream_);
    const Index piece = a.pieces.count[0];
    MoveLines<PackedLines, BlockLines<RealView>>{{pieces_.data(), piece}, target, piece}.run(
        stream_, a.in_chunk(chunk));
  }

 private:
  struct Axis {
    Index length = 0;
    Index lines = 0;  // through this rank's block
    Index capacity = 0;
    // This rank's part of a chunk before and after the lines are gathered. x runs along the lines,
    // y numbers them, and z identifies the row of ranks that share them.
    Box pieces;
    Box whole;
    std::optional<Redistribution> to_lines;  // both absent if the axis is not cut
    std::optional<Redistribution> to_block;

    Index dealt() const { return pieces.count[1]; }
    Index in_chunk(Index chunk) const { return std::min(dealt(), lines - chunk * dealt()); }
  };

  void plan(Runtime& runtime, const Team& team, const Index3& layout,
            const std::vector<Box>& blocks, int axis);

  Stream& stream_;
  std::array<Axis, 3> axes_;
  Buffer<double> pieces_;
  std::array<Buffer<double>, 2> buffers_;
};

}  // namespace batchelor
