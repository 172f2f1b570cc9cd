// How a large file is laid out on a parallel file system. Lustre often gives a new file one stripe,
// and MPI-IO then writes it through a single rank.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "batchelor/comm/world.hpp"
#include "batchelor/core/box.hpp"

namespace batchelor {

using MpiHints = std::map<std::string, std::string>;

// Returns the hints that this program adds to the user's own for a new file of about this size in
// that directory. There are none for a small file, or if the user has chosen the striping in any
// way. Collective.
MpiHints default_hints(const World& world, const MpiHints& own,
                       const std::filesystem::path& directory, Index file_bytes);

// Returns the multiple of bytes at which the large arrays of such a file start, which is the size
// of a stripe. It is 1 for a small file.
Index array_alignment(const MpiHints& own, Index file_bytes);

}  // namespace batchelor
