// What a reader of files needs to know of the tiles that a scalar's group may hold.
#pragma once

#include "batchelor/core/archive.hpp"
#include "batchelor/scalar/tiles/tile_map.hpp"

namespace batchelor::tiled {

// A file that holds tiles has this format_version, so that no older reader takes it for dense.
inline constexpr Index format_with_tiles = 2;

bool is_stored(ArchiveReader& archive, const std::string& group);
// The ids of the fine tiles, in rising order, on a grid of that many tiles.
std::vector<std::int32_t> stored_ids(ArchiveReader& archive, const std::string& group,
                                     const Index3& counts);

}  // namespace batchelor::tiled
