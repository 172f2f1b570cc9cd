#pragma once

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/comm/runtime.hpp"
#include "batchelor/device/buffer.hpp"

namespace batchelor {

// Takes a batch of periodic lines from one even length to another, by Fourier padding or
// truncation.
class LineResampler {
 public:
  LineResampler(Device& device, Index from_length, Index to_length, Index count, Stream& stream);

  // Where the lines along `axis` of a box are put before a run, and found after it.
  View<double> lines(const Box& box, int axis) const;
  void run();

 private:
  Index from_length_;
  Index to_length_;
  Stream& stream_;
  Field<double> points_;
  Field<Complex> modes_;
  std::unique_ptr<Fft> to_modes_;  // null if there is nothing to do
  std::unique_ptr<Fft> to_points_;
};

// A rank's block of a field on the grid `refine` times the flow's.
struct RefinedBlock {
  RealView values;
  Index refine = 1;
};

// Moves a field to another grid by Fourier padding or truncation, one axis and a few planes at a
// time; an unchanged grid is copied exactly. `scratch` is a block of the finer grid, and may be
// the target. Collective.
void resample(Runtime& runtime, const Decomposition& decomposition, const RefinedBlock& source,
              const RefinedBlock& target, const RealView& scratch, Stream& stream);

// The device memory that it takes meanwhile, at most, given the block of the finer grid.
Index resample_bytes(const Box& finer_block);

}  // namespace batchelor
