// Fourier transforms on the CPU, by FFTW.
#include <omp.h>

#include <algorithm>
#include <vector>

#include "batchelor/device/cpu_threads.hpp"
#include "fftw_plan.hpp"
#include "transforms.hpp"

namespace batchelor {
namespace {

double* reals(void* values) { return static_cast<double*>(values); }

// Each thread transforms a few lines at a time in its cache, using one plan that FFTW chose without
// timing. So a line's result is the same, bit for bit, whichever thread or rank transforms it. T is
// the type of the caller's numbers. The work in the cache is always in double precision.
template <class T>
class FftwLines final : public Fft {
 public:
  explicit FftwLines(const LineFftShape& shape)
      : shape_(shape),
        line_doubles_(shape.real ? shape.length : 2 * shape.length),
        batches_(omp_get_max_threads(), {std::vector<Complex>(batch * line_doubles_ / 2),
                                         std::vector<Complex>(batch * shape.modes())}) {
    plan_with_threads(1);
    void* points = batches_[0].points.data();
    fftw_complex* modes = fftw_cast(batches_[0].modes.data());
    const fftw_iodim64 line{shape.length, 1, 1};
    const fftw_iodim64 to_modes{batch, shape.length, shape.modes()};
    const fftw_iodim64 to_points{batch, shape.modes(), shape.length};
    if (shape.real) {
      forward_ = own(
          fftw_plan_guru64_dft_r2c(1, &line, 1, &to_modes, reals(points), modes, FFTW_ESTIMATE));
      inverse_ = own(
          fftw_plan_guru64_dft_c2r(1, &line, 1, &to_points, modes, reals(points), FFTW_ESTIMATE));
    } else {
      forward_ = own(fftw_plan_guru64_dft(1, &line, 1, &to_modes, fftw_cast(points), modes,
                                          FFTW_FORWARD, FFTW_ESTIMATE));
      inverse_ = own(fftw_plan_guru64_dft(1, &line, 1, &to_points, modes, fftw_cast(points),
                                          FFTW_BACKWARD, FFTW_ESTIMATE));
    }
  }

  void forward(const void* points, void* modes) override {
    for_each_batch([&](Batch& held, Index first, Index count) {
      void* in = held.points.data();
      fftw_complex* out = fftw_cast(held.modes.data());
      std::copy_n(static_cast<const T*>(points) + first * line_doubles_, count * line_doubles_,
                  reals(in));
      if (shape_.real) {
        fftw_execute_dft_r2c(forward_.get(), reals(in), out);
      } else {
        fftw_execute_dft(forward_.get(), fftw_cast(in), out);
      }
      pair_modes(
          held.modes.data(), static_cast<Stored*>(modes) + first * shape_.between_lines(), count,
          [](const Complex& packed, Stored& spread) { spread = {T(packed.real), T(packed.imag)}; });
    });
  }

  void inverse(void* modes, void* points) override {
    for_each_batch([&](Batch& held, Index first, Index count) {
      fftw_complex* in = fftw_cast(held.modes.data());
      void* out = held.points.data();
      pair_modes(held.modes.data(), static_cast<Stored*>(modes) + first * shape_.between_lines(),
                 count,
                 [](Complex& packed, const Stored& spread) { packed = {spread[0], spread[1]}; });
      if (shape_.real) {
        fftw_execute_dft_c2r(inverse_.get(), in, reals(out));
      } else {
        fftw_execute_dft(inverse_.get(), in, fftw_cast(out));
      }
      std::copy_n(reals(out), count * line_doubles_,
                  static_cast<T*>(points) + first * line_doubles_);
    });
  }

 private:
  using Stored = std::array<T, 2>;  // a mode in the caller's array

  static constexpr Index batch = 8;

  struct Batch {
    std::vector<Complex> points;
    std::vector<Complex> modes;
  };

  // Calls move(packed, spread) for each mode of `count` lines, with its place in a batch and its
  // place in the caller's array.
  template <class Move>
  void pair_modes(Complex* packed, Stored* spread, Index count, const Move& move) const {
    const Index modes = shape_.modes();
    const Index apart = shape_.between_lines();
    for (Index mode = 0; mode < modes; ++mode, spread += shape_.between_modes()) {
      for (Index line = 0; line < count; ++line)
        move(packed[line * modes + mode], spread[line * apart]);
    }
  }

  template <class Work>
  void for_each_batch(const Work& work) {
    const int threads = std::min(loop_threads(), int(batches_.size()));
#pragma omp parallel for num_threads(threads)
    for (Index first = 0; first < shape_.lines; first += batch) {
      work(batches_[omp_get_thread_num()], first, std::min(batch, shape_.lines - first));
    }
  }

  LineFftShape shape_;
  Index line_doubles_;
  std::vector<Batch> batches_;  // one for each thread
  FftwPlan forward_{nullptr, fftw_destroy_plan};
  FftwPlan inverse_{nullptr, fftw_destroy_plan};
};

class FftwVolume final : public Fft {
 public:
  FftwVolume(Device& device, const Index3& n) {
    const Buffer<double> points(device, n[0] * n[1] * n[2]);
    const Buffer<Complex> modes(device, (n[0] / 2 + 1) * n[1] * n[2]);
    plan_with_threads(omp_get_max_threads());
    forward_ = own(fftw_plan_dft_r2c_3d(int(n[2]), int(n[1]), int(n[0]), points.data(),
                                        fftw_cast(modes.data()), FFTW_MEASURE));
    inverse_ = own(fftw_plan_dft_c2r_3d(int(n[2]), int(n[1]), int(n[0]), fftw_cast(modes.data()),
                                        points.data(), FFTW_MEASURE));
    fftw_forget_wisdom();  // or the solver's plans would come to depend on these timings
  }

  void forward(const void* points, void* modes) override {
    fftw_execute_dft_r2c(forward_.get(), reals(const_cast<void*>(points)), fftw_cast(modes));
  }
  void inverse(void* modes, void* points) override {
    fftw_execute_dft_c2r(inverse_.get(), fftw_cast(modes), reals(points));
  }

 private:
  FftwPlan forward_{nullptr, fftw_destroy_plan};
  FftwPlan inverse_{nullptr, fftw_destroy_plan};
};

}  // namespace

std::unique_ptr<Fft> make_fftw_lines(const LineFftShape& shape) {
  return with_precision(shape.precision, [&]<class T>(T /*zero*/) -> std::unique_ptr<Fft> {
    return std::make_unique<FftwLines<T>>(shape);
  });
}

std::unique_ptr<Fft> make_fftw_volume(Device& device, const Index3& points) {
  return std::make_unique<FftwVolume>(device, points);
}

std::string fftw_library_version() { return &fftw_version[0]; }

}  // namespace batchelor
