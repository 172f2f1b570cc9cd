#pragma once

#include <memory>

#include "batchelor/device/buffer.hpp"

namespace batchelor {

std::unique_ptr<Routine> make_graph(Stream& stream, const Buffer<char>& fft_work_area);

}  // namespace batchelor
