#include "batchelor/device/transfer.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

namespace batchelor {

void save_field(ArchiveWriter& archive, const std::string& path, const Index3& shape,
                const ConstRealView& field, Stream& stream) {
  with_precision(field.precision, [&]<class T>(T /*zero*/) {
    archive.write_array(path, shape, field.box, PieceHandler<T>([&](const View<T>& piece) {
                          const ConstRealView part = field.part(piece.box);
                          stream.copy(piece.data, part.data, part.bytes());
                          stream.synchronise();
                          if (field.base == 0) return;
                          for (T& value : std::span(piece.data, piece.box.volume())) {
                            value = T(field.base + value);
                          }
                        }));
  });
}

// The floats arrive in the first half of the piece's memory, and are widened from the last back.
void save_as_doubles(ArchiveWriter& archive, const std::string& path, const Index3& shape,
                     const ConstRealView& field, Stream& stream) {
  if (field.precision == Precision::fp64) return save_field(archive, path, shape, field, stream);
  archive.write_array(path, shape, field.box, PieceHandler<double>([&](const View<double>& piece) {
                        const ConstRealView part = field.part(piece.box);
                        stream.copy(piece.data, part.data, part.bytes());
                        stream.synchronise();
                        for (Index n = piece.box.volume() - 1; n >= 0; --n) {
                          float value = 0;
                          std::memcpy(&value,
                                      reinterpret_cast<const char*>(piece.data) + n * sizeof(float),
                                      sizeof(float));
                          piece.data[n] = field.base + value;
                        }
                      }));
}

void load_field(ArchiveReader& archive, const std::string& path, const Index3& shape,
                const RealView& field, Stream& stream, double addend) {
  const double shift = addend - field.base;
  with_precision(field.precision, [&]<class T>(T /*zero*/) {
    std::vector<T> converted;
    archive.read_array(path, shape, field.box, [&](const View<const double>& piece) {
      const void* values = piece.data;
      if (field.precision == Precision::fp32 || shift != 0) {
        converted.resize(piece.box.volume());
        std::transform(piece.data, piece.data + piece.box.volume(), converted.begin(),
                       [=](double value) { return T(shift == 0 ? value : value + shift); });
        values = converted.data();
      }
      const RealView part = field.part(piece.box);
      stream.copy(part.data, values, part.bytes());
      stream.synchronise();
    });
  });
}

}  // namespace batchelor
