// Copies boxes of real numbers within a device, between any strides and precisions.
#pragma once

#include <array>
#include <cstdint>

#include "batchelor/core/precision.hpp"
#include "batchelor/device/stream.hpp"

namespace batchelor {

// Whether a copy replaces the values at its destination or adds to them.
enum class CopyMode : std::uint8_t { overwrite, accumulate };

// Collects copies so that many share one kernel launch. No copy may read what another writes.
// Copies that add to the same points do so in the order in which they were given.
class BoxCopies {
 public:
  explicit BoxCopies(Stream& stream, CopyMode mode = CopyMode::overwrite)
      : stream_(stream), mode_(mode) {}

  // to[i + shift] = from[i] for every i in `box`.
  void add(const ConstRealView& from, const RealView& to, const Box& box, const Index3& shift = {});
  // Queues the copies that have been added but not yet launched.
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

// Queues a single copy: to[i + shift] = from[i] for every i in `box`.
void copy_box(Stream& stream, const ConstRealView& from, const RealView& to, const Box& box,
              const Index3& shift = {});

}  // namespace batchelor
