// The GPU's driver of a pass. A thread block marches along a few neighbouring lines, a chunk of
// eight segments at a time, with one thread for each segment of each line. At each turn it filters
// one chunk into a ring of CCD's coefficients in shared memory. Then it makes the new values of an
// earlier chunk, which lies far enough behind that all its departure points are in the ring. Those
// values overwrite points that have already been read, so the pass works in place.
#pragma once

#include "batchelor/device/cuda_check.hpp"
#include "batchelor/device/reduce.hpp"
#include "batchelor/scalar/semi_lagrangian/ghost_exchange.hpp"
#include "batchelor/scalar/traits.hpp"
#include "segment.hpp"

namespace batchelor {
namespace gpu_pass {

constexpr int chunk_segments = 8;
constexpr int chunk_points = chunk_segments * segment_points;

// A row of the ring holds one point of each line. It fills the 32 banks of shared memory, so no two
// lines conflict, however differently they are shifted.
template <class T>
constexpr int lines = 128 / sizeof(T);
template <class T>
constexpr int threads = lines<T> * chunk_segments;

// The ring's first rows are repeated after its end, so that no stencil has to wrap round.
constexpr int stencil_reach = 4;
constexpr int repeated_rows = segment_points + 2 * stencil_reach;

constexpr int chunks_behind(const Ghosts& ghosts) { return ceil_div(ghosts.depth, chunk_points); }
constexpr int ring_rows(const Ghosts& ghosts) {
  return (2 * chunks_behind(ghosts) + 1) * chunk_points;
}

// Of the GPUs that the program accepts, those like the RTX 4090 give a block least shared memory.
constexpr int most_shared_bytes = 99 << 10;
template <class T>
constexpr int ring_bytes_for(const Ghosts& ghosts) {
  return (ring_rows(ghosts) + repeated_rows) * lines<T> * sizeof(T);
}
template <class T>
constexpr int largest_ring_bytes =
    ring_bytes_for<T>({.depth = Ghosts::depth_for(longest_shift * most_long_step_refine)});

// The ring, as SegmentPass reads it.
template <class T>
struct RingCoefficients {
  const T* column;  // this line's place in the first row
  int rows;
  int start;  // the row of the segment's first point

  template <std::size_t Count>
  __device__ void read(int first, T shift, std::array<T, Count>& c) const {
    // A row that is out of range is, as an unsigned number, larger than the same row wrapped round.
    const auto row = unsigned(start - stencil_reach + int(shift));
    const T* from = column + min(min(row, row + rows), row - rows) * lines<T>;
#pragma unroll
    for (int j = 0; j < int(Count); ++j) c[j] = from[(stencil_reach + first + j) * lines<T>];
  }
  template <std::size_t Count>
  __device__ void read(int first, std::array<T, Count>& c) const {
    read(first, T{}, c);
  }
};

// The pole sums over each segment of two chunks, from which a thread finds the sums over all that
// lies on either side of its own. The even chunk's are held twice, before and after the odd one's,
// so that a run of neighbours never wraps round.
template <class T>
struct SegmentSums {
  T slow[3 * chunk_segments][lines<T>];
  T fast[3 * chunk_segments][lines<T>];

  __device__ void write(int chunk, int segment, int line, const ccd::FilterSums<T>& sums) {
    const auto put = [&](int copy) {
      slow[copy * chunk_segments + segment][line] = sums.slow;
      fast[copy * chunk_segments + segment][line] = sums.fast;
    };
    put(chunk & 1);
    if ((chunk & 1) == 0) put(2);
  }

  // Combines the segments within the poles' reach, on the side given by the sign of Direction.
  template <int Direction>
  __device__ ccd::FilterSums<T> beside(int chunk, int segment, int line, bool keeps_tails) const {
    const int own = ((chunk & 1) == 1 ? 1 : 1 - Direction) * chunk_segments + segment;
    const auto combine = [&](const auto& sums, double pole, int reach) {
      const double squared = pole * pole;
      const T decay = T(squared * squared * squared * squared);
      T total = sums[own + Direction * (reach / segment_points)][line];
#pragma unroll
      for (int n = reach / segment_points - 1; n > 0; --n) {
        total = fma(decay, total, sums[own + Direction * n][line]);
      }
      return total;
    };
    if (std::is_same_v<T, float> && !keeps_tails) {
      return {combine(slow, ccd::slow_pole, ccd::single_slow_reach),
              combine(fast, ccd::fast_pole, ccd::single_fast_reach)};
    }
    return {combine(slow, ccd::slow_pole, ccd::slow_reach),
            combine(fast, ccd::fast_pole, ccd::fast_reach)};
  }
};

// One thread's share of the march.
template <class T, int Spacing, bool AlongX>
class March {
 public:
  using Values = std::array<T, segment_points>;

