// The GPU's driver of a pass. A thread block marches along a few neighbouring lines, a chunk of
// a few segments at a time, with one thread for each segment of each line. At each turn it filters
// one chunk into a ring of CCD's coefficients in shared memory. Then it makes the new values of an
// earlier chunk, which lies far enough behind that all its departure points are in the ring. Those
// values overwrite points that have already been read, so the pass works in place.
#pragma once

#include "batchelor/device/cache_hints.hpp"
#include "batchelor/device/cuda_check.hpp"
#include "batchelor/device/reduce.hpp"
#include "gpu_filter.cuh"
#include "segment.hpp"

namespace batchelor {
namespace gpu_pass {

// What is the same for all the threads of a march.
struct Route {
  Ring ring;
  int length;  // of the lines
  int last_chunk;
  int last_knot;

  Route(const Pass& pass, int points)
      : ring(pass.ghosts.depth, pass.stretch, points),
        length(int(pass.count.along)),
        last_chunk(int(ceil_div(length, chunk_points)) - 1 + ring.behind),
        last_knot(int(pass.shift.are_coarse()
                          ? Knots::coarse_needed(length, pass.shift.refine)
                          : Knots::coefficients_needed(length, pass.shift.spacing)) -
                  1) {}
};

// One thread's share of the march.
template <class T, int Spacing, bool AlongX>
class March {
 public:
  using Share = Shape<T, Spacing>;
  static constexpr int points = Share::points;
  using Segment = SegmentPass<T, T, Spacing, points>;
  using Values = typename Segment::Values;
  using KnotTaps = std::array<std::array<T, 4>, Share::knots>;

  struct Shared {
    SharedKnots<T, Spacing> knots;
    SharedTails<T, points> forward;
    SharedTails<T, points> backward;
    Tile<T, AlongX ? lines<T> : 1> tile;
  };

  __device__ March(const Pass& pass, const PassWeights<T>& weights, const Route& route,
                   Shared& shared, T* ring)
      : pass_(pass),
        weights_(weights),
        route_(route),
        shared_(shared),
        line_(threadIdx.x % lines<T>),
        segment_(threadIdx.x / lines<T>),
        ring_(ring),
        first_lane_(int(blockIdx.x) * lines<T>),
        lanes_(min(lines<T>, int(pass.count.lane) - first_lane_)),
        whole_chunks_(lanes_ == lines<T> ? route.length / chunk_points : 0),
        plane_(int(pass.first_plane + blockIdx.y)),
        theta_(static_cast<T*>(pass.theta) + plane_ * pass.stride.plane + first_in_plane()),
        knots_(pass.shift.line<T>(lane(), plane_, pass.shift.refine)) {}

  __device__ PassSums<T> run() {
    const int behind = route_.ring.behind;
    prefetch_ends();
    Values present{};  // the lone coefficients of the chunk that is being filtered
    Tail<T> present_tail{};
    Values next{};  // phi on the chunk after it
    Values arriving{};
    add_ghosts(-behind, next);
    if constexpr (AlongX) arriving = load(1 - behind);
    int row = 0;  // of the present chunk in the ring
    for (int chunk = -behind - 1; chunk <= route_.last_chunk; ++chunk) {
      const KnotTaps taps = load_knots(chunk - behind);
      const LoneSegment<T, points> lone(next);
      shared_.forward.push(segment_, line_, std::exchange(present_tail, lone.tail_after));
      shared_.backward.push(segment_, line_, lone.tail_before);
      __syncthreads();
      if constexpr (AlongX) turn_tile(chunk - behind - 1, arriving);
      fill_ring(chunk, present, row);
#pragma unroll
      for (int i = 0; i < points; ++i) present[i] = T(lone.gain) * lone.c[i];
      arriving = load(chunk + (AlongX ? 3 : 2));
      share_knots(chunk - behind, taps);
      __syncthreads();

      const int moved = chunk - behind;
      const int moved_row = row - behind * chunk_points;
      if constexpr (AlongX) {
        Values theta{};
        if (is_on_line(moved)) theta = move(moved, moved_row);
        next = shared_.tile.exchange(line_, segment_ * points, theta);
      } else {
        if (is_on_line(moved)) store(moved, move(moved, moved_row));
        next = arriving;
      }
#pragma unroll
      for (T& value : next) value -= weights_.offset;
      add_ghosts(chunk + 2, next);
      row = row + chunk_points == route_.ring.rows ? 0 : row + chunk_points;
    }
    if constexpr (AlongX) {
      __syncthreads();
      turn_tile(route_.last_chunk - behind, arriving);
    }
    return line_ < lanes_ ? sums_ : PassSums<T>{};
  }

 private:
  // Along x, a thread moves one point of every so many lines to and from global memory. Across x it
  // moves its own segment.
  static constexpr int tile_lines_apart = Share::threads / chunk_points;

