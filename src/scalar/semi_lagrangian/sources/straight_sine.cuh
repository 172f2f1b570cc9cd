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

  // A least-squares fit at Chebyshev's points, from x^15 down to x^3. It errs by 1.2e-16.
  constexpr double terms[] = {-7.363926664861479e-13, 1.604723387868805e-10,  -2.505184898334943e-8,
                              2.7557316029469187e-6,  -1.9841269819619788e-4, 8.333333333260551e-3,
                              -1.666666666666577e-1};
  const double square = x * x;
  double sum = terms[0];
#pragma unroll
  for (int n = 1; n < 7; ++n) sum = fma(sum, square, terms[n]);
  return fma(sum * square, x, x);
}

__device__ __forceinline__ double sin(double angle) { return straight_sine(angle, 0); }
__device__ __forceinline__ double cos(double angle) { return straight_sine(angle, 1); }

}  // namespace batchelor
