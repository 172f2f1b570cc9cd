// Copies boxes of real numbers within a device, between any strides and precisions.
#pragma once

#include <array>
#include <cstdint>

#include "batchelor/core/precision.hpp"
#include "batchelor/device/stream.hpp"

namespace batchelor {

// What becomes of the values that a copy lands on.
enum class CopyMode : std::uint8_t { overwrite, accumulate };

// Gathers copies, none of which reads what another writes, so that many share one launch. Those
// that add to the same points do so in the order in which they were given.
class BoxCopies {
 public:
  explicit BoxCopies(Stream& stream, CopyMode mode = CopyMode::overwrite)
      : stream_(stream), mode_(mode) {}

  // to[i + shift] = from[i] for every i in `box`.
  void add(const ConstRealView& from, const RealView& to, const Box& box, const Index3& shift = {});
  // Queues those that are still waiting.
  void launch();

  struct Copy {
    ConstRealView from;  // both start at the first point to be copied
    RealView to;
    Index end_row = 0;  // rows are numbered through all the copies of a launch
  };
  static constexpr int most_in_launch = 20;  // a kernel's arguments may take 4 KiB

 private:
  Stream& stream_;
  CopyMode mode_;
  std::array<Copy, most_in_launch> copies_;
  int count_ = 0;
};

// One such copy.
void copy_box(Stream& stream, const ConstRealView& from, const RealView& to, const Box& box,
              const Index3& shift = {});

}  // namespace batchelor
