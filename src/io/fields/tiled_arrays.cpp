// Reads a scalar in tiles as if it were one dense array, and reads only the tiles that a part
// meets.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "batchelor/io/fields/field_file.hpp"
#include "batchelor/scalar/tiles/stored.hpp"

namespace batchelor {
namespace {

template <class Visit>
void for_each_index(const Box& box, const Visit& visit) {
  for (Index z = box.first[2]; z < box.end(2); ++z) {
    for (Index y = box.first[1]; y < box.end(1); ++y) {
      for (Index x = box.first[0]; x < box.end(0); ++x) visit(Index3{x, y, z});
    }
  }
}

struct TileReader {
  TileMap map;
  std::span<const std::int32_t> fine_ids;
  double base;
  const PartReader& read_means;
  const PartReader& read_stack;

  void operator()(const View<double>& part) const {
    Box tiles;
    for (int d = 0; d < 3; ++d) {
      const Index first = part.box.first[d] / tile_side;
      tiles = tiles.with(d, first, ceil_div(part.box.end(d), tile_side) - first);
    }
    std::vector<double> room(tiles.volume() + tile_points);
    const View<double> means(room.data() + tile_points, tiles);
    read_means(means);
    for_each_index(tiles, [&](const Index3& tile) {
      const Index id = map.id_of(tile);
      const Box wanted = intersect(map.points_of(id), part.box);
      const auto found = std::ranges::lower_bound(fine_ids, id);
      if (found == fine_ids.end() || *found != id)
        return for_each_index(wanted, [&](const Index3& i) { part[i] = base + means[tile]; });
      const Box planes = map.points_of(id).with(2, wanted.first[2], wanted.count[2]);
      const Box stacked = TileRun{found - fine_ids.begin(), 1}.stack();
      read_stack({room.data(), stacked.with(2, stacked.first[2] + planes.first[2] % tile_side,
                                            planes.count[2])});
      const View<const double> values(room.data(), planes);
      for_each_index(wanted, [&](const Index3& i) { part[i] = base + values[i]; });
    });
  }
};

}  // namespace

std::optional<std::string> FieldFileReader::tiled_group_of(const std::string& path) {
  if (!path.starts_with("/scalars/") || !path.ends_with("/theta")) return {};
  const std::string group = path.substr(0, path.rfind('/'));
  return tiled::is_stored(*this, group) ? std::optional(group) : std::nullopt;
}

Index3 FieldFileReader::checked_tile_counts(const std::string& group, const Index3& shape) {
  const Index3 stored = shape_of(group + "/theta");
  if (stored != shape) {
    refuse(fmt::format("the tiles of {} make a grid of {} points, not {}", group,
                       fmt::join(stored, " x "), fmt::join(shape, " x ")));
  }
  return tiles_on(shape);
}

void FieldFileReader::read_tiled_parts(const std::string& group, const Index3& shape,
                                       const std::function<void(const PartReader&)>& use) {
  const TileMap map{checked_tile_counts(group, shape)};
  const std::vector<std::int32_t> ids = tiled::stored_ids(*this, group, map.counts);
  const double base = read_real(group, "base");
  read_parts(group + "/means", map.counts, [&](const PartReader& read_means) {
    const auto use_with = [&](const PartReader& read_stack) {
      use(TileReader{map, ids, base, read_means, read_stack});
    };
    if (ids.empty()) return use_with({});
    read_parts(group + "/tiles", TileRun{0, std::ssize(ids)}.stack().count, use_with);
  });
}

void FieldFileReader::read_tiled_array(const std::string& group, const Index3& shape,
                                       const Box& local, const PieceHandler<const double>& take) {
  for (const std::string& path : {group + "/means", group + "/tiles"}) {
    const bool is_there = path.ends_with("means") || read_integer(group, "fine_tiles") > 0;
    if (is_checkpoint_ && is_there && !verified_.contains(path)) verify(path);
  }
  read_tiled_parts(group, shape, [&](const PartReader& read) {
    if (local.empty()) return;
    const Index planes = std::max<Index>(1, piece_points_ / (local.count[0] * local.count[1]));
    std::vector<double> values;
    for (Index z = local.first[2]; z < local.end(2); z += planes) {
      const Box box = local.with(2, z, std::min(planes, local.end(2) - z));
      values.resize(box.volume());
      read({values.data(), box});
      take({values.data(), box});
    }
  });
}

}  // namespace batchelor
