#include "batchelor/device/transfer.hpp"

#include "batchelor/device/for_each.hpp"

namespace batchelor {
namespace {

struct CopyPoint {
  View<const double> from;
  View<double> to;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const { to[i] = from[i]; }
};

Index bytes_in(const Box& box) { return box.volume() * Index{sizeof(double)}; }

}  // namespace

void copy_box(Stream& stream, const View<const double>& from, const View<double>& to,
              const Box& box, const Index3& shift) {
  const Box shifted_back = to.box.shifted({-shift[0], -shift[1], -shift[2]});
  for_each(stream, box, CopyPoint{from, to.relabelled(shifted_back)});
}

void save_field(ArchiveWriter& archive, const std::string& path, const Index3& shape,
                const View<const double>& field, Stream& stream) {
  archive.write_array(path, shape, field.box, [&](const View<double>& piece) {
    stream.copy(piece.data, &field[piece.box.first], bytes_in(piece.box));
    stream.synchronise();
  });
}

void load_field(ArchiveReader& archive, const std::string& path, const Index3& shape,
                const View<double>& field, Stream& stream) {
  archive.read_array(path, shape, field.box, [&](const View<const double>& piece) {
    stream.copy(&field[piece.box.first], piece.data, bytes_in(piece.box));
    stream.synchronise();
  });
}

}  // namespace batchelor
