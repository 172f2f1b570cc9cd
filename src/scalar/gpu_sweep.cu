// A thread block marches sixteen neighbouring lines, 64 points at a time, with eight threads on
// each line. A thread posts the sums over its own segment on a board in shared memory, and builds
// the sums over all that lies to either side from its neighbours' postings. It holds the next
// chunk's segment too, because the sums from the far side reach into that chunk.
#include "batchelor/device/cuda_check.hpp"
#include "drivers.hpp"
#include "gpu_segment.cuh"

namespace batchelor {
namespace gpu {

constexpr int chunk_points = ccd::slow_reach;
constexpr int chunk_segments = chunk_points / segment_points;
constexpr int block_lines = 16;  // rows of 128 bytes
constexpr int block_threads = block_lines * chunk_segments;
constexpr int resident_blocks = 3;  // as many as fit without spilling registers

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

template <class Terms, int Spacing, bool AlongX>
class March {
 public:
  using Postings = Board<sums_used<Terms>, AlongX>;

  __device__ March(const Sweep& sweep, const Terms& terms, Postings board, Index number)
      : sweep_(sweep),
        terms_(terms),
        board_(board),
        lane_(number % sweep.count.lane),
        plane_(sweep.first_plane + number / sweep.count.lane),
        length_(number < sweep.count.lane * sweep.count.plane ? int(sweep.count.along) : 0),
        line_(sweep, lane_, plane_) {}

  __device__ __forceinline__ void run(int segment) {
    Segment held = line_.segment(segment * segment_points, count(segment));
    open_ends(segment, held);
    const int whole_chunks = int(sweep_.count.along) / chunk_points;
    const int chunks = int(ceil_div(sweep_.count.along, chunk_points));
    int chunk = 0;
    if ((blockIdx.x + Index{1}) * block_lines <= sweep_.count.lane * sweep_.count.plane) {
      for (; chunk + 1 < whole_chunks; ++chunk, segment += chunk_segments)
        step<true>(segment, held);
    }
    for (; chunk < chunks; ++chunk, segment += chunk_segments) step<false>(segment, held);
    if (!isfinite(squares_) && *sweep_.update.failed_step == 0) {
      *sweep_.update.failed_step = sweep_.update.step;
    }
  }

 private:
  __device__ __forceinline__ int count(int segment) const {
    return min(max(length_ - segment * segment_points, 0), int{segment_points});
  }
  // The first segment that is not whole, and may be empty. It stands for all beyond the end.
  __device__ __forceinline__ bool is_tail(int segment) const {
    return segment == length_ / segment_points;
  }

  __device__ __forceinline__ LineSums<double> read_face(const double* face) const {
    LineSums<double> sums;
#pragma unroll
    for (int k = 0; k < sums_used<Terms>; ++k) {
      if (length_ > 0) sums[k] = face[Faces::place(plane_, k, lane_, sweep_.count.lane)];
    }
    return sums;
  }

  __device__ __forceinline__ void post_after(int segment, const Segment& held, int points) const {
    const bool tail = points < segment_points && is_tail(segment);
    board_.template post<Side::after>(
        segment, held.pass<Side::after>(tail ? board_.beyond_end() : LineSums<double>{}, points));
  }

  // Posts what lies before the line, and the first chunk, and keeps what lies beyond the end. For
  // a whole period that is its own start, which will have been overwritten by then.
  __device__ __forceinline__ void open_ends(int segment, const Segment& held) const {
    const bool wraps = sweep_.incoming.before == nullptr;
    LineSums<double> before;
    if (wraps) {
      const int points = length_ > 0 ? segment_points : 0;
      before = line_.segment(length_ - chunk_points + segment * segment_points, points)
                   .template pass<Side::before>({}, points);
    } else if (segment == chunk_segments - 1) {
      before = read_face(sweep_.incoming.before);
    }
    board_.template post<Side::before>(segment - chunk_segments, before);
    if (segment == 0) {
      board_.set_beyond_end(wraps ? LineSums<double>{} : read_face(sweep_.incoming.after));
    }
    Postings::meet();
    post_after(segment, held, count(segment));
    Postings::meet();
    if (wraps && segment == 0) board_.set_beyond_end(board_.template gather<Side::after>(-1));
    Postings::meet();
  }

