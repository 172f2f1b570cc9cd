// The GPU's driver of the sweeps. A thread block advances along a group of neighbouring lines, a
// chunk of 64 points at a time, with eight threads on each line. Each thread writes the pole sums
// of its own segment to shared memory, and combines those of its neighbours into the sums over all
// the points on either side. It also holds its segment of the next chunk, because the sums over the
// points ahead reach into that chunk.
#pragma once

#include "batchelor/device/cuda_check.hpp"
#include "batchelor/device/reduce.hpp"
#include "drivers.hpp"
#include "gpu_shared_sums.cuh"

namespace batchelor {
namespace gpu {

template <class T>
constexpr int block_threads = lines_in_block<T> * chunk_segments;
// Two thread blocks run on each multiprocessor. A third would make registers spill, which costs
// more than it gains, and prefetching lets two keep the memory busy. A derivative holds no
// velocity, so there is room for more.
template <class T, class Terms>
constexpr int resident_blocks = Terms::advects             ? 2
                                : std::is_same_v<T, float> ? 3
                                                           : 4;

template <class T, class Terms, int Spacing, bool AlongX>
class March {
 public:
  using Shared = SharedSums<T, sums_used<Terms>, AlongX>;
  using Values = gpu::Values<T>;
  using Segment = gpu::Segment<T>;
  static constexpr int block_lines = lines_in_block<T>;

  __device__ March(const Sweep& sweep, const Terms& terms, typename Shared::Storage& storage)
      : sweep_(sweep),
        terms_(terms),
        turn_(int(AlongX ? threadIdx.x / chunk_segments : threadIdx.x % block_lines)),
        thread_(int(AlongX ? threadIdx.x % chunk_segments : threadIdx.x / block_lines)),
        shared_(storage, turn_),
        lane_(number(turn_) % sweep.count.lane),
        plane_(sweep.first_plane + number(turn_) / sweep.count.lane),
        length_(exists(turn_) ? int(sweep.count.along) : 0),
        line_(sweep, lane_, plane_) {}

  __device__ __forceinline__ BudgetSums run() {
    prefetch(-chunk_points);
    Segment held = load<false>(0);
    open_ends(held);
    const int length = int(sweep_.count.along);
    int chunk = 0;
    if (exists(block_lines - 1)) {
      for (; chunk + 2 * chunk_points <= length; chunk += chunk_points) step<true>(chunk, held);
    }
    for (; chunk < length; chunk += chunk_points) step<false>(chunk, held);
    if (!isfinite(squares_) && *sweep_.update.failed_step == 0) {
      *sweep_.update.failed_step = sweep_.update.step;
    }
    return {terms_.weigh(budget_), reaction_sums_};
  }

 private:
  __device__ static Index number(int turn) { return Index{blockIdx.x} * block_lines + turn; }
  __device__ bool exists(int turn) const {
    return number(turn) < sweep_.count.lane * sweep_.count.plane;
  }

  // A chunk is identified by the index of its first point. `Whole` promises that the chunk has all
  // its points on every line, so that no bounds need be checked.
  __device__ __forceinline__ int start(int chunk) const { return chunk + thread_ * segment_points; }
  __device__ __forceinline__ int segment(int chunk) const {
    return chunk / segment_points + thread_;
  }
  template <bool Whole>
  __device__ __forceinline__ int count(int chunk) const {
    return Whole ? segment_points : min(max(length_ - start(chunk), 0), int{segment_points});
  }

  // Returns the points that this thread reads and writes, chosen so that a warp's accesses are
  // contiguous in memory.
  template <bool Whole>
  __device__ __forceinline__ Picks picks(int chunk) const {
    if constexpr (!Shared::transposes) return {start(chunk), 1, count<Whole>(chunk)};
    const int left = max(length_ - chunk - thread_ + chunk_segments - 1, 0) / chunk_segments;
    return {chunk + thread_, chunk_segments, Whole ? segment_points : left};
  }

  template <bool Whole>
  __device__ __forceinline__ Segment load(int chunk) const {
    const Values theta = line_.read(sweep_.arrays.theta, picks<Whole>(chunk));
    const Values u = line_.velocity(start(chunk), count<Whole>(chunk));
    return {line_.phi(shared_.transpose(theta, thread_)), u};
  }

