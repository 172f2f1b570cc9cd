// CCD's derivatives on the fine tiles, as many at a time as fit in their scratch memory.
#include "batchelor/scalar/tiles/fields.hpp"
#include "lines.hpp"

namespace batchelor::tiled {
namespace {

// The index is a line, and then the number of a tile. It sums the square of the first derivative,
// and the product of the second with theta - origin.
template <class T>
struct DifferentiateLine {
  static constexpr int stencil = 3;

  TiledView field;
  Lines lines;
  int reach;
  T origin;
  T per_spacing;
  View<T> results;    // which may be empty
  bool is_laplacian;  // whether the result is the second derivative, added to those before it

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& i) const {
    const auto line = int(i[0]);
    const Index id = field.fine.member_ids[i[2]];
    const LineIndex tile = lines.tile_of(id);
    const int start = int(tile.along) * tile_side;
    std::array<T, tile_side + 2 * stencil> c{};
    filter<T>(field, lines, tile, line, start - stencil, start + tile_side - 1 + stencil,
              reach - stencil, origin, {c.data(), 1});
    const Row<T> theta = lines.load<T>(field, id, line);
    T* const stored = results.box.empty() ? nullptr : &results[{0, 0, i[2] * tile_side}];
    Row<T> result = is_laplacian && lines.axis > 0 ? lines.load(stored, line) : Row<T>{};
    Sums<2> sums;
    BATCHELOR_UNROLL
    for (int n = 0; n < tile_side; ++n) {
      const T* near = &c[stencil + n];
      const T slope = T(ccd::first_derivative_unit) * per_spacing * ccd::first_derivative(near);
      const T curvature =
          T(ccd::second_derivative_unit) * per_spacing * per_spacing * ccd::second_derivative(near);
      sums.value[0] += double(slope) * slope;
      sums.value[1] += double(theta.of[n] - origin) * curvature;
      result.of[n] += is_laplacian ? curvature : slope;
    }
    if (stored != nullptr) lines.store(result, stored, line);
    return sums;
  }
};

template <std::size_t Count>
void read_uniform_tiles(const Piece& values, const RealView& room, Stream& stream,
                        const PieceReader<DerivedPiece<Count>>& read) {
  const Index most = std::min(room.box.volume(), values.box.volume());
  stream.zero(room.data, most * word_bytes(room.precision));
  for (Index first = values.box.first[0]; first < values.box.end(0); first += most) {
    const Box box = values.box.with(0, first, std::min(most, values.box.end(0) - first));
    DerivedPiece<Count> piece{box, values.part(box), {}, values.stacking};
    piece.derived.fill(room.reshaped(box));
    read(piece);
  }
}

// Returns this rank's sums along each axis.
template <std::size_t Count>
std::array<Sums<2>, 3> differentiate(const Scalar& scalar, double origin,
                                     const PieceReader<DerivedPiece<Count>>& read) {
  constexpr Index fewest_at_once = 16;
  Tiles& tiles = *scalar.tiles();
  const int reach =
      reach_of_poles(scalar.settings().tiling->tolerance, scalar.settings().precision);
  const TiledView field = tiles.around(scalar.tile_field(), tiles.fine(), reach);
  const RealView room = tiles.scratch(scalar.tile_field(), Index{Count} * fewest_at_once);
  const Index most = room.box.count[2] / tile_side / Index{Count};
  std::array<Sums<2>, 3> sums;
  for (const Piece& values : scalar.pieces()) {
    if (values.stacking.kind == Stacking::uniform_tiles) {
      if (read) read_uniform_tiles(values, room, tiles.stream(), read);
      continue;
    }
    const TileRun own = tiles.own();
    for (Index done = 0; done < own.count; done += most) {
      const TileRun run{own.first + done, std::min(most, own.count - done)};
      DerivedPiece<Count> piece{run.stack(), values.part(run.stack()), {}, values.stacking};
      for (int axis = 0; axis < 3; ++axis) {
        const auto n = Index(axis % Count);
        const RealView result = room.reshaped(read ? piece.box : Box{}, n * piece.box.volume());
        piece.derived.at(n) = result;
        with_precision(room.precision, [&]<class T>(T /*zero*/) {
          const DifferentiateLine<T> kernel{field,
                                            Lines(axis, field.fine.counts),
                                            reach,
                                            T(scalar.in_array(origin)),
                                            T(1 / scalar.grid().spacing(axis)),
                                            result.typed<T>(),
                                            Count == 1};
          sums.at(axis).merge(
              reduce(tiles.stream(), {{0, 0, run.first}, {team_size, 1, run.count}}, kernel));
        });
      }
      if (read) read(piece);
    }
  }
  tiles.stream().synchronise();
  return sums;
}

}  // namespace

SlabMeans read_gradient(const Scalar& scalar, double origin,
                        const PieceReader<GradientPiece>& read) {
  const auto [x, y, z] = differentiate(scalar, origin, read);
  std::array means{x.value[0], y.value[0], z.value[0], -(x.value[1] + y.value[1] + z.value[1])};
  scalar.site().runtime.comm().all_reduce(means, Combine::sum);
  for (double& sum : means) sum /= double(scalar.grid().size());
  return {{means[0] + means[1] + means[2], means[3]}, {means[0], means[1], means[2]}};
}

void read_laplacian(const Scalar& scalar, const PieceReader<LaplacianPiece>& read) {
  differentiate(scalar, scalar.offset(), read);
}

}  // namespace batchelor::tiled
