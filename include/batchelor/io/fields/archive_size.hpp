#pragma once

#include "batchelor/io/fields/host_copy.hpp"

namespace batchelor {

// The total size of a file's arrays, and this rank's share of it, in bytes.
struct ArchiveSize {
  Index whole = 0;
  Index on_rank = 0;
};

// Measures what `save` would write. It asks for no values, so it also serves a job that is only
// being planned.
ArchiveSize measure_archive(const Save& save);

}  // namespace batchelor
