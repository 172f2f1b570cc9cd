#pragma once

#include <functional>
#include <memory>

#include "batchelor/comm/redistribution.hpp"
#include "batchelor/comm/runtime.hpp"
#include "batchelor/device/buffer.hpp"

namespace batchelor {

// Gives the box that each rank holds.
using BoxOfRank = std::function<Box(int rank)>;

// Some lines of a field whose points are spread over the ranks.
struct SpreadLines {
  RealView values;
  BoxOfRank held;   // the points that each rank stores
  BoxOfRank whole;  // the whole lines that each rank resamples
};

// Takes a batch of periodic lines from one even length to another, by Fourier padding or
// truncation.
class LineResampler {
 public:
  LineResampler(Device& device, Index from_length, Index to_length, Index count, Stream& stream);

  // Returns a view of the internal buffer as the lines of `box` along `axis`. The caller fills it
  // before a run, and reads the result from it afterwards.
  View<double> lines(const Box& box, int axis) const;
  void run();

  // Gathers whole lines from the ranks, resamples them, and sends them back. Collective; waits.
  void run_across_ranks(Runtime& runtime, int axis, const SpreadLines& from, const SpreadLines& to);

  struct Exchanges {
    Redistribution gather;
    Redistribution scatter;
  };
  // Makes the exchanges that run_across_ranks needs, with their buffers.
  static Exchanges plan_exchanges(Runtime& runtime, const SpreadLines& from, const SpreadLines& to);

 private:
  Index from_length_;
  Index to_length_;
  Stream& stream_;
  Field<double> points_;
  Field<Complex> modes_;
  std::unique_ptr<Fft> to_modes_;  // null if there is nothing to do
  std::unique_ptr<Fft> to_points_;
};

}  // namespace batchelor
