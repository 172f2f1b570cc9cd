#pragma once

#include <cstdint>

#include "batchelor/comm/world.hpp"
#include "batchelor/core/view.hpp"

namespace batchelor {

// The sum modulo 2^64, over the points of an array, of mix(bits + n * 0x9e3779b97f4a7c15), where
// `bits` are those of the value as a double, n counts the points from 1 in the file's order, and
// mix is SplitMix64's output function. A sum does not depend on who adds which terms; mix is a
// bijection, so a change to one value always shows. This is part of format 1 and can never change.
class Checksum {
 public:
  explicit Checksum(const Index3& shape) : shape_(shape) {}

  // Pieces are dense along x.
  void add(const View<const double>& piece);
  void add(const View<const float>& piece);
  std::uint64_t total(const World& world) const;  // collective

 private:
  Index3 shape_;
  std::uint64_t sum_ = 0;
};

}  // namespace batchelor