  using Segment = SegmentPass<T, T, Spacing>;

  // The segments of a line share its knots, through a ring that holds those of two chunks.
  static constexpr int segment_knots = segment_points / Spacing;
  static constexpr int knot_rows = 2 * chunk_segments * segment_knots;
  using KnotTaps = std::array<std::array<T, 4>, segment_knots>;

  struct Shared {
    T knots[knot_rows][lines<T>];
    SegmentSums<T> forward;
    SegmentSums<T> backward;
    // Along x, neighbouring threads must touch neighbouring points of a line in global memory. So
    // each chunk passes through this tile, on its way in and on its way out.
    T tile[AlongX ? lines<T> : 1][chunk_points + 1];
  };

  __device__ March(const Pass& pass, const PassWeights<T>& weights, Shared& shared, T* ring)
      : pass_(pass),
        weights_(weights),
        shared_(shared),
        line_(threadIdx.x % lines<T>),
        segment_(threadIdx.x / lines<T>),
        column_(ring + line_),
        length_(int(pass.count.along)),
        first_lane_(int(blockIdx.x) * lines<T>),
        lanes_(min(lines<T>, int(pass.count.lane) - first_lane_)),
        plane_(int(pass.first_plane + blockIdx.y)),
        theta_(static_cast<T*>(pass.theta) + plane_ * pass.stride.plane + first_in_plane()),
        coarse_knots_(int(Knots::coarse_needed(length_, pass.shift.refine))),
        knots_(pass.shift.line<T>(lane(), plane_, pass.shift.refine)) {}

  __device__ PassSums<T> run() {
    const int behind = chunks_behind(pass_.ghosts);
    const int rows = ring_rows(pass_.ghosts);
    const int last = int(ceil_div(length_, chunk_points)) - 1 + behind;
    Values present{};  // phi on the chunk that is being filtered,
    Values next{};     // and on the one after it
    Values arriving{};
    add_ghosts(-behind, next);
    if constexpr (AlongX) load(1 - behind, arriving);
    int row = segment_ * segment_points;  // of the present segment in the ring
    for (int chunk = -behind - 1; chunk <= last; ++chunk) {
      const KnotTaps taps = load_knots(chunk - behind);
      share_sums(chunk, present, next);
      __syncthreads();
      if constexpr (AlongX) turn_tile(chunk - behind - 1, arriving);
      filter(chunk, present, row, rows);
      present = next;
      load(chunk + (AlongX ? 3 : 2), arriving);
      share_knots(chunk - behind, taps);
      __syncthreads();

      const int row_behind = row - behind * chunk_points;
      const Values theta = move(chunk - behind, row_behind + (row_behind < 0 ? rows : 0), rows);
      if constexpr (AlongX) {
        T* own = &shared_.tile[line_][segment_ * segment_points];
#pragma unroll
        for (int i = 0; i < segment_points; ++i) next[i] = std::exchange(own[i], theta[i]);
      } else {
        store(chunk - behind, theta);
        next = arriving;
      }
#pragma unroll
      for (T& value : next) value -= weights_.offset;
      add_ghosts(chunk + 2, next);
      row += chunk_points - (row + chunk_points >= rows ? rows : 0);
    }
    if constexpr (AlongX) {
      __syncthreads();
      turn_tile(last - behind, arriving);
    }
    return line_ < lanes_ ? sums_ : PassSums<T>{};
  }

 private:
  // Along x, a thread moves one point of every so many lines to and from global memory. Across x it
  // moves its own segment.
  static constexpr int tile_lines_apart = threads<T> / chunk_points;

  __device__ int tile_line() const { return threadIdx.x / chunk_points; }
  __device__ int first_moved() const {
    return AlongX ? threadIdx.x % chunk_points : segment_ * segment_points;
  }
  __device__ Index first_in_plane() const {
    return AlongX ? (first_lane_ + tile_line()) * pass_.stride.lane + first_moved()
                  : first_lane_ + line_ + first_moved() * pass_.stride.along;
  }
  // Threads past the block's last line repeat it, and their results are dropped.
  __device__ int lane() const { return first_lane_ + min(line_, lanes_ - 1); }
  __device__ int start_of(int chunk) const {
    return chunk * chunk_points + segment_ * segment_points;
  }

