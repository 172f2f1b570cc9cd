#include "batchelor/flow/modes.hpp"

#include "batchelor/device/transfer.hpp"

namespace batchelor {
namespace {

View<double> from_zero(const Box& all, const View<Mode>& local) {
  if (local.box.empty()) return {};
  return as_doubles(local.relabelled(local.box.shifted({0, -all.first[1], -all.first[2]})));
}

Index3 stored_shape(const Box& all) { return as_doubles(View<Mode>(nullptr, all)).box.count; }

}  // namespace

void save_modes(ArchiveWriter& archive, const std::string& path, const Box& all,
                const View<Mode>& local, Stream& stream) {
  save_field(archive, path, stored_shape(all), from_zero(all, local), stream);
}

void load_modes(ArchiveReader& archive, const std::string& path, const Box& all,
                const View<Mode>& local, Stream& stream) {
  load_field(archive, path, stored_shape(all), from_zero(all, local), stream);
}

}  // namespace batchelor
