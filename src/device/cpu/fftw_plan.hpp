// Ownership of FFTW's plans.
#pragma once

#include <fftw3.h>

#include <memory>

#include "batchelor/core/error.hpp"

namespace batchelor {

using FftwPlan = std::unique_ptr<fftw_plan_s, decltype(&fftw_destroy_plan)>;

inline FftwPlan own(fftw_plan plan) {
  if (plan == nullptr) throw Error("FFTW could not plan a transform");
  return {plan, fftw_destroy_plan};
}

inline fftw_complex* fftw_cast(void* values) { return static_cast<fftw_complex*>(values); }

inline void plan_with_threads(int threads) {
  if (fftw_init_threads() == 0) throw Error("FFTW could not start its threads");
  fftw_plan_with_nthreads(threads);
}

}  // namespace batchelor
