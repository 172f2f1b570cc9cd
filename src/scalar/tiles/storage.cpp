// Moves tiles to and from archives. docs/reference/tiles.md has the layout of the arrays.
#include <algorithm>
#include <cmath>

#include "batchelor/device/transfer.hpp"
#include "batchelor/scalar/tiles/fields.hpp"
#include "batchelor/scalar/tiles/stored.hpp"
#include "batchelor/scalar/tiles/tiles.hpp"

namespace batchelor::tiled {
namespace {

// Calls visit(row, first point) for each part of a row of the piece that lies in one tile.
template <class Visit>
void for_each_row(const View<const double>& piece, const Visit& visit) {
  for (Index z = piece.box.first[2]; z < piece.box.end(2); ++z) {
    for (Index y = piece.box.first[1]; y < piece.box.end(1); ++y) {
      for (Index x = piece.box.first[0]; x < piece.box.end(0); x += tile_side)
        visit(std::span(&piece[{x, y, z}], tile_side), Index3{x, y, z});
    }
  }
}

// This rank's fine tiles, in host memory while some of their rows are given new values.
class EditedTiles {
 public:
  explicit EditedTiles(const Scalar& scalar)
      : stream_(scalar.site().stream),
        ids_(scalar.tiles()->fine().ids(scalar.tiles()->own())),
        on_device_(scalar.tiles()->stack(scalar.tile_field())),
        bytes_(on_device_.bytes()),
        on_host_(bytes_.data(), on_device_.box, on_device_.precision) {
    copy(on_host_, on_device_);
  }

  const std::vector<std::int32_t>& ids() const { return ids_; }

  // It passes over a tile that is not among them.
  void set(Index id, const Index3& point, std::span<const double> row, double addend) const {
    const auto found = std::ranges::lower_bound(ids_, id);
    if (found == ids_.end() || *found != id) return;
    Index place = (found - ids_.begin()) * tile_points +
                  tile_side * (point[1] % tile_side + tile_side * (point[2] % tile_side));
    for (const double value : row) on_host_.at(place++) = addend == 0 ? value : value + addend;
  }

  void send_back() const { copy(on_device_, on_host_); }

 private:
  void copy(const RealView& to, const RealView& from) const {
    if (!to.box.empty()) stream_.copy(to.data, from.data, to.bytes());
    stream_.synchronise();
  }

