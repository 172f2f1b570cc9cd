// The transforms behind Device::make_line_fft and Device::make_volume_fft.
#pragma once

#include <memory>
#include <string>

#include "batchelor/device/buffer.hpp"

namespace batchelor {

std::unique_ptr<Fft> make_fftw_lines(const LineFftShape& shape);
std::unique_ptr<Fft> make_fftw_volume(Device& device, const Index3& points);
std::string fftw_library_version();

// The transforms of one stream share its work area, which grows to the largest that they need.
struct CufftContext {
  Device& device;
  Stream& stream;
  Buffer<char>& work_area;
};

std::unique_ptr<Fft> make_cufft_lines(const CufftContext& context, const LineFftShape& shape);
std::unique_ptr<Fft> make_cufft_volume(const CufftContext& context, const Index3& points);
std::string cufft_library_version();

}  // namespace batchelor
