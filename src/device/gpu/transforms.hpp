// The GPU's transforms, which Device's members of like names return.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "batchelor/device/buffer.hpp"

namespace batchelor {

// The transforms of one stream share its work area, which grows to the largest that they need.
struct CufftContext {
  Device& device;
  Stream& stream;
  Buffer<char>& work_area;
};

std::unique_ptr<Fft> make_cufft_lines(const CufftContext& context, const LineFftShape& shape);
std::unique_ptr<Fft> make_cufft_volume(const CufftContext& context, const Index3& points);
std::string cufft_library_version();

// The code of a fused kernel, whose thread blocks take `together` lines each.
struct LineKernel {
  std::string code;
  CompiledKernel::Extents threads{};
  Index together = 0;
  Index shared_bytes = 0;
};

// The kernels of the columns, by axis and Direction; that of columns_from_doubles; and those of the
// rows, by RowWork.
std::vector<LineKernel> line_kernels(const FusedShape& shape);
std::unique_ptr<FusedKernels> make_gpu_fused_kernels(Device& device, const FusedShape& shape,
                                                     Stream& stream);

}  // namespace batchelor
