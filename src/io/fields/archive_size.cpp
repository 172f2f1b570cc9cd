#include "batchelor/io/fields/archive_size.hpp"

namespace batchelor {
namespace {

class Counter final : public ArchiveWriter {
 public:
  bool wants_values() const override { return false; }
  void write_attribute(const std::string& /*group*/, const std::string& /*name*/,
                       const AttributeValue& /*value*/) override {}
  void write_array(const std::string& /*path*/, const Index3& shape, const Box& local,
                   const ArrayFill& fill) override {
    const Index word =
        std::holds_alternative<PieceHandler<float>>(fill) ? sizeof(float) : sizeof(double);
    size.whole += Box{{}, shape}.volume() * word;
    size.on_rank += local.volume() * word;
  }
  void attach_coordinates(const std::string& /*path*/, const Grid& /*grid*/) override {}

  ArchiveSize size;
};

}  // namespace

ArchiveSize measure_archive(const Save& save) {
  Counter counter;
  save(counter);
  return counter.size;
}

}  // namespace batchelor