  __device__ int tile_line() const { return threadIdx.x / chunk_points; }
  __device__ int first_moved() const {
    return AlongX ? threadIdx.x % chunk_points : segment_ * points;
  }
  __device__ Index first_in_plane() const {
    return AlongX ? (first_lane_ + tile_line()) * pass_.stride.lane + first_moved()
                  : first_lane_ + line_ + first_moved() * pass_.stride.along;
  }
  // Threads past the block's last line repeat it, and their results are dropped.
  __device__ int lane() const { return first_lane_ + min(line_, lanes_ - 1); }
  __device__ int start_of(int chunk) const { return chunk * chunk_points + segment_ * points; }
  __device__ bool is_on_line(int chunk) const {
    return unsigned(start_of(chunk)) < unsigned(route_.length);
  }
  // Most chunks lie wholly within the block, and are spared all further checks.
  __device__ bool is_whole(int chunk) const { return unsigned(chunk) < unsigned(whole_chunks_); }

  // The distances in global memory between a thread's values, and between two chunks.
  __device__ Index value_stride() const {
    return AlongX ? tile_lines_apart * pass_.stride.lane : pass_.stride.along;
  }
  __device__ Index chunk_stride() const { return chunk_points * (AlongX ? 1 : pass_.stride.along); }

  // Calls work(i, place in global memory) for those of this thread's values that exist.
  template <class Work>
  __device__ void for_each_moved(int chunk, const Work& work) const {
    T* place = theta_ + chunk * chunk_stride();
    if (is_whole(chunk)) {
#pragma unroll
      for (int i = 0; i < points; ++i, place += value_stride()) work(i, *place);
    } else if (const int left = route_.length - chunk * chunk_points - first_moved();
               chunk >= 0 && left > 0) {
      const int count = AlongX           ? int(ceil_div(lanes_ - tile_line(), tile_lines_apart))
                        : line_ < lanes_ ? left
                                         : 0;
#pragma unroll
      for (int i = 0; i < points; ++i, place += value_stride()) {
        if (i < count) work(i, *place);
      }
    }
  }
  __device__ Values load(int chunk) const {
    Values values{};
    for_each_moved(chunk, [&](int i, const T& place) { values[i] = place; });
    return values;
  }
  __device__ void store(int chunk, const Values& values) const {
    for_each_moved(chunk, [&](int i, T& place) { place = values[i]; });
  }

  // Nothing hides the wait for the ghosts and the first chunks, so they are all asked for at once.
  __device__ void prefetch_ends() const {
    const Ghosts& ghosts = pass_.ghosts;
#pragma unroll 1
    for (int n = threadIdx.x; n < 2 * ghosts.depth; n += Share::threads) {
      prefetch(static_cast<const T*>(n % 2 == 0 ? ghosts.before : ghosts.after) +
               ghosts.place(plane_, n / 2, first_lane_, pass_.count.lane));
    }
    const T* first = theta_ - first_in_plane() + first_lane_ * pass_.stride.lane;
#pragma unroll 1
    for (int n = threadIdx.x; n < min(3, whole_chunks_) * chunk_points; n += Share::threads) {
      prefetch(first + (AlongX ? n % lines<T> * pass_.stride.lane + n / lines<T> * lines<T>
                               : n * pass_.stride.along));
    }
  }

  // Stores the finished chunk that the tile holds, and puts an arriving one in its place.
  __device__ void turn_tile(int finished_chunk, Values values) const {
#pragma unroll
    for (int i = 0; i < points; ++i) {
      T& place = shared_.tile.values[tile_line() + i * tile_lines_apart][first_moved()];
      values[i] = std::exchange(place, values[i]);
    }
    store(finished_chunk, values);
  }

  // Gives their values to those points of this thread's segment that lie outside the block.
  __device__ void add_ghosts(int chunk, Values& phi) const {
    if (is_whole(chunk)) return;
    const Ghosts& ghosts = pass_.ghosts;
    const int start = start_of(chunk);
    const int lanes = int(pass_.count.lane);
    const int outwards = start < 0 ? -1 : 1;
    const int first = start < 0 ? -1 - start : start - route_.length;  // how far out phi[0] is
    const T* place = static_cast<const T*>(start < 0 ? ghosts.before : ghosts.after) +
                     ghosts.place(plane_, first, lane(), lanes);
#pragma unroll
    for (int i = 0; i < points; ++i, place += outwards * lanes) {
      const int distance = first + outwards * i;
      if (distance >= 0) phi[i] = 0;
      if (unsigned(distance) < unsigned(ghosts.depth)) phi[i] = *place;
    }
  }

  __device__ void fill_ring(int chunk, Values c, int chunk_row) const {
    const int depth = pass_.ghosts.depth;
    if (unsigned(start_of(chunk) + depth + points - 1) >=
        unsigned(route_.length + 2 * depth + points - 1)) {
      return;
    }
    add_tails(c, shared_.forward.template reaching<-1>(segment_, line_, pass_.keeps_tails),
              shared_.backward.template reaching<1>(segment_, line_, pass_.keeps_tails));
    const int row = chunk_row + segment_ * points;
    T* place = ring_ + row * lines<T> + line_;
#pragma unroll
    for (int i = 0; i < points; ++i) place[i * lines<T>] = c[i];
    if (row >= route_.ring.repeated_rows) return;
#pragma unroll
    for (int i = 0; i < points; ++i) place[(route_.ring.rows + i) * lines<T>] = c[i];
  }

