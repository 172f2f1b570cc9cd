#pragma once

#include <functional>
#include <limits>
#include <memory>

#include "batchelor/core/complex.hpp"
#include "slabs.hpp"

namespace batchelor::extraction {

// How a periodic line of `points` points is stored: as its values, or as its Fourier modes from
// zero to the Nyquist mode. The real and imaginary parts of the modes alternate, so that either
// form is a real array, on which the other axes can be transformed in turn.
struct LineForm {
  Index points = 0;
  bool as_modes = false;

  Index modes() const { return points / 2 + 1; }
  Index size() const { return as_modes ? 2 * modes() : points; }
};

struct LineGain {
  // The gain at a wavenumber of zero or more along the line.
  std::function<Complex(double)> factor = [](double /*wavenumber*/) { return Complex{1, 0}; };
  // Modes whose |k| reaches this are removed. If it is finite, the other two axes must hold modes.
  double cutoff = std::numeric_limits<double>::infinity();
};

// Multiplies the modes of a batch of lines by a gain, and evaluates the result at the points of
// another grid. No mode is dropped on a coarser grid: those that it cannot tell apart are summed.
class LineMap {
 public:
  LineMap(const Site& site, int axis, LineForm from, LineForm to, const LineGain& gain,
          Index most_lines);

  // These view the buffers as the whole lines that cross `box`. The caller fills the input, calls
  // `run`, and reads the output, all with one box.
  View<double> input(const Box& box) const { return lines(from_, box); }
  View<double> output(const Box& box) const { return lines(to_, box); }
  void run(const Box& box);

  // Does all three for the lines of `from`, and returns the output.
  View<double> apply(const ConstRealView& from);

 private:
  struct Batch {
    Batch(const Site& site, LineForm of_lines, Index lines);

    LineForm form;
    Field<Complex> modes;
    Field<double> values;      // empty if the lines are stored as modes
    std::unique_ptr<Fft> fft;  // null in that case
  };

  View<double> lines(const Batch& batch, const Box& box) const;

  const Site& site_;
  int axis_;
  double cutoff_;
  Batch from_;
  Batch to_;
  Buffer<Complex> gains_;
};

}  // namespace batchelor::extraction
