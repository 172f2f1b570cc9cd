// Each fine tile is first reduced to its shares of the coefficients near it. Each coefficient then
// adds up its shares, in an order that is always the same.
#include "batchelor/scalar/tiles/coarsening.hpp"

#include "batchelor/device/for_each.hpp"
#include "batchelor/numerics/spline.hpp"
#include "batchelor/scalar/tiles/tiles.hpp"

namespace batchelor::tiled {
namespace {

// How the tiles lie among the coefficients along any axis. Indices may lie beyond the grid.
struct Footprint {
  int refine;

  BATCHELOR_PORTABLE int width() const { return (tile_side - 2) / refine + 5; }
  BATCHELOR_PORTABLE int cell_of(int point) const {
    return int(point - wrap(point, refine)) / refine;
  }
  BATCHELOR_PORTABLE int first_coefficient(int tile) const { return cell_of(tile * tile_side) - 1; }

  BATCHELOR_PORTABLE double weight(int coefficient, int point) const {
    const double distance = std::fabs(double(point) / refine - coefficient);
    if (distance >= 2) return 0;
    return (distance < 1 ? spline::weights(distance)[1] : spline::weights(distance - 1)[0]) /
           refine;
  }
  BATCHELOR_PORTABLE double weight_of_tile(int coefficient, int tile) const {
    double sum = 0;
    for (int i = 0; i < tile_side; ++i) sum += weight(coefficient, tile * tile_side + i);
    return sum;
  }
};

// The index is that of a share, with the tiles one above another along z.
struct FindShare {
  Footprint footprint;
  TileMap fine;
  ConstRealView stack;
  double level;
  View<double> shares;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const Index number = i[2] / footprint.width();
    const Index3 tile = fine.tile_of(fine.member_ids[number]);
    const auto weight = [&](int d, int point) {
      return footprint.weight(
          footprint.first_coefficient(int(tile[d])) + int(i[d] % footprint.width()),
          int(tile[d]) * tile_side + point);
    };
    std::array<double, tile_side> along_x{};
    std::array<double, tile_side> along_y{};
    BATCHELOR_UNROLL
    for (int n = 0; n < tile_side; ++n) along_x[n] = weight(0, n), along_y[n] = weight(1, n);
    double sum = 0;
    for (int z = 0; z < tile_side; ++z) {
      const double along_z = weight(2, z);
      for (int y = 0; y < tile_side && along_z != 0; ++y) {
        if (along_y[y] == 0) continue;
        const Index first = stack.place({0, y, number * tile_side + z});
        double row = 0;
        BATCHELOR_UNROLL
        for (int x = 0; x < tile_side; ++x)
          row = std::fma(along_x[x], stack.at(first + x) - level, row);
        sum += along_z * along_y[y] * row;
      }
    }
    shares[i] = sum;
  }
};

struct AddShares {
  Footprint footprint;
  TiledView field;
  double level;
  bool adds_uniform;  // which only one rank does
  View<const double> shares;
  View<double> coefficients;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const auto first = [&](int d) { return tile_at(int(i[d] - 2) * footprint.refine + 1); };
    const auto last = [&](int d) { return tile_at(int(i[d] + 2) * footprint.refine - 1); };
    double sum = adds_uniform ? level : 0;
    for (int z = first(2); z <= last(2); ++z) {
      for (int y = first(1); y <= last(1); ++y) {
        for (int x = first(0); x <= last(0); ++x) sum += share(i, {x, y, z});
      }
    }
    coefficients[i] = sum;
  }

  BATCHELOR_PORTABLE double share(const Index3& i, const std::array<int, 3>& tile) const {
    const TileMap& fine = field.fine;
    const auto wrapped = [&](int d) {
      return Index{(tile[d] + 3 * int(fine.counts[d])) % int(fine.counts[d])};
    };
    const Index id = fine.id_of({wrapped(0), wrapped(1), wrapped(2)});
    if (fine.has(id)) {
      const auto place = [&](int d) { return i[d] - footprint.first_coefficient(tile[d]); };
      const Index3 index{place(0), place(1), place(2) + fine.number_of(id) * footprint.width()};
      return shares.box.contains(index) ? shares[index] : 0;
    }
    double excess = adds_uniform ? field.value_of_uniform(id) - level : 0;
    for (int d = 0; d < 3 && excess != 0; ++d)
      excess *= footprint.weight_of_tile(int(i[d]), tile[d]);
    return excess;
  }
};

}  // namespace

// The sums are taken about the background, so that most uniform tiles need no weights.
void coarsen(const Scalar& scalar, const View<double>& coefficients) {
  Tiles& tiles = *scalar.tiles();
  const int field = scalar.tile_field();
  const TileMap fine = tiles.fine().map();
  const Footprint footprint{int(scalar.settings().refine)};
  const double level = scalar.in_array(scalar.first_background());
  const Index width = footprint.width();
  const View shares(
      static_cast<double*>(tiles.scratch(field, tiles.own().count).data),
      Box{{0, 0, tiles.own().first}, {1, 1, tiles.own().count}}.scaled({width, width, width}));
  constexpr Index few = 64;  // each is much work
  for_each(tiles.stream(), shares.box,
           FindShare{footprint, fine, tiles.stack(field), level, shares}, few);
  for_each(tiles.stream(), coefficients.box,
           AddShares{footprint,
                     {.fine = fine, .uniform = tiles.uniform(field)},
                     level,
                     tiles.runtime().rank() == 0,
                     shares,
                     coefficients},
           few);
}

}  // namespace batchelor::tiled
