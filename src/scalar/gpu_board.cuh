// The shared memory through which the threads on one line tell each other their sums.
#pragma once

#include "gpu_segment.cuh"

namespace batchelor::gpu {

inline constexpr int chunk_points = ccd::slow_reach;
inline constexpr int chunk_segments = chunk_points / segment_points;
inline constexpr int block_lines = 16;  // rows of 128 bytes

constexpr double over_segment(double pole) {
  double decay = 1;
  for (int i = 0; i < segment_points; ++i) decay *= pole;
  return decay;
}

// One line's postings: for each side, a ring with a place for every segment of two chunks.
template <int Used, bool AlongX>
class Board {
 public:
  static constexpr int ring = 2 * chunk_segments;

  struct Storage {
    double rings[2][Used][ring * block_lines];
    double beyond_end[Used][block_lines];
    double chunk[AlongX ? block_lines : 1]
                [chunk_segments * (segment_points + 1)];  // padded for the banks
  };

  __device__ Board(Storage& storage, int line) : storage_(storage), line_(line) {}

  // Along x a line's threads are in one warp.
  __device__ __forceinline__ static void meet() { AlongX ? __syncwarp() : __syncthreads(); }

  template <Side From>
  __device__ __forceinline__ void post(int segment, LineSums<double> sums) const {
#pragma unroll
    for (int k = 0; k < Used; ++k) cell<From>(k, segment) = sums[k];
  }

  // The sums over the 64 points on one side of a segment.
  template <Side From>
  __device__ __forceinline__ LineSums<double> gather(int segment) const {
    constexpr double slow_decay = over_segment(ccd::slow_pole);
    constexpr double fast_decay = over_segment(ccd::fast_pole);
    LineSums<double> sums;
#pragma unroll
    for (int k = 0; k < Used; ++k) {
      const int reach = k % 3 == 0   ? ccd::slow_reach
                        : k % 3 == 1 ? ccd::fast_reach
                                     : segment_points;
      int distance = reach / segment_points;
      double sum = cell<From>(k, segment + int(From) * distance);
#pragma unroll
      while (--distance > 0) {
        sum = fma(k % 3 == 0 ? slow_decay : fast_decay, sum,
                  cell<From>(k, segment + int(From) * distance));
      }
      sums[k] = sum;
    }
    return sums;
  }

  __device__ __forceinline__ void set_beyond_end(LineSums<double> sums) const {
#pragma unroll
    for (int k = 0; k < Used; ++k) storage_.beyond_end[k][line_] = sums[k];
  }
  __device__ __forceinline__ LineSums<double> beyond_end() const {
    LineSums<double> sums;
#pragma unroll
    for (int k = 0; k < Used; ++k) sums[k] = storage_.beyond_end[k][line_];
    return sums;
  }

  // Along x, turns every eighth point of a chunk into a segment, or back again.
  __device__ __forceinline__ Values transpose(Values values, int thread) const {
    if constexpr (AlongX) {
      double* chunk = storage_.chunk[line_];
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
  // Neighbouring threads take neighbouring banks.
  template <Side From>
  __device__ __forceinline__ double& cell(int k, int segment) const {
    const int place = AlongX ? line_ * ring + ((segment + line_ * chunk_segments) & (ring - 1))
                             : (segment & (ring - 1)) * block_lines + line_;
    return storage_.rings[From == Side::after][k][place];
  }

  Storage& storage_;
  int line_;
};

}  // namespace batchelor::gpu
