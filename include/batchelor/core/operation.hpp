// The arithmetic of a formula. NVRTC compiles this file too, so both devices share it.
#pragma once

#ifndef __CUDACC_RTC__
#include <math.h>  // NOLINT(modernize-deprecated-headers): NVRTC has no namespace std

#include "batchelor/core/portable.hpp"
#endif

namespace batchelor {

// clang-format off
enum class Operation : unsigned char {
  // The leaves of a tree.
  number, coordinate, time, scalar,
  // The functions of two arguments.
  add, subtract, multiply, divide, power, min, max, atan2, mod,
  // The functions of one.
  negate, square, abs, sign, step, floor, sqrt, exp, log, log10,
  sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, erf,
};
// clang-format on

constexpr int operation_count = int(Operation::erf) + 1;

constexpr bool is_leaf(Operation operation) { return operation < Operation::add; }
constexpr bool is_unary(Operation operation) { return operation >= Operation::negate; }

// A function of one argument ignores `b`. Even min, max and step pass a NaN on.
// clang-format off
BATCHELOR_PORTABLE double apply(Operation operation, double a, double b) {
  switch (operation) {
    case Operation::add: return a + b;
    case Operation::subtract: return a - b;
    case Operation::multiply: return a * b;
    case Operation::divide: return a / b;
    case Operation::power: return b == 2 ? a * a : b == 3 ? a * a * a : pow(a, b);
    case Operation::min: return a < b || isnan(a) ? a : b;
    case Operation::max: return a > b || isnan(a) ? a : b;
    case Operation::atan2: return atan2(a, b);
    case Operation::mod: return a - b * floor(a / b);
    case Operation::negate: return -a;
    case Operation::square: return a * a;
    case Operation::abs: return fabs(a);
    case Operation::sign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case Operation::step: return a >= 0 ? 1 : a < 0 ? 0 : a;
    case Operation::floor: return floor(a);
    case Operation::sqrt: return sqrt(a);
    case Operation::exp: return exp(a);
    case Operation::log: return log(a);
    case Operation::log10: return log10(a);
    case Operation::sin: return sin(a);
    case Operation::cos: return cos(a);
    case Operation::tan: return tan(a);
    case Operation::asin: return asin(a);
    case Operation::acos: return acos(a);
    case Operation::atan: return atan(a);
    case Operation::sinh: return sinh(a);
    case Operation::cosh: return cosh(a);
    case Operation::tanh: return tanh(a);
    case Operation::erf: return erf(a);
    case Operation::number: case Operation::coordinate: case Operation::time: case Operation::scalar:
      break;
  }
  return a;
}
// clang-format on

}  // namespace batchelor
