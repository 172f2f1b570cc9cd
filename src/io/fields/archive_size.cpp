#include "batchelor/io/fields/archive_size.hpp"

namespace batchelor {
namespace {

class Counter final : public ArchiveWriter {
 public:
  bool wants_values() const override { return false; }
  void write_integer(const std::string& /*group*/, const std::string& /*name*/,
                     Index /*value*/) override {}
  void write_real(const std::string& /*group*/, const std::string& /*name*/,
                  double /*value*/) override {}
  void write_reals(const std::string& /*group*/, const std::string& /*name*/,
                   std::span<const double> /*values*/) override {}
  void write_array(const std::string& /*path*/, const Index3& shape, const Box& local,
                   const PieceHandler<double>& /*fill*/) override {
    add(shape, local, sizeof(double));
  }
  void write_array(const std::string& /*path*/, const Index3& shape, const Box& local,
                   const PieceHandler<float>& /*fill*/) override {
    add(shape, local, sizeof(float));
  }
  void attach_coordinates(const std::string& /*path*/, const Grid& /*grid*/) override {}

  ArchiveSize size;

 private:
  void add(const Index3& shape, const Box& local, Index word) {
    size.whole += Box{{}, shape}.volume() * word;
    size.on_rank += local.volume() * word;
  }
};

}  // namespace

ArchiveSize measure_archive(const Save& save) {
  Counter counter;
  save(counter);
  return counter.size;
}

}  // namespace batchelor
