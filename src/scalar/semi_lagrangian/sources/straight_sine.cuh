// CUDA's sine and cosine branch and read tables, which keeps a thread from working on several
// points at once. These hide them from the rates that NVRTC compiles. They err by a few parts in
// 10^16, for any angle that a double can hold to within a radian.

namespace batchelor {

// The sine of an angle plus zero or one quarter turns.
__device__ __forceinline__ double straight_sine(double angle, int quarters) {
  constexpr double pi = 3.141592653589793;
  constexpr double rest_of_pi = 1.2246467991473532e-16;
  constexpr double rounder =
      0x1.8p52;  // a sum with it has the nearest whole number in its low bits
  const double rounded =
      quarters == 0 ? fma(angle, 1 / pi, rounder) : fma(angle, 1 / pi, 0.5) + rounder;
  const double half_turns = rounded - rounder - 0.5 * quarters;
  double x = fma(-half_turns, rest_of_pi, fma(-half_turns, pi, angle));
  x = fabs(x) > 2 ? 0 : x;
  x = __hiloint2double(__double2hiint(x) ^ (__double2loint(rounded) << 31), __double2loint(x));

  // Taylor's series, from x^21 / 21! down.
  const double square = x * x;
  double term = 1 / 51090942171709440000.0;
  double sum = term;
#pragma unroll
  for (int n = 21; n > 3; n -= 2) {
    term *= -n * (n - 1);
    sum = fma(sum, square, term);
  }
  return fma(sum * square, x, x);
}

__device__ __forceinline__ double sin(double angle) { return straight_sine(angle, 0); }
__device__ __forceinline__ double cos(double angle) { return straight_sine(angle, 1); }

}  // namespace batchelor
