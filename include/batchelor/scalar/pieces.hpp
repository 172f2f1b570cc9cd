// Code that looks at a field one point at a time sees it as pieces, and does not know what holds
// them. walk.hpp runs a kernel over them.
#pragma once

#include <vector>

#include "batchelor/scalar/tiles/tile_map.hpp"

namespace batchelor {

// Returns the points of a box whose indices are multiples of `stride`, as the quotients.
constexpr Box every_nth(const Box& box, const Index3& stride) {
  Box kept;
  for (int d = 0; d < 3; ++d) {
    const Index first = ceil_div(box.first[d], stride[d]);
    kept = kept.with(d, first, ceil_div(box.end(d), stride[d]) - first);
  }
  return kept;
}
// The same for a field.
ConstRealView every_nth(const ConstRealView& field, const Index3& stride);

// Says where on the grid the values of a piece lie.
struct Stacking {
  enum Kind : std::uint8_t {
    none,           // their indices are those of the grid
    fine_tiles,     // the piece is a part of the stack of the fine tiles
    uniform_tiles,  // its index along x is the number of a uniform tile
  };

  Kind kind = none;
  TileMap fine;

  // The number of points that each value stands for.
  double weight() const { return kind == uniform_tiles ? tile_points : 1; }

  // The point that has an index, or the middle of the tile that has it.
  BATCHELOR_PORTABLE Index3 point(const Index3& i) const {
    if (kind == none) return i;
    constexpr Index middle = tile_side / 2;
    return kind == fine_tiles
               ? fine.points_of(fine.member_ids[i[2] / tile_side])
                     .shifted({i[0], i[1], i[2] % tile_side})
                     .first
               : fine.points_of(fine.id_of_other(i[0])).shifted({middle, middle, middle}).first;
  }

  // The index of a point. No piece has it if the point's tile is of the other kind.
  BATCHELOR_PORTABLE Index3 index(const Index3& point) const {
    if (kind == none) return point;
    const Index id = fine.id_at(point);
    if (fine.has(id) != (kind == fine_tiles)) return {-1, -1, -1};
    if (kind == uniform_tiles) return {fine.number_of_other(id), 0, 0};
    return {point[0] % tile_side, point[1] % tile_side,
            fine.number_of(id) * tile_side + point[2] % tile_side};
  }
};

struct Piece : ConstRealView {
  Stacking stacking;

  // Some of its values, under the indices of another box.
  BATCHELOR_PORTABLE ConstRealView moved(const Box& from, const Box& to) const {
    return part(from).relabelled(to);
  }
};

// This rank's part of a field, as pieces that do not overlap. A piece may have any size and any
// strides, and need not hold whole cells of the flow's grid. The ranks may have different numbers
// of pieces, so nothing collective belongs in a loop over them.
class Pieces {
 public:
  // Cuts an array into that many parts along each axis.
  explicit Pieces(const ConstRealView& array, const Index3& parts = {1, 1, 1});
  explicit Pieces(std::vector<Piece> pieces);

  auto begin() const { return pieces_.begin(); }
  auto end() const { return pieces_.end(); }

  // The same field on a grid that has only every nth point. Tiles allow only a stride of one.
  Pieces every_nth(const Index3& stride) const;

 private:
  std::vector<Piece> pieces_;
};

// A box that lies within one piece of each of two fields.
struct PieceOfPair {
  Box box;
  ConstRealView first;
  ConstRealView second;
  Stacking stacking;
};

// The indices that two pieces have in common. They must be of one grid, and of the same tiles.
Box common_part(const Box& box, const Stacking& stacking, const Piece& other);
// The pieces of two such fields, for a kernel that reads both.
std::vector<PieceOfPair> paired(const Pieces& first, const Pieces& second);

}  // namespace batchelor
