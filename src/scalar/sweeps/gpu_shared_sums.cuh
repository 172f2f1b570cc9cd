// The shared memory through which the GPU threads that work on one line exchange their pole sums.
#pragma once

#include "gpu_segment.cuh"

namespace batchelor::gpu {

inline constexpr int chunk_points = ccd::slow_reach;
inline constexpr int chunk_segments = chunk_points / segment_points;
template <class T>
inline constexpr int lines_in_block = 128 / sizeof(T);  // rows of 128 bytes

constexpr double over_segment(double pole) {
  double decay = 1;
  for (int i = 0; i < segment_points; ++i) decay *= pole;
  return decay;
}

// One line's sums in shared memory. For each side there is a ring buffer, with a place for every
// segment of two chunks.
template <class T, int Used, bool AlongX>
class SharedSums {
 public:
  static constexpr int block_lines = lines_in_block<T>;
  static constexpr bool single = std::is_same_v<T, float>;
  // Along x, each thread reads and writes every eighth double of a chunk, so that the accesses are
  // coalesced. The values must then be transposed to give each thread its own segment.
  static constexpr bool transposes = AlongX && !single;
  static constexpr int ring = 2 * chunk_segments;

  struct Storage {
    T rings[2][Used][ring * block_lines];
    T beyond_end[Used][block_lines];
    T chunk[transposes ? block_lines : 1]
           [chunk_segments * (segment_points + 1)];  // padded against bank conflicts
  };

  __device__ SharedSums(Storage& storage, int line) : storage_(storage), line_(line) {}

  // Synchronises the threads of a line. Along x they are all in one warp, so no more need wait.
  __device__ __forceinline__ static void meet() { AlongX ? __syncwarp() : __syncthreads(); }

  template <Side From>
  __device__ __forceinline__ void post(int segment, LineSums<T> sums) const {
#pragma unroll
    for (int k = 0; k < Used; ++k) cell<From>(k, segment) = sums[k];
  }

  // Combines the sums of the neighbouring segments into the sums over all the points within the
  // poles' reach on one side of `segment`.
  template <Side From>
  __device__ __forceinline__ LineSums<T> gather(int segment) const {
    constexpr T slow_decay = over_segment(ccd::slow_pole);
    constexpr T fast_decay = over_segment(ccd::fast_pole);
    LineSums<T> sums;
#pragma unroll
    for (int k = 0; k < Used; ++k) {
      const int reach = k % 3 == 0   ? (single ? ccd::single_slow_reach : ccd::slow_reach)
                        : k % 3 == 1 ? (single ? ccd::single_fast_reach : ccd::fast_reach)
                                     : segment_points;
      int distance = reach / segment_points;
      T sum = cell<From>(k, segment + int(From) * distance);
#pragma unroll
      while (--distance > 0) {
        sum = fma(k % 3 == 0 ? slow_decay : fast_decay, sum,
                  cell<From>(k, segment + int(From) * distance));
      }
      sums[k] = sum;
    }
    return sums;
  }

  __device__ __forceinline__ void set_beyond_end(LineSums<T> sums) const {
#pragma unroll
    for (int k = 0; k < Used; ++k) storage_.beyond_end[k][line_] = sums[k];
  }
  __device__ __forceinline__ LineSums<T> beyond_end() const {
    LineSums<T> sums;
#pragma unroll
    for (int k = 0; k < Used; ++k) sums[k] = storage_.beyond_end[k][line_];
    return sums;
  }

  // Converts between a thread holding every eighth point of a chunk and holding one segment. The
  // same operation works in both directions.
  __device__ __forceinline__ Values<T> transpose(Values<T> values, int thread) const {
    if constexpr (transposes) {
      T* chunk = storage_.chunk[line_];
#pragma unroll
      for (int i = 0; i < segment_points; ++i) chunk[i * (segment_points + 1) + thread] = values[i];
      meet();
#pragma unroll
      for (int i = 0; i < segment_points; ++i) values[i] = chunk[thread * (segment_points + 1) + i];
      meet();
    }
    return values;
  }

 private:
  // The layout puts neighbouring threads in neighbouring banks of shared memory, to avoid
  // conflicts.
  template <Side From>
  __device__ __forceinline__ T& cell(int k, int segment) const {
    const int turned = segment + (single ? line_ / 2 : line_) * chunk_segments;
    const int place = AlongX ? line_ * ring + (turned & (ring - 1))
                             : (segment & (ring - 1)) * block_lines + line_;
    return storage_.rings[From == Side::after][k][place];
  }

  Storage& storage_;
  int line_;
};

}  // namespace batchelor::gpu
