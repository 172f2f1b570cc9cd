// FFTW's plans, in either precision.
#pragma once

#include <fftw3.h>

#include <memory>

#include "batchelor/core/error.hpp"

namespace batchelor {

// FFTW is a library for each precision, and the names of their functions differ by a letter.
template <class Real>
struct Fftw;

template <>
struct Fftw<double> {
  using Plan = fftw_plan_s;
  static constexpr auto plan = fftw_plan_guru64_dft;
  static constexpr auto plan_from_real = fftw_plan_guru64_dft_r2c;
  static constexpr auto plan_to_real = fftw_plan_guru64_dft_c2r;
  static constexpr auto run = fftw_execute_dft;
  static constexpr auto run_from_real = fftw_execute_dft_r2c;
  static constexpr auto run_to_real = fftw_execute_dft_c2r;
  static constexpr auto destroy = fftw_destroy_plan;
  static fftw_complex* cast(void* values) { return static_cast<fftw_complex*>(values); }
};

template <>
struct Fftw<float> {
  using Plan = fftwf_plan_s;
  static constexpr auto plan = fftwf_plan_guru64_dft;
  static constexpr auto plan_from_real = fftwf_plan_guru64_dft_r2c;
  static constexpr auto plan_to_real = fftwf_plan_guru64_dft_c2r;
  static constexpr auto run = fftwf_execute_dft;
  static constexpr auto run_from_real = fftwf_execute_dft_r2c;
  static constexpr auto run_to_real = fftwf_execute_dft_c2r;
  static constexpr auto destroy = fftwf_destroy_plan;
  static fftwf_complex* cast(void* values) { return static_cast<fftwf_complex*>(values); }
};

template <class Real>
class FftwPlan {
 public:
  using Plan = typename Fftw<Real>::Plan;

  FftwPlan() = default;
  explicit FftwPlan(Plan* plan) : plan_(plan, Fftw<Real>::destroy) {
    if (plan == nullptr) throw Error("FFTW could not plan a transform");
  }

  Plan* get() const { return plan_.get(); }

 private:
  std::unique_ptr<Plan, void (*)(Plan*)> plan_{nullptr, Fftw<Real>::destroy};
};

// This sets the threads of plans in double precision. Those in single precision always have one.
inline void plan_with_threads(int threads) {
  if (fftw_init_threads() == 0) throw Error("FFTW could not start its threads");
  fftw_plan_with_nthreads(threads);
}

}  // namespace batchelor
