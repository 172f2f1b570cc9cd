// A thread of the fused kernels works on `depth` lines side by side. That is one line, except for
// columns of floats, of which it takes two. Their values then have the 16 bytes of the widest load,
// as those of doubles do, and the two share their twiddles and the arithmetic of their addresses.
// The code before this defines `Real` and `depth`.

namespace batchelor {

// A real number of each line.
struct Bundle {
  Real of[depth];

  Bundle() = default;
  __device__ Bundle(Real same) {
    for (Real& number : of) number = same;
  }
  template <class Number>
  __device__ __forceinline__ static Bundle made_of(Number number) {
    Bundle bundle;
#pragma unroll
    for (int j = 0; j < depth; ++j) bundle.of[j] = number(j);
    return bundle;
  }

  __device__ friend Bundle operator-(Bundle a) {
    return made_of([&](int j) { return -a.of[j]; });
  }
  __device__ friend Bundle operator+(Bundle a, Bundle b) {
    return made_of([&](int j) { return a.of[j] + b.of[j]; });
  }
  __device__ friend Bundle operator-(Bundle a, Bundle b) {
    return made_of([&](int j) { return a.of[j] - b.of[j]; });
  }
  __device__ friend Bundle operator*(Bundle a, Bundle b) {
    return made_of([&](int j) { return a.of[j] * b.of[j]; });
  }
  __device__ friend Bundle fma(Bundle a, Bundle b, Bundle c) {
    return made_of([&](int j) { return fma(a.of[j], b.of[j], c.of[j]); });
  }
};

using Value = ComplexOf<Bundle>;
// One line's number, as it is in memory.
using Pair = ComplexOf<Real>;

// Makes a value from pair(j), for each line j.
template <class PairOfLine>
__device__ __forceinline__ Value gather(PairOfLine pair) {
  Value value;
#pragma unroll
  for (int j = 0; j < depth; ++j) {
    const Pair own = pair(j);
    value.real.of[j] = own.real;
    value.imag.of[j] = own.imag;
  }
  return value;
}

__device__ inline Value on_every_line(Pair pair) { return {pair.real, pair.imag}; }

__device__ inline Pair of_line(const Value& value, int j) {
  return {value.real.of[j], value.imag.of[j]};
}

__device__ inline Complex read_only(const Complex* place) {
  const double2 pair = __ldg(reinterpret_cast<const double2*>(place));
  return {pair.x, pair.y};
}
__device__ inline ComplexOf<float> read_only(const ComplexOf<float>* place) {
  const float2 pair = __ldg(reinterpret_cast<const float2*>(place));
  return {pair.x, pair.y};
}

// These hide a value's origin from the compiler. It would otherwise compute all that follows from
// the value once, ahead of a loop, and run out of registers to keep it in.
__device__ inline int afresh(int value) {
  asm volatile("" : "+r"(value));
  return value;
}
__device__ inline float afresh(float value) {
  return __int_as_float(afresh(__float_as_int(value)));
}
__device__ inline double afresh(double value) {
  asm volatile("" : "+d"(value));
  return value;
}
__device__ inline Value afresh(const Value& value) {
  return gather([&](int j) { return Pair{afresh(value.real.of[j]), afresh(value.imag.of[j])}; });
}

}  // namespace batchelor