  Stream& stream_;
  std::vector<std::int32_t> ids_;
  RealView on_device_;
  std::vector<char> bytes_;
  RealView on_host_;
};

Box points_in(const Box& layers) { return layers.scaled({tile_side, tile_side, tile_side}); }

}  // namespace

void load(const Scalar& scalar, ArchiveReader& archive, const std::string& path, double addend) {
  Tiles& tiles = *scalar.tiles();
  Runtime& runtime = tiles.runtime();
  const TileMap map{tiles_on(scalar.grid().points)};
  const Index all = map.all();
  std::vector<double> means(all);
  // The greatest value of each tile, and then the least with its sign changed.
  std::vector<double> peaks(2 * all, -std::numeric_limits<double>::infinity());
  const Box slab = points_in(Box{{}, map.counts}.part(2, runtime.rank(), runtime.ranks()));
  archive.read_array(path, scalar.grid().points, slab, [&](const View<const double>& piece) {
    for_each_row(piece, [&](std::span<const double> row, const Index3& point) {
      const Index id = map.id_at(point);
      for (const double value : row) {
        means[id] += value / tile_points;
        peaks[id] = std::max(peaks[id], value);
        peaks[all + id] = std::max(peaks[all + id], -value);
      }
    });
  });
  runtime.comm().all_reduce(means, Combine::sum);
  runtime.comm().all_reduce(peaks, Combine::maximum);

  const double range =
      std::ranges::max(std::span(peaks).first(all)) + std::ranges::max(std::span(peaks).last(all));
  const double shift = addend - scalar.base();
  const RealView table = tiles.table(scalar.tile_field());
  std::vector<char> bytes(table.bytes());
  std::vector<std::int32_t> varying;
  for (Index id = 0; id < all; ++id) {
    Interval near(-peaks[all + id], peaks[id]);
    RealView(bytes.data(), table.box, table.precision).at(id) =
        std::clamp(means[id], near.low, near.high) + shift;
    for (int face = 0; face < 6; ++face) {
      const Index next = map.neighbour(id, face);
      near = hull(near, {-peaks[all + next], peaks[next]});
    }
    if (near.width() > scalar.settings().tiling->tolerance * range)
      varying.push_back(std::int32_t(id));
  }
  tiles.stream().copy(table.data, bytes.data(), table.bytes());
  tiles.take_table(scalar.tile_field());
  tiles.widen([&](TileSet& set) { set.add(varying); });

  const EditedTiles edited(scalar);
  archive.read_array(path, scalar.grid().points, points_in(tiles.fine().layers_of(tiles.own())),
                     [&](const View<const double>& piece) {
                       for_each_row(piece, [&](std::span<const double> row, const Index3& point) {
                         edited.set(map.id_at(point), point, row, shift);
                       });
                     });
  edited.send_back();
}

// One rank alone may measure an archive, so that must not start any collective work.
void save(const Scalar& scalar, ArchiveWriter& archive, const std::string& group) {
  Tiles& tiles = *scalar.tiles();
  const TileMap map = tiles.fine().map();
  archive.write_integer("/", "format_version", format_with_tiles);
  archive.write_integer(group, "fine_tiles", map.size);
  archive.write_integer(group, "tile_side", tile_side);
  archive.write_real(group, "tile_tolerance", scalar.settings().tiling->tolerance);
  archive.write_real(group, "base", scalar.base());

  if (archive.wants_values()) tiles.put_means_in_table(scalar.tile_field());
  const RealView table = tiles.table(scalar.tile_field());
  const Box layers = table.box.part(2, tiles.runtime().rank(), tiles.runtime().ranks());
  save_field(archive, group + "/means", map.counts, table.part(layers), tiles.stream());
  if (map.size == 0) return;
  const TileRun own = tiles.own();
  save_field(archive, group + "/tiles", TileRun{0, map.size}.stack().count,
             tiles.stack(scalar.tile_field()), tiles.stream());
  archive.write_array(
      group + "/tile_indices", {3, 1, map.size}, {{0, 0, own.first}, {3, 1, own.count}},
      PieceHandler<double>([&](const View<double>& piece) {
        double* next = piece.data;
        for (const Index id : tiles.fine().ids({piece.box.first[2], piece.box.count[2]})) {
          for (const Index index : map.tile_of(id)) *next++ = double(index);
        }
      }));
}

void restore(const Scalar& scalar, ArchiveReader& archive, const std::string& group) {
  Tiles& tiles = *scalar.tiles();
  const double shift = archive.read_real(group, "base") - scalar.base();
  const RealView table = tiles.table(scalar.tile_field());
  load_field(archive, group + "/means", table.box.count, table, tiles.stream(), shift);
  const std::vector<std::int32_t> ids = stored_ids(archive, group, table.box.count);
  tiles.take_table(scalar.tile_field());
  if (ids.empty()) return;
  tiles.widen([&](TileSet& set) { set.add(ids); });

  const EditedTiles edited(scalar);
  TileRun wanted;
  if (!edited.ids().empty()) {
    wanted.first = std::ranges::lower_bound(ids, edited.ids().front()) - ids.begin();
    wanted.count = std::ranges::upper_bound(ids, edited.ids().back()) - ids.begin() - wanted.first;
  }
  archive.read_array(group + "/tiles", TileRun{0, std::ssize(ids)}.stack().count, wanted.stack(),
                     [&](const View<const double>& piece) {
                       for_each_row(piece, [&](std::span<const double> row, const Index3& point) {
                         edited.set(ids[point[2] / tile_side], point, row, shift);
                       });
                     });
  edited.send_back();
}

}  // namespace batchelor::tiled
