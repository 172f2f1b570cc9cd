#pragma once

#include <memory>

#include "batchelor/device/buffer.hpp"

namespace batchelor {

// Makes a LaunchGraph that records `work` as a CUDA graph, and replays it on `stream`.
std::unique_ptr<LaunchGraph> make_cuda_graph(Stream& stream, const Buffer<char>& fft_work_area,
                                             const std::function<void()>& work);

}  // namespace batchelor