  // Calls work(i, place in global memory) for those of this thread's eight values that exist.
  template <class Work>
  __device__ void for_each_moved(int chunk, const Work& work) const {
    const int left = length_ - chunk * chunk_points - first_moved();
    const int count = AlongX ? (left > 0 ? ceil_div(lanes_ - tile_line(), tile_lines_apart) : 0)
                             : (line_ < lanes_ ? left : 0);
    if (chunk < 0) return;
    const Index stride = AlongX ? tile_lines_apart * pass_.stride.lane : pass_.stride.along;
    T* place = theta_ + chunk * chunk_points * (AlongX ? 1 : stride);
    if (count >= segment_points) {
#pragma unroll
      for (int i = 0; i < segment_points; ++i, place += stride) work(i, *place);
    } else if (count > 0) {
#pragma unroll
      for (int i = 0; i < segment_points; ++i, place += stride) {
        if (i < count) work(i, *place);
      }
    }
  }
  __device__ void load(int chunk, Values& values) const {
    for_each_moved(chunk, [&](int i, const T& place) { values[i] = place; });
  }
  __device__ void store(int chunk, const Values& values) const {
    for_each_moved(chunk, [&](int i, T& place) { place = values[i]; });
  }

  // Stores the finished chunk that the tile holds, and puts an arriving one in its place.
  __device__ void turn_tile(int finished_chunk, Values values) const {
#pragma unroll
    for (int i = 0; i < segment_points; ++i) {
      T& place = shared_.tile[tile_line() + i * tile_lines_apart][first_moved()];
      values[i] = std::exchange(place, values[i]);
    }
    store(finished_chunk, values);
  }

  // Gives their values to those points of this thread's segment that lie outside the block.
  __device__ void add_ghosts(int chunk, Values& phi) const {
    const int start = start_of(chunk);
    if (start >= 0 && start + segment_points <= length_) return;
    const Ghosts& ghosts = pass_.ghosts;
    const T* side = static_cast<const T*>(start < 0 ? ghosts.before : ghosts.after) +
                    ghosts.place(plane_, 0, lane(), pass_.count.lane);
#pragma unroll
    for (int i = 0; i < segment_points; ++i) {
      const int distance = start < 0 ? -1 - (start + i) : start + i - length_;
      if (distance >= 0) phi[i] = distance < ghosts.depth ? side[distance * pass_.count.lane] : 0;
    }
  }

  __device__ void share_sums(int chunk, const Values& present, const Values& next) const {
    ccd::FilterSums<T> forward{present.front(), present.front()};
    ccd::FilterSums<T> backward{next.back(), next.back()};
#pragma unroll
    for (int i = 1; i < segment_points; ++i) {
      forward.add(present[i]);
      backward.add(next[segment_points - 1 - i]);
    }
    shared_.forward.write(chunk, segment_, line_, forward);
    shared_.backward.write(chunk + 1, segment_, line_, backward);
  }

  __device__ void filter(int chunk, const Values& phi, int row, int rows) const {
    const int start = start_of(chunk);
    if (start + segment_points <= -pass_.ghosts.depth || start >= length_ + pass_.ghosts.depth) {
      return;
    }
    Values c;
    ccd::FilterSums<T> sums =
        shared_.forward.template beside<-1>(chunk, segment_, line_, pass_.keeps_tails);
#pragma unroll
    for (int i = 0; i < segment_points; ++i) {
      sums.add(phi[i]);
      c[i] = sums.begin_coefficient();
    }
    sums = shared_.backward.template beside<1>(chunk, segment_, line_, pass_.keeps_tails);
#pragma unroll
    for (int i = segment_points - 1; i >= 0; --i) {
      c[i] = sums.finish_coefficient(c[i]);
      sums.add(phi[i]);
      column_[(row + i) * lines<T>] = c[i];
    }
    if (row >= repeated_rows) return;
#pragma unroll
    for (int i = 0; i < segment_points; ++i) column_[(rows + row + i) * lines<T>] = c[i];
  }

