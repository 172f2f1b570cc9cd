// The interface to the Fourier transforms of FFTW on the CPU and cuFFT on the GPU.
#pragma once

#include "batchelor/core/box.hpp"
#include "batchelor/core/complex.hpp"
#include "batchelor/core/precision.hpp"

namespace batchelor {

// A batch of one-dimensional transforms, whose points are stored [line][point]. If the modes have a
// stride it also transposes, and stores them [mode][line]. Three of those in a row rotate a 3-D
// array back into its own order. Without a stride the modes are stored [line][mode].
struct LineFftShape {
  Index length = 0;
  Index lines = 0;
  Index mode_stride = 0;                  // zero, or at least `lines`
  bool real = false;                      // real points, with length / 2 + 1 modes
  Precision precision = Precision::fp64;  // of both the points and the modes

  Index modes() const { return real ? length / 2 + 1 : length; }
  Index between_modes() const { return mode_stride > 0 ? mode_stride : 1; }
  Index between_lines() const { return mode_stride > 0 ? 1 : modes(); }
};

// A planned transform. It is out of place and not normalised, and a real inverse may overwrite its
// modes.
class Fft {
 public:
  virtual ~Fft() = default;

  virtual void forward(const void* points, void* modes) = 0;
  virtual void inverse(void* modes, void* points) = 0;
};

}  // namespace batchelor