  // Prefetches the data that the next call of `step` will load.
  __device__ __forceinline__ void prefetch(int chunk) const {
    const int next = start(chunk + chunk_points);
    if (next + segment_points <= length_ && sweep_.update.keep != 0) {
      line_.prefetch(sweep_.arrays.q, next, turn_);
    }
    if (next + chunk_points + segment_points <= length_) {
      line_.prefetch(sweep_.arrays.theta, next + chunk_points, turn_);
      line_.prefetch_velocity(next + chunk_points, turn_);
    }
    if constexpr (Terms::reacts) {
      if (next + segment_points > length_) return;
      for (int e = 0; e < terms_.kinetics.binary_count; ++e) {
        line_.prefetch(terms_.kinetics.binary_terms[e].a, next, turn_);
        line_.prefetch(terms_.kinetics.binary_terms[e].b, next, turn_);
      }
    }
  }

  __device__ __forceinline__ LineSums<T> read_face(const void* face) const {
    LineSums<T> sums;
#pragma unroll
    for (int k = 0; k < sums_used<Terms>; ++k) {
      if (length_ > 0)
        sums[k] = static_cast<const T*>(face)[Faces::place(plane_, k, lane_, sweep_.count.lane)];
    }
    return sums;
  }

  // Shares the sums that the points before this segment need. The first segment that is not whole,
  // which may be empty, also includes the sums over everything beyond the end of the line.
  template <bool Whole>
  __device__ __forceinline__ void post_after(int chunk, const Segment& held) const {
    const bool tail = !Whole && segment(chunk) == length_ / segment_points;
    const LineSums<T> beyond = tail ? shared_.beyond_end() : LineSums<T>{};
    shared_.template post<Side::after>(
        segment(chunk), held.template pass<Side::after>(beyond, count<Whole>(chunk)));
  }

  // Prepares the two ends of the line. It shares the sums over the points before the line and those
  // of the first chunk, and stores the sums over the points beyond the end. If the line is a whole
  // period, those points are its own start, which may be overwritten before the end is reached.
  __device__ __forceinline__ void open_ends(const Segment& held) const {
    const bool wraps = sweep_.incoming.before == nullptr;
    LineSums<T> before;
    if (wraps) {
      const int last_points = int(sweep_.count.along) - chunk_points;
      before = load<false>(last_points).template pass<Side::before>({}, segment_points);
    } else if (thread_ == chunk_segments - 1) {
      before = read_face(sweep_.incoming.before);
    }
    shared_.template post<Side::before>(segment(-chunk_points), before);
    if (thread_ == 0) {
      shared_.set_beyond_end(wraps ? LineSums<T>{} : read_face(sweep_.incoming.after));
    }
    Shared::meet();
    post_after<false>(0, held);
    Shared::meet();
    if (wraps && thread_ == 0) shared_.set_beyond_end(shared_.template gather<Side::after>(-1));
    Shared::meet();
  }

  // Computes and writes one chunk. Here `Whole` promises that the next chunk is whole too.
  template <bool Whole>
  __device__ __forceinline__ void step(int chunk, Segment& held) {
    prefetch(chunk);
    Picks kept = picks<Whole>(chunk);
    if (sweep_.update.keep == 0) kept.count = 0;
    const Values q = line_.read(sweep_.arrays.q, kept);
    const Segment next = load<Whole>(chunk + chunk_points);
    shared_.template post<Side::before>(segment(chunk),
                                        held.template pass<Side::before>({}, segment_points));
    post_after<Whole>(chunk + chunk_points, next);
    Shared::meet();

    const int points = count<Whole>(chunk);
    Values result{};
    LineBudgetSums<T> budget;
    if constexpr (!Shared::single) budget = budget_;
    LineSums<T> sums = shared_.template gather<Side::before>(segment(chunk));
    held.template walk<Side::before>(sums, points, [&](int i, const LineSums<T>& before) {
      result[i] = terms_.begin(before, held.phi[i], held.u[i], budget);
    });
    sums = points < segment_points ? shared_.beyond_end()
                                   : shared_.template gather<Side::after>(segment(chunk));
    held.template walk<Side::after>(sums, points, [&](int i, const LineSums<T>& after) {
      result[i] = terms_.finish(result[i], after, held.phi[i], held.u[i], budget);
    });
    if constexpr (Terms::reacts) react(picks<Whole>(chunk), held.phi, result);
    update(picks<Whole>(chunk), q, shared_.transpose(result, thread_), held.phi);
    if (terms_.needs_flux()) {
#pragma unroll
      for (int i = 0; i < segment_points; ++i) {
        if (i < points) budget.flux = fma(held.phi[i], held.u[i], budget.flux);
      }
    }
    if constexpr (Shared::single) {
      budget_.merge(budget);
    } else {
      budget_ = budget;
    }
    held = next;
    Shared::meet();
  }

