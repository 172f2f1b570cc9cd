#pragma once

#include "batchelor/device/stream.hpp"

namespace batchelor {

// A longer scan would need more than the stream's scratch memory.
inline constexpr Index longest_scan = Index{1} << 25;

// Replaces each of `count` numbers in device memory by the sum of those before it.
void exclusive_scan(Stream& stream, Index* values, Index count);

}  // namespace batchelor
