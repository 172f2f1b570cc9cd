// The CPU's transforms, which Device's members of like names return. All rest on FFTW.
#pragma once

#include <memory>
#include <string>

#include "batchelor/device/buffer.hpp"

namespace batchelor {

std::unique_ptr<Fft> make_fftw_lines(const LineFftShape& shape);
std::unique_ptr<Fft> make_fftw_volume(Device& device, const Index3& points);
std::unique_ptr<FusedKernels> make_cpu_fused_kernels(const FusedShape& shape);
std::string fftw_library_version();

}  // namespace batchelor
