// Moving boxes of doubles within a device, and between it and an archive.
#pragma once

#include <string>

#include "batchelor/core/archive.hpp"
#include "batchelor/device/stream.hpp"

namespace batchelor {

// to[i + shift] = from[i] for every i in `box`.
void copy_box(Stream& stream, const View<const double>& from, const View<double>& to,
              const Box& box, const Index3& shift = {});

// `field` is this rank's dense box of an array of `shape`.
void save_field(ArchiveWriter& archive, const std::string& path, const Index3& shape,
                const View<const double>& field, Stream& stream);
void load_field(ArchiveReader& archive, const std::string& path, const Index3& shape,
                const View<double>& field, Stream& stream);

}  // namespace batchelor
