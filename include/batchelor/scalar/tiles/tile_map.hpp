// A grid that is cut into tiles, as kernels see it. A fine tile holds all its points, and a uniform
// one holds only their mean.
#pragma once

#include <bit>
#include <cstdint>

#include "batchelor/core/precision.hpp"

namespace batchelor {

inline constexpr int tile_side = 16;
inline constexpr int tile_points = tile_side * tile_side * tile_side;
inline constexpr Index most_tiles = (Index{1} << 31) - 64;

BATCHELOR_PORTABLE int count_bits(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
  return std::popcount(word);
#endif
}

// The tile that has a point, along one axis. The point may be negative.
BATCHELOR_PORTABLE int tile_at(int point) {
  static_assert(tile_side == 1 << 4);
  return point >> 4;
}

constexpr Index3 tiles_on(const Index3& points) {
  return {points[0] / tile_side, points[1] / tile_side, points[2] / tile_side};
}

// A set of tiles. Every tile of the grid has an id, in which x varies fastest. The members of the
// set are also numbered from zero in that order, and so are the other tiles.
struct TileMap {
  static constexpr int word_bits = 64;

  Index3 counts{};
  Index size = 0;                        // the number of members
  const std::uint64_t* words = nullptr;  // a bit for each tile
  const Index* before_word = nullptr;    // the number of members in the words before each
  const std::int32_t* member_ids = nullptr;

  BATCHELOR_PORTABLE Index all() const { return counts[0] * counts[1] * counts[2]; }

  BATCHELOR_PORTABLE Index id_of(const Index3& tile) const {
    return tile[0] + counts[0] * (tile[1] + counts[1] * tile[2]);
  }
  BATCHELOR_PORTABLE Index id_at(const Index3& point) const {
    return id_of({point[0] / tile_side, point[1] / tile_side, point[2] / tile_side});
  }
  BATCHELOR_PORTABLE Index3 tile_of(Index id) const {
    const int row = int(id) / int(counts[0]);
    return {id - row * counts[0], row % int(counts[1]), row / int(counts[1])};
  }
  BATCHELOR_PORTABLE Box points_of(Index id) const {
    return Box{tile_of(id), {1, 1, 1}}.scaled({tile_side, tile_side, tile_side});
  }
  // The faces are numbered before and after along x, then along y, and then along z.
  BATCHELOR_PORTABLE Index neighbour(Index id, int face) const {
    Index3 tile = tile_of(id);
    tile[face / 2] = wrap(tile[face / 2] + (face % 2 == 0 ? -1 : 1), counts[face / 2]);
    return id_of(tile);
  }

  BATCHELOR_PORTABLE bool has(Index id) const { return (word_of(id) >> bit_of(id) & 1) != 0; }
  // The number of a member, or for any tile the count of the members before it.
  BATCHELOR_PORTABLE Index number_of(Index id) const {
    const std::uint64_t below = word_of(id) & ((std::uint64_t{1} << bit_of(id)) - 1);
    return before_word[id / word_bits] + count_bits(below);
  }
  BATCHELOR_PORTABLE Index number_of_other(Index id) const { return id - number_of(id); }

  // Member n has member_ids[n] - n others before it, which rises with n.
  BATCHELOR_PORTABLE Index id_of_other(Index number) const {
    Index low = 0;
    for (Index high = size; low < high;) {
      const Index middle = (low + high) / 2;
      if (member_ids[middle] - middle <= number) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return number + low;
  }

 private:
  BATCHELOR_PORTABLE std::uint64_t word_of(Index id) const { return words[id / word_bits]; }
  BATCHELOR_PORTABLE static int bit_of(Index id) { return int(id) % word_bits; }
};

// The tiles with the numbers from `first` on. A run may go past the last tile and begin again.
struct TileRun {
  Index first = 0;
  Index count = 0;

  // Fine tiles are kept one on top of another, in one array that is called their stack.
  constexpr Box stack() const {
    return {{0, 0, first * tile_side}, {tile_side, tile_side, count * tile_side}};
  }
};

// A field, of which some run of the fine tiles is at hand.
struct TiledView {
  TileMap fine;
  TileRun run;
  ConstRealView stack;
  ConstRealView uniform;  // by the tiles' numbers, along x

  // The place of a fine tile's first point in the stack.
  BATCHELOR_PORTABLE Index start_of(Index id) const {
    const Index number = fine.number_of(id) - run.first;
    return (number < 0 ? number + fine.size : number) * tile_points;
  }
  BATCHELOR_PORTABLE double value_of_uniform(Index id) const {
    return uniform.at(fine.number_of_other(id));
  }

  // The point may lie up to one period beyond the grid.
  BATCHELOR_PORTABLE double operator[](Index3 point) const {
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      const Index period = fine.counts[d] * tile_side;
      point[d] += point[d] < 0 ? period : point[d] >= period ? -period : 0;
    }
    const Index id = fine.id_at(point);
    if (!fine.has(id)) return value_of_uniform(id);
    return stack.at(start_of(id) + point[0] % tile_side +
                    tile_side * (point[1] % tile_side + tile_side * (point[2] % tile_side)));
  }
};

}  // namespace batchelor
