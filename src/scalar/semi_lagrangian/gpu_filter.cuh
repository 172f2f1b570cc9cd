// CCD's coefficients along a line whose segments belong to different threads. Each thread filters
// its own segment as if it stood alone, and then adds the tails of its neighbours' coefficients.
#pragma once

#include "gpu_pass_memory.cuh"

namespace batchelor::gpu_pass {

constexpr double power(double base, int exponent) {
  return exponent == 0 ? 1 : base * power(base, exponent - 1);
}

// Coefficients that die away as slow r^n + fast q^n, where r and q are the two poles and n is the
// distance from the end of a segment.
template <class T>
struct alignas(2 * sizeof(T)) Tail {
  T slow;
  T fast;
};

// The coefficients that a segment would give if the rest of the line were zero, over `gain`.
// They are made by one recursion for each pole in each direction.
template <class T, int Points>
struct LoneSegment {
  static constexpr double gain = 70.0 / 3 * ccd::slow_pole * ccd::fast_pole;

  std::array<T, Points> c;
  Tail<T> tail_before;  // these two are not divided by `gain`
  Tail<T> tail_after;

  __device__ explicit LoneSegment(const std::array<T, Points>& f) {
    constexpr double r = ccd::slow_pole;
    constexpr double q = ccd::fast_pole;
    T once = f[0];
    c[0] = once;
#pragma unroll
    for (int i = 1; i < Points; ++i) {
      once = fma(T(r), once, f[i]);
      c[i] = fma(T(q), c[i - 1], once);
    }
    const T fast_sum = fma(T(r / q), once, T((q - r) / q) * c.back());
    tail_after = {T(ccd::slow_residue) * once, T(ccd::fast_residue) * fast_sum};

    // The way back starts from the tail.
    T twice = fma(T(r / gain), tail_after.slow, T(q / gain) * tail_after.fast);
    once = fma(T(r * (1 - r * q) / gain), tail_after.slow,
               T(q * (1 - q * q) / gain) * tail_after.fast);
#pragma unroll
    for (int i = Points - 1; i >= 0; --i) {
      once = fma(T(r), once, c[i]);
      c[i] = twice = fma(T(q), twice, once);
    }
    tail_before.slow = T(gain * r / (r - q)) * once;
    tail_before.fast = fma(T(gain), twice, -tail_before.slow);
  }
};

// The tails on one side of each segment of two chunks.
template <class T, int Points>
struct SharedTails {
  static constexpr int segments = chunk_points / Points;

  Tail<T> of[2 * segments][lines<T>];

  // Moves on by one chunk.
  __device__ void push(int segment, int line, const Tail<T>& tail) {
    of[segment][line] = std::exchange(of[segments + segment][line], tail);
  }

  // Adds up the tails that reach a segment. They come from before one of the later chunk if
  // Direction is -1, and from after one of the earlier chunk if it is 1.
  template <int Direction>
  __device__ Tail<T> reaching(int segment, int line, bool keeps_tails) const {
    using namespace ccd;
    return std::is_same_v<T, float> && !keeps_tails
               ? within<Direction, single_slow_reach, single_fast_reach>(segment, line)
               : within<Direction, slow_reach, fast_reach>(segment, line);
  }

 private:
  template <int Direction, int SlowReach, int FastReach>
  __device__ Tail<T> within(int segment, int line) const {
    constexpr T slow_decay = power(ccd::slow_pole, Points);
    constexpr T fast_decay = power(ccd::fast_pole, Points);
    const int own = (Direction < 0 ? segments : 0) + segment;
    Tail<T> total{};
#pragma unroll
    for (int n = SlowReach / Points; n > 0; --n) {
      const Tail<T> tail = of[own + Direction * n][line];
      total.slow = n * Points < SlowReach ? fma(slow_decay, total.slow, tail.slow) : tail.slow;
      total.fast = n * Points < FastReach ? fma(fast_decay, total.fast, tail.fast) : tail.fast;
    }
    return total;
  }
};

// Adds to a segment's coefficients the tails that reach it from either side.
template <class T, std::size_t Points>
__device__ void add_tails(std::array<T, Points>& c, const Tail<T>& before, const Tail<T>& after) {
  double slow = 1;
  double fast = 1;
#pragma unroll
  for (std::size_t n = 0; n < Points; ++n) {
    slow *= ccd::slow_pole;
    fast *= ccd::fast_pole;
    T& first = c[n];
    first = fma(T(slow), before.slow, fma(T(fast), before.fast, first));
    T& last = c[Points - 1 - n];
    last = fma(T(slow), after.slow, fma(T(fast), after.fast, last));
  }
}

}  // namespace batchelor::gpu_pass
