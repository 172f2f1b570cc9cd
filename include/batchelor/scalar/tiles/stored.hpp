// What a reader of files needs to know of the tiles that a scalar's group may hold.
#pragma once

#include <cmath>

#include "batchelor/core/archive.hpp"
#include "batchelor/scalar/tiles/tile_map.hpp"

namespace batchelor::tiled {

// A file that holds tiles has this format_version, so that no older reader takes it for dense.
inline constexpr Index format_with_tiles = 2;

inline bool is_stored(ArchiveReader& archive, const std::string& group) {
  return archive.has_attribute(group, "fine_tiles");
}

// The ids of the fine tiles, in rising order, on a grid of that many tiles.
inline std::vector<std::int32_t> stored_ids(ArchiveReader& archive, const std::string& group,
                                            const Index3& counts) {
  const TileMap map{counts};
  const Index count = archive.read_integer(group, "fine_tiles");
  std::vector<std::int32_t> ids;
  bool is_sound = count >= 0 && count <= map.all() && map.all() <= most_tiles &&
                  archive.read_integer(group, "tile_side") == tile_side;
  if (is_sound && count > 0) {
    const Index3 shape{3, 1, count};
    archive.read_array(
        group + "/tile_indices", shape, {{}, shape}, [&](const View<const double>& piece) {
          for (Index n = 0; n < piece.box.count[2] && is_sound; ++n) {
            Index3 tile{};
            for (int d = 0; d < 3; ++d) {
              const double index = piece.data[3 * n + d];
              is_sound =
                  is_sound && index >= 0 && index < double(counts[d]) && index == std::floor(index);
              tile[d] = is_sound ? Index(index) : 0;
            }
            is_sound = is_sound && (ids.empty() || map.id_of(tile) > ids.back());
            ids.push_back(std::int32_t(map.id_of(tile)));
          }
        });
  }
  if (!is_sound) archive.refuse(group + " does not list its fine tiles in order within its grid");
  return ids;
}

}  // namespace batchelor::tiled
