// Runs a kernel that needs to know where on the grid each value lies. It is like those of walk.hpp,
// but it must have `items`, and each tile of a stack is given to it as a piece of its own.
#pragma once

#include "batchelor/scalar/traits.hpp"
#include "batchelor/scalar/walk.hpp"

namespace batchelor {

template <class Part, class Kernel>
struct OnFineTiles {
  OnFineTiles(const Part& of_stack, const Kernel& of_tile) : stack(of_stack), kernel(of_tile) {
    // A tile lies among the cells of the flow's grid in one of `refine` ways along each axis.
    for (Index n = 0; n < most_long_step_refine; ++n) {
      const Box tile = Box{{n, n, n}, {1, 1, 1}}.scaled({tile_side, tile_side, tile_side});
      for (int d = 0; d < 3; ++d) most[d] = std::max(most[d], kernel.items(tile).count[d]);
    }
  }

  Box items() const {
    return Box{{0, 0, stack.box.first[2] / tile_side}, {1, 1, stack.box.count[2] / tile_side}}
        .scaled(most);
  }

  template <class... More>
  BATCHELOR_PORTABLE auto operator()(const Index3& i, const More&... more) const {
    const Index number = int(i[2]) / int(most[2]);
    const TileMap& fine = stack.stacking.fine;
    const auto tile =
        stack.moved(TileRun{number, 1}.stack(), fine.points_of(fine.member_ids[number]));
    const Box items = kernel.items(tile.box);
    const Index3 item = items.shifted({i[0], i[1], i[2] - number * most[2]}).first;
    using Result = decltype(kernel(tile, item, more...));
    return items.contains(item) ? kernel(tile, item, more...) : Result();
  }

  Part stack;
  Kernel kernel;
  Index3 most{};  // items of a tile
};

// Eight points stand for a uniform tile. They have its middle, and nearly its second moments.
template <class Kernel>
struct OnUniformTiles {
  Piece tiles;
  Kernel kernel;
  double idle;

  BATCHELOR_PORTABLE auto operator()(const Index3& i) const {
    constexpr Index near = 3;
    constexpr Index far = tile_side - 1 - near;
    decltype(kernel(tiles, i)) total;
    if (tiles[i] == idle) return total;
    const TileMap& fine = tiles.stacking.fine;
    const Box tile = fine.points_of(fine.id_of_other(i[0]));
    BATCHELOR_DO_NOT_UNROLL
    for (int n = 0; n < 8; ++n) {
      const Box point{tile.shifted({n % 2 == 0 ? near : far, n / 2 % 2 == 0 ? near : far,
                                    n / 4 == 0 ? near : far})
                          .first,
                      {1, 1, 1}};
      total.merge(kernel(tiles.moved({i, point.count}, point), kernel.items(point).first));
    }
    total.scale(tile_points / 8.0);
    return total;
  }
};

// Returns launch(items, bound kernel), for a piece that is not of uniform tiles.
template <class Part, class Kernel, class Launch>
auto launch_placed(const Part& piece, const Kernel& kernel, const Launch& launch) {
  if (piece.stacking.kind == Stacking::fine_tiles) {
    const OnFineTiles<Part, Kernel> bound(piece, kernel);
    return launch(bound.items(), bound);
  }
  const OnPiece<Part, Kernel> bound{piece, kernel};
  return launch(bound.items(), bound);
}

template <class Part, class Kernel>
auto reduce_placed(Stream& stream, const Part& piece, const Kernel& kernel) {
  return launch_placed(piece, kernel, [&](const Box& items, const auto& bound) {
    return reduce(stream, items, bound);
  });
}

template <class Part, class Kernel>
std::vector<double> count_placed(Stream& stream, const Part& piece, int slots,
                                 const Kernel& kernel) {
  return launch_placed(piece, kernel, [&](const Box& items, const auto& bound) {
    return count_in_bins(stream, items, slots, bound);
  });
}

// The same for all the pieces of a field. Uniform tiles that have the `idle` value are left out.
template <class Kernel>
auto reduce_placed(Stream& stream, const Pieces& pieces, const Kernel& kernel, double idle) {
  decltype(kernel(Piece{}, Index3{})) total;
  for (const Piece& piece : pieces) {
    total.merge(piece.stacking.kind == Stacking::uniform_tiles
                    ? reduce(stream, piece.box, OnUniformTiles<Kernel>{piece, kernel, idle})
                    : reduce_placed(stream, piece, kernel));
  }
  return total;
}

}  // namespace batchelor