  __device__ __forceinline__ void react(const Picks& picks, const Values& phi, Values& result) {
    const Kinetics& kinetics = terms_.kinetics;
    Values theta;
    Values source;
#pragma unroll
    for (int i = 0; i < segment_points; ++i) {
      theta[i] = i < picks.count ? phi[i] + T(sweep_.arrays.offset) + T(kinetics.base) : 0;
      source[i] = kinetics.alone(theta[i]);
    }
    const auto read = [&](const Kinetics::Reactant& reactant) {
      if (reactant.theta == sweep_.arrays.theta) return theta;
      Values values = line_.read(reactant, picks);
#pragma unroll
      for (int i = 0; i < segment_points; ++i) {
        if (i < picks.count) values[i] += T(reactant.base);
      }
      return values;
    };
#pragma unroll 1
    for (int e = 0; e < kinetics.binary_count; ++e) {
      const Kinetics::BinaryTerm& term = kinetics.binary_terms[e];
      const Values a = read(term.a);
      const Values b = read(term.b);
#pragma unroll
      for (int i = 0; i < segment_points; ++i) {
        source[i] = fma(T(term.rate), a[i] * b[i], source[i]);
      }
    }
    T sum = 0;
    T weighed = 0;
#pragma unroll
    for (int i = 0; i < segment_points; ++i) {
      result[i] += source[i];
      sum += source[i];
      weighed = fma(phi[i], source[i], weighed);
    }
    reaction_sums_.merge({{sum, weighed}});
  }

  __device__ __forceinline__ void update(const Picks& picks, Values q, const Values& result,
                                         const Values& held_phi) {
    const Update& how = sweep_.update;
#pragma unroll
    for (int i = 0; i < segment_points; ++i) q[i] = fma(T(how.keep), q[i], result[i]);
    if (how.store_q) line_.write(sweep_.arrays.q, picks, q);
    if (Terms::reacts || !Terms::advects || how.move == 0) return;
    Values theta = shared_.transpose(held_phi, thread_);
#pragma unroll
    for (int i = 0; i < segment_points; ++i) {
      const T phi = fma(T(how.move), q[i], theta[i]);
      squares_ = fma(phi, phi, squares_);
      theta[i] = phi + T(sweep_.arrays.offset);
    }
    line_.write(sweep_.arrays.theta, picks, theta);
  }

  const Sweep& sweep_;
  const Terms& terms_;
  int turn_;    // which of the block's lines
  int thread_;  // which of the line's threads
  Shared shared_;
  Index lane_;
  Index plane_;
  int length_;  // zero for the lines that only pad the last thread block
  Line<T, Spacing, AlongX> line_;
  LineBudgetSums<double> budget_;
  Sums<2> reaction_sums_;
  T squares_ = 0;
};

// Without `WithBudgets` the compiler drops the arithmetic of the budgets. The fields come out the
// same, bit for bit.
template <class T, class Terms, int Spacing, bool AlongX, bool WithBudgets>
__global__ void __launch_bounds__(block_threads<T>, resident_blocks<T, Terms>)
    sweep_lines(const __grid_constant__ Sweep sweep, const __grid_constant__ Terms terms) {
  using Marcher = March<T, Terms, Spacing, AlongX>;
  __shared__ typename Marcher::Shared::Storage storage;
  [[maybe_unused]] BudgetSums total = Marcher(sweep, terms, storage).run();
  if constexpr (WithBudgets) {
    total.transport = launch::merge_block<block_threads<T>>(total.transport);
    if constexpr (Terms::reacts)
      total.reaction = launch::merge_block<block_threads<T>>(total.reaction);
    if (threadIdx.x == 0 && sweep.budget_parts != nullptr) sweep.budget_parts[blockIdx.x] = total;
  }
}

}  // namespace gpu

template <class T, class Terms>
Index sweep_on_gpu(Stream& stream, const Sweep& sweep, const Terms& terms) {
  const Index blocks = ceil_div(sweep.count.lane * sweep.count.plane, gpu::lines_in_block<T>);
  // In single precision or with reactions, a kernel without the budgets would be hardly any faster,
  // so none is compiled.
  constexpr bool always_with_budgets = std::is_same_v<T, float> || Terms::reacts;
  gpu::with_line_kind<Terms>(sweep, [&](auto spacing, auto along_x) {
    constexpr int Spacing = decltype(spacing)::value;
    constexpr bool AlongX = decltype(along_x)::value;
    const auto kernel = sweep.budget_parts != nullptr
                            ? gpu::sweep_lines<T, Terms, Spacing, AlongX, true>
                            : gpu::sweep_lines<T, Terms, Spacing, AlongX, always_with_budgets>;
    kernel<<<unsigned(blocks), gpu::block_threads<T>, 0, cuda_stream(stream)>>>(sweep, terms);
  });
  check_cuda(cudaGetLastError(), "launching a sweep");
  return blocks;
}

}  // namespace batchelor
