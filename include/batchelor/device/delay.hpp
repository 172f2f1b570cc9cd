#pragma once

#include "batchelor/device/stream.hpp"

namespace batchelor {

// Holds up the later work of a stream for that long. On a GPU it takes one thread and no memory,
// and the host goes on.
void delay(Stream& stream, double seconds);

}  // namespace batchelor
