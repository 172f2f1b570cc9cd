// Sums over the planes of a box, from which profiles and one-dimensional spectra are made.
#pragma once

#include <vector>

#include "averages.hpp"
#include "context.hpp"

namespace batchelor {

// Sums term(i) along one axis, over the range that `box` has.
template <int Count, class Term>
struct SumAlong {
  Term term;
  Box box;
  int axis;
  View<Sums<Count>> sums;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    Sums<Count> total;
    BATCHELOR_UNROLL_BY_FOUR
    for (Index n = 0; n < box.count[axis]; ++n) {
      total.merge(term(Index3{i[0] + (axis == 0 ? n : 0), i[1] + (axis == 1 ? n : 0),
                              i[2] + (axis == 2 ? n : 0)}));
    }
    sums[i] = total;
  }
};

template <int Count>
struct ReadSums {
  View<const Sums<Count>> sums;

  BATCHELOR_PORTABLE Sums<Count> operator()(const Index3& i) const { return sums[i]; }
};

// Sums term(i) over one plane of a tile, if a piece has it. The index counts points along the axis,
// and tiles along the other two.
template <int Count, class Term>
struct OverPlaneOfTile {
  Term term;
  Box piece;
  Stacking stacking;
  int axis;

  BATCHELOR_PORTABLE Sums<Count> operator()(const Index3& i) const {
    const auto side = [&](int d) { return Index{d == axis ? 1 : tile_side}; };
    const Index3 first = stacking.index({i[0] * side(0), i[1] * side(1), i[2] * side(2)});
    Sums<Count> total;
    if (!piece.contains(first)) return total;
    if (stacking.kind == Stacking::uniform_tiles) {
      total = term(first);
      total.scale(tile_side * tile_side);
      return total;
    }
    for (Index z = 0; z < side(2); ++z) {
      for (Index y = 0; y < side(1); ++y) {
        for (Index x = 0; x < side(0); ++x)
          total.merge(term({first[0] + x, first[1] + y, first[2] + z}));
      }
    }
    return total;
  }
};

inline Box planes_of_tiles(const Index3& tiles, int axis) {
  return Box{{}, tiles}.with(axis, 0, tiles.at(axis) * tile_side);
}

inline Index room_for_plane_sums(const Box& box, int count) {
  return largest_face(box) * 2 * count;
}

inline Index room_for_plane_sums(const Scalar& scalar, int count) {
  if (scalar.tiles() == nullptr) return room_for_plane_sums(scalar.block(), count);
  return tile_side * room_for_plane_sums({{}, tiles_on(scalar.grid().points)}, count);
}

// Sums term(i) over each plane of a box that is normal to `axis`. The plane with index n is added
// to place slot(n) of the totals, which are stored [sum][place].
template <int Count, class Term, class Slot>
void add_plane_sums(StatisticsContext& context, Stream& stream, const Box& box, int axis,
                    const Term& term, const Slot& slot, std::vector<double>& totals) {
  if (box.empty()) return;
  const LineAxes axes(axis);
  const Box face = box.with(axes.plane, box.first.at(axes.plane), 1);
  const Box line = face.with(axes.lane, box.first.at(axes.lane), 1);
  Sums<Count>* room = context.spare<Sums<Count>>({{}, {face.volume() + line.volume(), 1, 1}}).data;
  const View on_face(room, face);
  const View on_line(room + face.volume(), line);
  for_each(stream, face, SumAlong<Count, Term>{term, box, axes.plane, on_face});
  for_each(stream, line, SumAlong<Count, ReadSums<Count>>{{on_face}, face, axes.lane, on_line});
  const std::vector<double> sums = to_host(stream, as_doubles(on_line).data, Count * line.volume());
  const Index places = std::ssize(totals) / Count;
  for (Index n = 0; n < std::ssize(sums); ++n) {
    totals[n % Count * places + slot(box.first.at(axis) + n / Count)] += sums[n];
  }
}

// The same for the planes of the grid that pass through a piece. The term takes the piece's
// indices.
template <int Count, class Term>
void add_plane_sums(StatisticsContext& context, Stream& stream, const Piece& piece, int axis,
                    const Term& term, std::vector<double>& totals) {
  const Stacking& stacking = piece.stacking;
  if (stacking.kind == Stacking::none)
    return add_plane_sums<Count>(context, stream, piece.box, axis, term, std::identity{}, totals);
  add_plane_sums<Count>(context, stream, planes_of_tiles(stacking.fine.counts, axis), axis,
                        OverPlaneOfTile<Count, Term>{term, piece.box, stacking, axis},
                        std::identity{}, totals);
}

}  // namespace batchelor
