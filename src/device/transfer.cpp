#include "batchelor/device/transfer.hpp"

#include <vector>

namespace batchelor {

void save_field(ArchiveWriter& archive, const std::string& path, const Index3& shape,
                const ConstRealView& field, Stream& stream) {
  with_precision(field.precision, [&]<class T>(T /*zero*/) {
    archive.write_array(path, shape, field.box, PieceHandler<T>([&](const View<T>& piece) {
                          const ConstRealView part = field.part(piece.box);
                          stream.copy(piece.data, part.data, part.bytes());
                          stream.synchronise();
                        }));
  });
}

void load_field(ArchiveReader& archive, const std::string& path, const Index3& shape,
                const RealView& field, Stream& stream) {
  std::vector<float> rounded;
  archive.read_array(path, shape, field.box, [&](const View<const double>& piece) {
    const void* values = piece.data;
    if (field.precision == Precision::fp32) {
      rounded.assign(piece.data, piece.data + piece.box.volume());
      values = rounded.data();
    }
    const RealView part = field.part(piece.box);
    stream.copy(part.data, values, part.bytes());
    stream.synchronise();
  });
}

}  // namespace batchelor
