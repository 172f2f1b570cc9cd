#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "batchelor/comm/redistribution.hpp"
#include "batchelor/numerics/distributed_fft.hpp"

namespace batchelor {

// The transform by batches of cuFFT's or FFTW's own one-dimensional transforms. It serves any size,
// and any number of components.
class LibraryFft final : public DistributedFft {
 public:
  LibraryFft(Runtime& runtime, const Pencils& pencils, Index components, Stream& stream,
             Precision precision = Precision::fp64);

  Load forward_load() const override;
  Load inverse_load() const override;

 private:
  // A batch of line transforms, and its offsets in the array of modes and the array of points.
  struct Batch {
    std::unique_ptr<Fft> fft;
    Index modes_offset = 0;
    Index points_offset = 0;
  };
  // Redistributes the array so that each rank has whole lines along the next axis. There is none
  // if the ranks have such lines already.
  struct Transpose {
    Box transformed;
    Box padded;
    Redistribution to_padded;
    Redistribution to_transformed;
  };
  // The transforms along z or along y, and the transpose that follows on the way to the points.
  struct Leg {
    std::vector<Batch> batches;
    std::optional<Transpose> transpose;
  };

  // An inverse needs zeros in the gap of modes that are not kept. Without transposes, only a
  // forward transform writes into the gap along y. The forward transform then zeroes it afterwards,
  // which spares the more frequent inverses.
  bool keeps_y_gap() const { return !legs_[0].transpose && !legs_[1].transpose; }
  ModePlanes planes() const override;
  void to_modes(const void* points) override;
  void to_points(void* points) override;
  void* further(void* array, Index count) const {
    return batchelor::further(array, count, precision());
  }
  void zero_gap(void* array, int axis);

  Index3 points_;
  Box modes_;
  Index components_;
  Stream& stream_;
  Index3 lines_{};  // of the transforms along each axis
  Index3 pitch_{};  // the stride from one mode of a line to the next
  std::array<Buffer<char>, 2> work_;
  std::array<Leg, 2> legs_;  // z, then y
  std::unique_ptr<Fft> along_x_;
};

}  // namespace batchelor
