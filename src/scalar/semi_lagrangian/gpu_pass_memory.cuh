// How a pass on the GPU shares out its lines, and what its threads keep in shared memory.
// gpu_pass.cuh tells how they use it.
#pragma once

#include "batchelor/scalar/semi_lagrangian/ghost_exchange.hpp"
#include "batchelor/scalar/traits.hpp"
#include "segment.hpp"

namespace batchelor::gpu_pass {

constexpr int chunk_points = 64;

// A row of the ring holds one point of each line. It fills the 32 banks of shared memory, so no two
// lines conflict, however differently they are shifted.
constexpr int row_bytes = 128;
template <class T>
constexpr int lines = row_bytes / sizeof(T);

// A longer segment spends fewer instructions on addresses and on its neighbours, but needs more
// registers, of which doubles and dense knots leave none to spare.
template <class T, int Spacing>
struct Shape {
  static constexpr int points = std::is_same_v<T, float> && Spacing > 1 ? 16 : 8;
  static constexpr int segments = chunk_points / points;  // in a chunk
  static constexpr int knots = points / Spacing;          // that a segment adds
  static constexpr int threads = lines<T> * segments;
  static constexpr int blocks =
      points == 16 && knots <= 4 ? 4 : 3;  // that should fit on a multiprocessor
};

// No stencil reaches as far as this from a departure point.
constexpr int margin = 6;

struct Ring {
  int behind;  // how many chunks the new values lag behind the filter
  int rows;
  // The first rows are repeated after the last, so that no segment's reads wrap round.
  int repeated_rows;

  constexpr Ring(int ghost_depth, double stretch, int points)
      : behind(int(ceil_div(ghost_depth, chunk_points))),
        rows((2 * behind + 1) * chunk_points),
        repeated_rows(int(ceil_div(Index(points * stretch) + 2 * margin, points)) * points) {}

  constexpr int bytes() const { return (rows + repeated_rows) * row_bytes; }
};

// Of the GPUs that the program accepts, those like the RTX 4090 give a block least shared memory.
constexpr int most_shared_bytes = 99 << 10;
constexpr Ring largest_ring(int points) {
  return {Ghosts::depth_for(longest_shift_in_points + most_long_step_refine / 4), most_stretch,
          points};
}

// The ring, as SegmentPass reads it for one segment of one line.
template <class T>
class RingCoefficients {
 public:
  // `column` is the line's place in the first row, and `row` is that of the segment's first point.
  // A pass keeps the points in order, so no other departs from before that one.
  __device__ RingCoefficients(const T* column, int rows, int row, T first_shift) {
    const auto placed = [&](int first_row) {
      return column + (row + (first_row < 0 ? rows : first_row >= rows ? -rows : 0)) * lines<T>;
    };
    at_segment_ = placed(row - margin);
    at_departures_ = __cvta_generic_to_shared(placed(row - margin + int(std::floor(first_shift))));
    asm("" : "+r"(at_departures_));  // or the compiler adds its parts again for every point
  }

  template <std::size_t Count>
  __device__ void read(int first, std::array<T, Count>& c) const {
    copy(at_segment_ + first * lines<T>, c);
  }
  template <std::size_t Count>
  __device__ void read(int first, T shift, std::array<T, Count>& c) const {
    const void* row = __cvta_shared_to_generic(at_departures_ + int(shift) * row_bytes);
    copy(static_cast<const T*>(row) + first * lines<T>, c);
  }

 private:
  template <std::size_t Count>
  __device__ static void copy(const T* from, std::array<T, Count>& c) {
#pragma unroll
    for (int j = 0; j < int(Count); ++j) c[j] = from[j * lines<T>];
  }

  // The segment's first point, in whichever turn of the ring puts those reads within it.
  const T* at_segment_;
  unsigned at_departures_;
};

// The knots of one chunk. Its first three are the last three of the chunk before.
template <class T, int Spacing>
struct SharedKnots {
  static constexpr int per_segment = Shape<T, Spacing>::knots;
  static constexpr int per_chunk = chunk_points / Spacing;

  T knots[per_chunk + 3][lines<T>];

  __device__ T& at(int segment, int line, int knot) {
    return knots[segment * per_segment + knot][line];
  }
  // Moves on by one chunk. Each segment gives its knots from the fourth on.
  __device__ void push(int segment, int line, const std::array<T, per_segment>& own) {
#pragma unroll
    for (int k = 3; k < per_segment + 3; ++k) {
      if (k >= per_segment && segment * per_segment + k >= per_chunk)
        at(segment, line, k - per_chunk) = at(segment, line, k);
      at(segment, line, k) = own[k - 3];
    }
  }
};

// Along x, neighbouring threads must touch neighbouring points of a line in global memory. So each
// chunk passes through this tile, on its way in and on its way out. The padding lets the threads
// move their segments 16 bytes at a time, with no conflict between banks.
template <class T, int Lines>
struct Tile {
  alignas(16) T values[Lines][chunk_points + 16 / sizeof(T)];

  // Leaves a segment in the tile, and returns the one that was there.
  template <class Values>
  __device__ Values exchange(int line, int first, const Values& segment) {
    struct alignas(16) Aligned : Values {};
    return std::exchange(*reinterpret_cast<Aligned*>(&values[line][first]), Aligned{segment});
  }
};

}  // namespace batchelor::gpu_pass