  // A segment fetches those of its knots that the segments before it do not need. Weighing
  // their taps is left until later, so that the thread does not wait for the loads.
  __device__ int first_own_knot(int chunk) const {
    return (chunk * chunk_segments + segment_) * segment_knots + 3;
  }
  __device__ KnotTaps load_knots(int chunk) const {
    int first = first_own_knot(chunk);
    int last = int(Knots::coefficients_needed(length_, Spacing)) - 1;
    if (Spacing == 1 && pass_.shift.are_coarse()) {
      first = start_of(chunk) / pass_.shift.refine;
      last = min(first + Knots::coarse_per_segment(pass_.shift.refine), coarse_knots_) - 1;
    }
    KnotTaps taps;
#pragma unroll
    for (int k = 0; k < segment_knots; ++k) {
      taps[k] = knots_.taps(max(0, min(first + k, last)));
    }
    return taps;
  }
  __device__ void share_knots(int chunk, const KnotTaps& taps) const {
    if constexpr (Spacing == 1) {
      if (pass_.shift.are_coarse()) return share_subdivided_knots(start_of(chunk), taps);
    }
#pragma unroll
    for (int k = 0; k < segment_knots; ++k) {
      shared_.knots[unsigned(first_own_knot(chunk) + k) % knot_rows][line_] = knots_.weigh(taps[k]);
    }
  }

  // The line's first segment has none before it, so it shares all its knots.
  __device__ void share_subdivided_knots(int start, const KnotTaps& taps) const {
    if (start < 0) return;
    std::array<T, Knots::most_coarse> coarse;
#pragma unroll
    for (int k = 0; k < Knots::most_coarse; ++k) coarse[k] = knots_.weigh(taps[k]);
    const auto dense = subdivide_segment<T>(coarse, start % pass_.shift.refine, pass_.shift.refine);
#pragma unroll
    for (int k = 0; k < Segment::knot_count; ++k) {
      if (k >= 3 || start == 0)
        shared_.knots[unsigned(start + k) % knot_rows][line_] = dense.knots[k];
    }
  }

  __device__ Values move(int chunk, int row, int rows) {
    const int start = start_of(chunk);
    if (start < 0 || start >= length_) return {};
    std::array<T, Segment::knot_count> knots;
#pragma unroll
    for (int k = 0; k < Segment::knot_count; ++k) {
      knots[k] = shared_.knots[(unsigned(start) / Spacing + k) % knot_rows][line_];
    }
    return Segment(weights_, knots, length_ - start)
        .run(RingCoefficients<T>{column_, rows, row}, pass_.with_budgets, sums_);
  }

  const Pass& pass_;
  const PassWeights<T>& weights_;
  Shared& shared_;
  int line_;
  int segment_;
  T* column_;  // this line's place in the ring's first row
  int length_;
  int first_lane_;
  int lanes_;
  int plane_;
  T* theta_;          // the first value that this thread moves
  int coarse_knots_;  // of a line, if `refine` is odd
  Knots::Line<T> knots_;
  PassSums<T> sums_;
};

template <class T, int Spacing, bool AlongX>
__global__ void __launch_bounds__(threads<T>, 3)
    move_lines(const __grid_constant__ Pass pass, const __grid_constant__ PassWeights<T> weights) {
  using Marcher = March<T, Spacing, AlongX>;
  __shared__ typename Marcher::Shared shared;
  extern __shared__ double ring[];
  constexpr int merging_bytes = threads<T> / 32 * sizeof(PassSums<double>);
  static_assert(sizeof(shared) + largest_ring_bytes<T> + merging_bytes <= most_shared_bytes);
  PassSums<double> total;
  total.merge(Marcher(pass, weights, shared, reinterpret_cast<T*>(ring)).run());
  total = launch::merge_block<threads<T>>(total);
  if (threadIdx.x == 0) pass.parts[Index{blockIdx.y} * gridDim.x + blockIdx.x] = total;
}

}  // namespace gpu_pass

template <class Real>
Index pass_on_gpu(Stream& stream, const Pass& whole) {
  using namespace gpu_pass;
  constexpr Index most_planes = 65535;  // in one launch
  const Index per_plane = ceil_div(whole.count.lane, lines<Real>);
  const int ring_bytes = ring_bytes_for<Real>(whole.ghosts);
  with_spacing(whole.shift.spacing, [&](auto spacing) {
    constexpr int Spacing = decltype(spacing)::value;
    const auto kernel =
        whole.axis == 0 ? move_lines<Real, Spacing, true> : move_lines<Real, Spacing, false>;
    check_cuda(
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, ring_bytes),
        "reserving shared memory for a pass");
    for (Index done = 0; done < whole.count.plane; done += most_planes) {
      Pass pass = whole;
      pass.first_plane += done;
      pass.parts += done * per_plane;
      const dim3 blocks(per_plane, std::min(most_planes, whole.count.plane - done));
      kernel<<<blocks, threads<Real>, ring_bytes, cuda_stream(stream)>>>(pass,
                                                                         PassWeights<Real>(pass));
      check_cuda(cudaGetLastError(), "launching a pass");
    }
  });
  return whole.count.plane * per_plane;
}

}  // namespace batchelor
