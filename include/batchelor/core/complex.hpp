// A complex number for kernels. std::complex cannot be used in GPU code, and libcu++ is absent from
// builds without CUDA. NVRTC compiles this file too, so it includes nothing there.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>

#include "batchelor/core/portable.hpp"
#endif

namespace batchelor {

struct alignas(16) Complex {
  double real = 0;
  double imag = 0;
};

BATCHELOR_PORTABLE Complex operator+(Complex a, Complex b) {
  return {a.real + b.real, a.imag + b.imag};
}
BATCHELOR_PORTABLE Complex operator-(Complex a, Complex b) {
  return {a.real - b.real, a.imag - b.imag};
}
BATCHELOR_PORTABLE Complex operator*(double a, Complex b) { return {a * b.real, a * b.imag}; }
BATCHELOR_PORTABLE Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}
BATCHELOR_PORTABLE Complex conjugate(Complex a) { return {a.real, -a.imag}; }
BATCHELOR_PORTABLE Complex times_i(Complex a) { return {-a.imag, a.real}; }
BATCHELOR_PORTABLE Complex unit_phase(double angle) { return {cos(angle), sin(angle)}; }

// Re(conj(a) b)
BATCHELOR_PORTABLE double inner(Complex a, Complex b) { return a.real * b.real + a.imag * b.imag; }

}  // namespace batchelor
