// A complex number for kernels. std::complex cannot be used in GPU code, and libcu++ is absent from
// builds without CUDA. NVRTC compiles this file too, so it includes nothing there.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>

#include "batchelor/core/portable.hpp"
#endif

namespace batchelor {

template <class Real>
struct alignas(2 * sizeof(Real)) ComplexOf {
  Real real{};
  Real imag{};

  BATCHELOR_PORTABLE friend ComplexOf operator+(ComplexOf a, ComplexOf b) {
    return {a.real + b.real, a.imag + b.imag};
  }
  BATCHELOR_PORTABLE friend ComplexOf operator-(ComplexOf a, ComplexOf b) {
    return {a.real - b.real, a.imag - b.imag};
  }
  BATCHELOR_PORTABLE friend ComplexOf operator*(Real a, ComplexOf b) {
    return {a * b.real, a * b.imag};
  }
  BATCHELOR_PORTABLE friend ComplexOf operator*(ComplexOf a, ComplexOf b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  }
  BATCHELOR_PORTABLE friend ComplexOf conjugate(ComplexOf a) { return {a.real, -a.imag}; }
};

using Complex = ComplexOf<double>;

// The nearest complex number of another precision.
template <class To, class From>
BATCHELOR_PORTABLE ComplexOf<To> complex_cast(ComplexOf<From> a) {
  return {To(a.real), To(a.imag)};
}

BATCHELOR_PORTABLE Complex times_i(Complex a) { return {-a.imag, a.real}; }
BATCHELOR_PORTABLE Complex unit_phase(double angle) { return {cos(angle), sin(angle)}; }

// Re(conj(a) b)
BATCHELOR_PORTABLE double inner(Complex a, Complex b) { return a.real * b.real + a.imag * b.imag; }

}  // namespace batchelor
