// Moves fields between a device and an archive.
#pragma once

#include <string>

#include "batchelor/core/archive.hpp"
#include "batchelor/device/box_copy.hpp"

namespace batchelor {

// `field` is this rank's dense box of an array of `shape`. It is saved in its own precision, and
// can be loaded from an array of either precision. Loading adds `addend` to the array's values.
void save_field(ArchiveWriter& archive, const std::string& path, const Index3& shape,
                const ConstRealView& field, Stream& stream);
// Saves the field as doubles, whatever its own precision.
void save_as_doubles(ArchiveWriter& archive, const std::string& path, const Index3& shape,
                     const ConstRealView& field, Stream& stream);
void load_field(ArchiveReader& archive, const std::string& path, const Index3& shape,
                const RealView& field, Stream& stream, double addend = 0);

}  // namespace batchelor
