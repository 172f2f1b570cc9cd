// Gathers whole periodic lines of a grid onto single ranks, for the statistics that need them.
#pragma once

#include <array>
#include <optional>

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/comm/redistribution.hpp"
#include "move_lines.hpp"

namespace batchelor {

// Some consecutive lines along one axis of a rank's box, as BlockLines numbers them.
struct LineChunk {
  int axis;
  Index first;
  Index count;
  Index held;  // the number of them that this rank gets whole
};

// Gives the ranks of one grid whole periodic lines along an axis, in chunks that take about 1/64 of
// the memory of a block when they are held as doubles. The ranks that a line passes through divide
// each chunk's lines among themselves, so all of them must process every chunk, in order.
class WholeLines {
 public:
  // The team's ranks hold the blocks of that layout, numbered with x varying fastest.
  WholeLines(Runtime& runtime, const Team& team, const Index3& layout,
             const std::vector<Box>& blocks, Precision precision, Stream& stream);

  Stream& stream() const { return stream_; }
  Index length(int axis) const { return axes_.at(axis).length; }
  bool is_cut(int axis) const { return axes_.at(axis).to_lines.has_value(); }
  Index capacity(int axis) const { return axes_.at(axis).capacity; }  // this rank's lines at a time
  Index most_in_chunk(int axis) const { return axes_.at(axis).pieces.count[1]; }
  // The box has this rank's range along the axis, and may have only some of its lines.
  std::vector<LineChunk> chunks(int axis, const Box& box) const;

  // Two buffers, each with room for this rank's lines or for their real Fourier transforms.
  template <class T = double>
  T* front() const {
    return reinterpret_cast<T*>(buffers_[0].data());
  }
  template <class T = double>
  T* back() const {
    return reinterpret_cast<T*>(buffers_[1].data());
  }

  // Gathers a chunk into front() or back(). `source` has this rank's pieces of the chunk's lines.
  template <class Source, class T>
  void gather(const LineChunk& chunk, const Source& source, T* buffer) {
    Axis& a = axes_.at(chunk.axis);
    const Index piece = a.pieces.count[0];
    const PackedLines<T> packed{a.to_lines ? pieces<T>() : buffer, piece};
    move_lines(stream_, source, packed, {{}, {piece, chunk.count, 1}});
    if (a.to_lines) a.to_lines->run(View(pieces<T>(), a.pieces), View(buffer, a.whole), stream_);
  }

  // The same for the lines of a field, minus the constant `less`.
  template <class T>
  void gather(const LineChunk& chunk, const ConstRealView& field, double less, T* buffer) {
    with_precision(field.precision, [&]<class Stored>(Stored /*zero*/) {
      const BlockLines<const Stored> lines(field, chunk.axis, chunk.first);
      gather(chunk, ShiftedLines<Stored>{lines, field.base - less}, buffer);
    });
  }

  // The reverse of `gather`: it stores the whole lines of `source` at those of the points that they
  // came from which `field` has. That holds numbers of type T. It overwrites the front buffer.
  template <class T, class Source>
  void scatter(const LineChunk& chunk, const Source& source, const RealView& field) {
    Axis& a = axes_.at(chunk.axis);
    const BlockLines<T> target(field, chunk.axis, chunk.first);
    const Box wanted{{field.box.first.at(chunk.axis) - a.pieces.first[0], 0, 0},
                     {field.box.count.at(chunk.axis), chunk.count, 1}};
    if (!a.to_block) {
      move_lines(stream_, source, target, wanted);
      return;
    }
    move_lines(stream_, source, PackedLines<T>{front<T>(), a.length},
               {{}, {a.length, chunk.held, 1}});
    a.to_block->run(View(front<T>(), a.whole), View(pieces<T>(), a.pieces), stream_);
    move_lines(stream_, PackedLines<T>{pieces<T>(), a.pieces.count[0]}, target, wanted);
  }

 private:
  struct Axis {
    Index length = 0;
    Index capacity = 0;
    // This rank's part of a chunk before and after the lines are gathered. x runs along the lines,
    // y numbers them, and z identifies the row of ranks that share them.
    Box pieces;
    Box whole;
    std::optional<Redistribution> to_lines;  // both absent if the axis is not cut
    std::optional<Redistribution> to_block;
  };

  template <class T>
  T* pieces() const {
    return reinterpret_cast<T*>(pieces_.data());
  }
  void plan(Runtime& runtime, const Team& team, const Index3& layout,
            const std::vector<Box>& blocks, int axis);

  Stream& stream_;
  Precision precision_;  // of the blocks
  std::array<Axis, 3> axes_;
  Buffer<double> pieces_;
  std::array<Buffer<double>, 2> buffers_;
};

}  // namespace batchelor
