// Fourier transforms on the GPU, by cuFFT.
#include <cufftXt.h>
#include <fmt/format.h>

#include <cstdio>
#include <vector>

#include "batchelor/device/cuda_check.hpp"
#include "transforms.hpp"

namespace batchelor {
namespace {

void check_cufft(cufftResult status, const char* call) {
  if (status != CUFFT_SUCCESS) throw Error(fmt::format("{}: cuFFT error {}", call, int(status)));
}

// How a batch lies in memory. With no `extent` it is dense.
struct Layout {
  std::vector<long long> extent;
  long long stride = 1;
  long long distance = 0;
};

class Plan {
 public:
  Plan(const CufftContext& context, std::vector<long long> lengths, Layout in, Layout out,
       cufftType type, Index batch)
      : work_area_(context.work_area) {
    check_cufft(cufftCreate(&handle_), "cufftCreate");
    check_cufft(cufftSetAutoAllocation(handle_, 0), "cufftSetAutoAllocation");
    const auto extent = [](Layout& layout) {
      return layout.extent.empty() ? nullptr : layout.extent.data();
    };
    std::size_t work_bytes = 0;
    check_cufft(cufftMakePlanMany64(handle_, int(lengths.size()), lengths.data(), extent(in),
                                    in.stride, in.distance, extent(out), out.stride, out.distance,
                                    type, batch, &work_bytes),
                "cufftMakePlanMany64");
    check_cufft(cufftSetStream(handle_, cuda_stream(context.stream)), "cufftSetStream");
    if (Index(work_bytes) > work_area_.size()) {
      work_area_ = {};
      work_area_ = Buffer<char>(context.device, Index(work_bytes));
    }
  }
  ~Plan() {
    if (cufftDestroy(handle_) != CUFFT_SUCCESS)
      std::fputs("warning: cufftDestroy failed\n", stderr);
  }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  cufftHandle ready() const {
    if (work_area_.size() > 0) {
      check_cufft(cufftSetWorkArea(handle_, work_area_.data()), "cufftSetWorkArea");
    }
    return handle_;
  }

 private:
  Buffer<char>& work_area_;
  cufftHandle handle_ = 0;
};

cufftType type_of(Direction direction, Precision precision, bool real) {
  const bool is_forward = direction == Direction::forward;
  if (precision == Precision::fp32) return !real ? CUFFT_C2C : is_forward ? CUFFT_R2C : CUFFT_C2R;
  return !real ? CUFFT_Z2Z : is_forward ? CUFFT_D2Z : CUFFT_Z2D;
}

class Cufft final : public Fft {
 public:
  Cufft(const CufftContext& context, const std::vector<long long>& lengths, const Layout& points,
        const Layout& modes, Index batch, bool real, Precision precision)
      : forward_(context, lengths, points, modes, type_of(Direction::forward, precision, real),
                 batch),
        inverse_(context, lengths, modes, points, type_of(Direction::inverse, precision, real),
                 batch) {}

  void forward(const void* points, void* modes) override {
    check_cufft(cufftXtExec(forward_.ready(), const_cast<void*>(points), modes, CUFFT_FORWARD),
                "a forward transform");
  }
  void inverse(void* modes, void* points) override {
    check_cufft(cufftXtExec(inverse_.ready(), modes, points, CUFFT_INVERSE),
                "an inverse transform");
  }

 private:
  Plan forward_;
  Plan inverse_;
};

}  // namespace

std::unique_ptr<Fft> make_cufft_lines(const CufftContext& context, const LineFftShape& shape) {
  return std::make_unique<Cufft>(
      context, std::vector<long long>{shape.length}, Layout{{shape.length}, 1, shape.length},
      Layout{{shape.modes()}, shape.between_modes(), shape.between_lines()}, shape.lines,
      shape.real, shape.precision);
}

std::unique_ptr<Fft> make_cufft_volume(const CufftContext& context, const Index3& points) {
  return std::make_unique<Cufft>(context, std::vector<long long>{points[2], points[1], points[0]},
                                 Layout{}, Layout{}, 1, true, Precision::fp64);
}

std::string cufft_library_version() {
  int version = 0;
  check_cufft(cufftGetVersion(&version), "cufftGetVersion");
  return fmt::format("{}.{}.{}", version / 1000, version % 1000 / 100, version % 100);
}

}  // namespace batchelor