  // `Inner` promises that this chunk and the next are whole, on every line of the block.
  template <bool Inner>
  __device__ __forceinline__ void step(int segment, Segment& held) {
    const Update& update = sweep_.update;
    const int start = segment * segment_points;
    const int points = Inner ? segment_points : count(segment);
    const int next_points = Inner ? segment_points : count(segment + chunk_segments);
    Values q{};
    if (update.keep != 0) line_.read(sweep_.arrays.q, start, points, q);
    const Segment next = line_.segment(start + chunk_points, next_points);
    board_.template post<Side::before>(segment, held.pass<Side::before>({}, segment_points));
    post_after(segment + chunk_segments, next, next_points);
    Postings::meet();

    Values total;
    LineSums<double> sums = board_.template gather<Side::before>(segment);
    held.walk<Side::before>(sums, segment_points, [&](int i, const LineSums<double>& seen) {
      total[i] = terms_.add(terms_.own(held.phi[i], held.u[i]), Side::before, seen, held.u[i]);
    });
    sums = points < segment_points ? board_.beyond_end()
                                   : board_.template gather<Side::after>(segment);
    held.walk<Side::after>(sums, points, [&](int i, const LineSums<double>& seen) {
      const double result = terms_.result(terms_.add(total[i], Side::after, seen, held.u[i]));
      q[i] = fma(update.keep, q[i], result);
    });
    if (update.store_q) line_.write(sweep_.arrays.q, start, points, q);
    if (update.move != 0) {
#pragma unroll
      for (int i = 0; i < segment_points; ++i) {
        const double phi = fma(update.move, q[i], held.phi[i]);
        squares_ = fma(phi, phi, squares_);
        q[i] = phi + sweep_.arrays.offset;
      }
      line_.write(sweep_.arrays.theta, start, points, q);
    }
    held = next;
    Postings::meet();
  }

  const Sweep& sweep_;
  const Terms& terms_;
  Postings board_;
  Index lane_;
  Index plane_;
  int length_;  // zero for the lines that only fill out the last block
  Line<Spacing, AlongX> line_;
  double squares_ = 0;
};

template <class Terms, int Spacing, bool AlongX>
__global__ void __launch_bounds__(block_threads, resident_blocks)
    sweep_lines(const __grid_constant__ Sweep sweep, const __grid_constant__ Terms terms) {
  using Marcher = March<Terms, Spacing, AlongX>;
  __shared__ typename Marcher::Postings::Storage storage;
  const int line = int(AlongX ? threadIdx.x / chunk_segments : threadIdx.x % block_lines);
  const int segment = int(AlongX ? threadIdx.x % chunk_segments : threadIdx.x / block_lines);
  Marcher(sweep, terms, {storage, line}, Index{blockIdx.x} * block_lines + line).run(segment);
}

}  // namespace gpu

template <class Terms>
void sweep_on_gpu(Stream& stream, const Sweep& sweep, const Terms& terms) {
  const auto blocks = unsigned(ceil_div(sweep.count.lane * sweep.count.plane, gpu::block_lines));
  gpu::with_line_kind<Terms>(sweep, [&](auto spacing, auto along_x) {
    gpu::sweep_lines<Terms, decltype(spacing)::value, decltype(along_x)::value>
        <<<blocks, gpu::block_threads, 0, cuda_stream(stream)>>>(sweep, terms);
  });
  check_cuda(cudaGetLastError(), "launching a sweep");
}

template void sweep_on_gpu(Stream&, const Sweep&, const AdvectionDiffusion&);
template void sweep_on_gpu(Stream&, const Sweep&, const Derivative&);

}  // namespace batchelor
