// Fourier transforms on the CPU, by FFTW.
#include <omp.h>

#include <algorithm>
#include <vector>

#include "batchelor/device/cpu_threads.hpp"
#include "fftw_plan.hpp"
#include "transforms.hpp"

namespace batchelor {
namespace {

// Each thread transforms a few lines at a time in its cache, using one plan that FFTW chose without
// timing. So a line's result is the same, bit for bit, whichever thread or rank transforms it.
template <class Real>
class FftwLines final : public Fft {
  using Library = Fftw<Real>;
  using Pair = ComplexOf<Real>;

 public:
  explicit FftwLines(const LineFftShape& shape)
      : shape_(shape),
        line_reals_(shape.real ? shape.length : 2 * shape.length),
        batches_(omp_get_max_threads(), {std::vector<Pair>(batch * line_reals_ / 2),
                                         std::vector<Pair>(batch * shape.modes())}) {
    plan_with_threads(1);
    void* points = batches_[0].points.data();
    auto* const modes = Library::cast(batches_[0].modes.data());
    const fftw_iodim64 line{shape.length, 1, 1};
    const fftw_iodim64 to_modes{batch, shape.length, shape.modes()};
    const fftw_iodim64 to_points{batch, shape.modes(), shape.length};
    if (shape.real) {
      forward_ = FftwPlan<Real>(
          Library::plan_from_real(1, &line, 1, &to_modes, reals(points), modes, FFTW_ESTIMATE));
      inverse_ = FftwPlan<Real>(
          Library::plan_to_real(1, &line, 1, &to_points, modes, reals(points), FFTW_ESTIMATE));
    } else {
      forward_ = FftwPlan<Real>(Library::plan(1, &line, 1, &to_modes, Library::cast(points), modes,
                                              FFTW_FORWARD, FFTW_ESTIMATE));
      inverse_ = FftwPlan<Real>(Library::plan(1, &line, 1, &to_points, modes, Library::cast(points),
                                              FFTW_BACKWARD, FFTW_ESTIMATE));
    }
  }

  void forward(const void* points, void* modes) override {
    for_each_batch([&](Batch& held, Index first, Index count) {
      void* in = held.points.data();
      auto* const out = Library::cast(held.modes.data());
      std::copy_n(static_cast<const Real*>(points) + first * line_reals_, count * line_reals_,
                  reals(in));
      if (shape_.real) {
        Library::run_from_real(forward_.get(), reals(in), out);
      } else {
        Library::run(forward_.get(), Library::cast(in), out);
      }
      pair_modes(held.modes.data(), static_cast<Pair*>(modes) + first * shape_.between_lines(),
                 count, [](const Pair& packed, Pair& spread) { spread = packed; });
    });
  }

  void inverse(void* modes, void* points) override {
    for_each_batch([&](Batch& held, Index first, Index count) {
      auto* const in = Library::cast(held.modes.data());
      void* out = held.points.data();
      pair_modes(held.modes.data(), static_cast<Pair*>(modes) + first * shape_.between_lines(),
                 count, [](Pair& packed, const Pair& spread) { packed = spread; });
      if (shape_.real) {
        Library::run_to_real(inverse_.get(), in, reals(out));
      } else {
        Library::run(inverse_.get(), in, Library::cast(out));
      }
      std::copy_n(reals(out), count * line_reals_, reals(points) + first * line_reals_);
    });
  }

 private:
  static constexpr Index batch = 8;

  static Real* reals(void* values) { return static_cast<Real*>(values); }

  struct Batch {
    std::vector<Pair> points;
    std::vector<Pair> modes;
  };

  // Calls move(packed, spread) for each mode of `count` lines, with its place in a batch and its
  // place in the caller's array.
  template <class Move>
  void pair_modes(Pair* packed, Pair* spread, Index count, const Move& move) const {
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
  Index line_reals_;
  std::vector<Batch> batches_;  // one for each thread
  FftwPlan<Real> forward_;
  FftwPlan<Real> inverse_;
};

class FftwVolume final : public Fft {
  using Library = Fftw<double>;

 public:
  FftwVolume(Device& device, const Index3& n) {
    const Buffer<double> points(device, n[0] * n[1] * n[2]);
    const Buffer<Complex> modes(device, (n[0] / 2 + 1) * n[1] * n[2]);
    plan_with_threads(omp_get_max_threads());
    forward_ = FftwPlan<double>(fftw_plan_dft_r2c_3d(int(n[2]), int(n[1]), int(n[0]), points.data(),
                                                     Library::cast(modes.data()), FFTW_MEASURE));
    inverse_ = FftwPlan<double>(fftw_plan_dft_c2r_3d(
        int(n[2]), int(n[1]), int(n[0]), Library::cast(modes.data()), points.data(), FFTW_MEASURE));
    fftw_forget_wisdom();  // or the solver's plans would come to depend on these timings
  }

  void forward(const void* points, void* modes) override {
    Library::run_from_real(forward_.get(), static_cast<double*>(const_cast<void*>(points)),
                           Library::cast(modes));
  }
  void inverse(void* modes, void* points) override {
    Library::run_to_real(inverse_.get(), Library::cast(modes), static_cast<double*>(points));
  }

 private:
  FftwPlan<double> forward_;
  FftwPlan<double> inverse_;
};

}  // namespace

std::unique_ptr<Fft> make_fftw_lines(const LineFftShape& shape) {
  return with_precision(shape.precision, [&]<class Real>(Real /*zero*/) -> std::unique_ptr<Fft> {
    return std::make_unique<FftwLines<Real>>(shape);
  });
}

std::unique_ptr<Fft> make_fftw_volume(Device& device, const Index3& points) {
  return std::make_unique<FftwVolume>(device, points);
}

std::string fftw_library_version() { return &fftw_version[0]; }

}  // namespace batchelor
