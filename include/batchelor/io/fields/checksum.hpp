#pragma once

#include <cstdint>

#include "batchelor/comm/world.hpp"
#include "batchelor/core/view.hpp"

namespace batchelor {

// The checksum of an array is the sum modulo 2^64, over its points, of mix(bits + n *
// 0x9e3779b97f4a7c15). Here `bits` are those of the value as a double, n counts the points from 1
// in the file's order, and mix is SplitMix64's output function. The sum does not depend on which
// rank adds which terms. Since mix is a bijection, a change to one value always changes the sum.
// This is part of format 1 and can never change.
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