  // A segment fetches those of its knots that the segments before it do not need. Weighing
  // their taps is left until later, so that the thread does not wait for the loads.
  __device__ KnotTaps load_knots(int chunk) const {
    int first = (chunk * Share::segments + segment_) * Share::knots + 3;
    int last = route_.last_knot;
    if (Spacing == 1 && pass_.shift.are_coarse()) {
      first = start_of(chunk) / pass_.shift.refine;
      last = min(first + Knots::coarse_per_segment(pass_.shift.refine) - 1, last);
    }
    Knots::Line<T> knots = knots_;
    (AlongX ? knots.along_stride : knots.lane_stride) = 1;  // which the compiler cannot know
    KnotTaps taps;
#pragma unroll
    for (int k = 0; k < Share::knots; ++k)
      taps[k] = knots.taps(unsigned(max(0, min(first + k, last))));
    return taps;
  }
  __device__ void share_knots(int chunk, const KnotTaps& taps) const {
    std::array<T, Share::knots> own;
#pragma unroll
    for (int k = 0; k < Share::knots; ++k) own[k] = knots_.weigh(taps[k]);
    if constexpr (Spacing == 1) {
      if (pass_.shift.are_coarse()) return share_subdivided_knots(start_of(chunk), own);
    }
    shared_.knots.push(segment_, line_, own);
  }

  // A chunk's first segment makes the knots that would otherwise be left by the chunk before.
  __device__ void share_subdivided_knots(int start, const Values& own) const {
    if (start < 0) return;
    std::array<T, Knots::most_coarse> coarse;
#pragma unroll
    for (int k = 0; k < Knots::most_coarse; ++k) coarse[k] = own[k];
    const auto dense = subdivide_segment<T>(coarse, start % pass_.shift.refine, pass_.shift.refine);
#pragma unroll
    for (int k = 0; k < Segment::knot_count; ++k) {
      if (k >= 3 || segment_ == 0) shared_.knots.at(segment_, line_, k) = dense.knots[k];
    }
  }

  __device__ Values move(int chunk, int chunk_row) {
    const int start = start_of(chunk);
    std::array<T, Segment::knot_count> knots;
#pragma unroll
    for (int k = 0; k < Segment::knot_count; ++k) knots[k] = shared_.knots.at(segment_, line_, k);
    const Segment segment(weights_, knots, route_.length - start);
    if (chunk_row < 0) chunk_row += route_.ring.rows;
    const RingCoefficients<T> line(ring_ + line_, route_.ring.rows, chunk_row + segment_ * points,
                                   segment.shift(0));
    return segment.run(line, pass_.with_budgets, sums_);
  }

  const Pass& pass_;
  const PassWeights<T>& weights_;
  const Route& route_;
  Shared& shared_;
  int line_;
  int segment_;
  T* ring_;
  int first_lane_;
  int lanes_;
  int whole_chunks_;
  int plane_;
  T* theta_;  // the first value that this thread moves
  Knots::Line<T> knots_;
  PassSums<T> sums_;
};

template <class T, int Spacing, bool AlongX>
__global__ void __launch_bounds__(Shape<T, Spacing>::threads, Shape<T, Spacing>::blocks)
    move_lines(const __grid_constant__ Pass pass, const __grid_constant__ PassWeights<T> weights,
               const __grid_constant__ Route route) {
  using Marcher = March<T, Spacing, AlongX>;
  __shared__ typename Marcher::Shared shared;
  extern __shared__ double ring[];
  constexpr int threads = Marcher::Share::threads;
  constexpr int merging_bytes = threads / 32 * sizeof(PassSums<double>);
  static_assert(sizeof(shared) + largest_ring(Marcher::points).bytes() + merging_bytes <=
                most_shared_bytes);
  PassSums<double> total;
  total.merge(Marcher(pass, weights, route, shared, reinterpret_cast<T*>(ring)).run());
  total = launch::merge_block<threads>(total);
  if (threadIdx.x == 0) pass.parts[Index{blockIdx.y} * gridDim.x + blockIdx.x] = total;
}

}  // namespace gpu_pass

template <class Real>
Index pass_on_gpu(Stream& stream, const Pass& whole) {
  using namespace gpu_pass;
  constexpr Index most_planes = 65535;  // in one launch
  const Index per_plane = ceil_div(whole.count.lane, lines<Real>);
  with_spacing(whole.shift.spacing, [&](auto spacing) {
    constexpr int Spacing = decltype(spacing)::value;
    using Share = Shape<Real, Spacing>;
    const Route route(whole, Share::points);
    const int ring_bytes = route.ring.bytes();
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
      kernel<<<blocks, Share::threads, ring_bytes, cuda_stream(stream)>>>(
          pass, PassWeights<Real>(pass), route);
      check_cuda(cudaGetLastError(), "launching a pass");
    }
  });
  return whole.count.plane * per_plane;
}

}  // namespace batchelor
