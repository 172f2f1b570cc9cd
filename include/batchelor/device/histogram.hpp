// Histograms and binned sums. They are kept in integers, so the results do not depend on the order
// in which the points are visited.
#pragma once

#include <cstdint>
#include <vector>

#include "batchelor/core/error.hpp"
#include "batchelor/device/for_each.hpp"

namespace batchelor {

// The counters of a GPU's thread block, or of a CPU's thread. They are 32 bits wide, which shared
// memory can add to in one instruction.
class Histogram {
 public:
  static constexpr int most_slots = 12288;  // as many as fill 48 KiB of shared memory
  static constexpr int slots_per_sum = 3;

  BATCHELOR_PORTABLE explicit Histogram(std::uint32_t* slots) : slots_(slots) {}

  BATCHELOR_PORTABLE void count(int slot) const { carries(slot, 1); }

  // Adds a number in [0, 1] to a fixed-point sum, with a resolution of 2^-62. The sum occupies
  // three slots from `slot` on, with the least significant first.
  BATCHELOR_PORTABLE void add(int slot, double fraction) const {
    const auto fixed = std::uint64_t(fraction * 0x1p62);
    const auto high = std::uint32_t(fixed >> 32) + (carries(slot, std::uint32_t(fixed)) ? 1 : 0);
    if (carries(slot + 1, high)) count(slot + 2);
  }

  // Converts the totals of those three slots back into the sum that `add` built.
  static double sum(const std::vector<double>& totals, int slot) {
    return totals[slot] * 0x1p-62 + totals[slot + 1] * 0x1p-30 + totals[slot + 2] * 4;
  }

 private:
  // Adds `amount` to a slot, and returns whether the slot overflowed.
  BATCHELOR_PORTABLE bool carries(int slot, std::uint32_t amount) const {
#ifdef __CUDA_ARCH__
    return atomicAdd(slots_ + slot, amount) + amount < amount;
#else
    return (slots_[slot] += amount) < amount;
#endif
  }

  std::uint32_t* slots_;
};

#ifdef __CUDACC__
namespace launch {

template <class Kernel>
__global__ void __launch_bounds__(block_threads, blocks_at_once<Kernel>)
    count_in_bins(const Box box, const __grid_constant__ Kernel kernel, int slots,
                  unsigned long long* totals) {
  extern __shared__ std::uint32_t counters[];
  for (int slot = threadIdx.x; slot < slots; slot += block_threads) counters[slot] = 0;
  __syncthreads();
  const auto unravel = [&](Index n) {
    const Index row = n / box.count[0];
    return Index3{n % box.count[0], row % box.count[1], row / box.count[1]};
  };
  const Index3 step = unravel(Index{gridDim.x} * block_threads);
  for (Index3 i = unravel(Index{blockIdx.x} * block_threads + threadIdx.x); i[2] < box.count[2];) {
    kernel(Index3{box.first[0] + i[0], box.first[1] + i[1], box.first[2] + i[2]},
           Histogram(counters));
    for (int d = 0; d < 3; ++d) i[d] += step[d];
    if (i[0] >= box.count[0]) i[0] -= box.count[0], ++i[1];
    if (i[1] >= box.count[1]) i[1] -= box.count[1], ++i[2];
  }
  __syncthreads();
  for (int slot = threadIdx.x; slot < slots; slot += block_threads) {
    if (counters[slot] != 0) atomicAdd(totals + slot, counters[slot]);
  }
}

// The number of a kernel's thread blocks that the GPU runs at once.
template <class Function>
Index resident_blocks(Function* function, std::size_t shared_bytes) {
  int device = 0;
  int multiprocessors = 0;
  int on_each = 0;
  check_cuda(cudaGetDevice(&device), "cudaGetDevice");
  check_cuda(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device),
             "counting the multiprocessors");
  check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&on_each, function, block_threads,
                                                           shared_bytes),
             "finding a kernel's occupancy");
  return Index{multiprocessors} * on_each;
}

}  // namespace launch
#endif

// Calls kernel(i, histogram) for every point i of a box, and waits for the total of each slot.
template <class Kernel>
std::vector<double> count_in_bins([[maybe_unused]] Stream& stream, const Box& box, int slots,
                                  const Kernel& kernel) {
  if (slots > Histogram::most_slots) throw Error("a histogram has too many slots");
  std::vector<unsigned long long> totals(slots);
#ifdef __CUDACC__
  if (stream.on_gpu() && !box.empty()) {
    static_assert(Histogram::most_slots * sizeof(totals[0]) <= Stream::scratch_bytes);
    const Index bytes = slots * Index{sizeof(totals[0])};
    const std::size_t shared_bytes = slots * sizeof(std::uint32_t);
    // Each thread block must add its counters to the totals, so there are only two rounds of them.
    const Index blocks =
        std::min(2 * launch::resident_blocks(launch::count_in_bins<Kernel>, shared_bytes),
                 ceil_div(box.volume(), launch::block_threads));
    stream.zero(stream.scratch(), bytes);
    launch::count_in_bins<<<unsigned(blocks), launch::block_threads, shared_bytes,
                            cuda_stream(stream)>>>(
        box, kernel, slots, static_cast<unsigned long long*>(stream.scratch()));
    check_cuda(cudaGetLastError(), "launching a histogram");
    stream.copy(totals.data(), stream.scratch(), bytes);
    stream.synchronise();
    return {totals.begin(), totals.end()};
  }
#endif
#pragma omp parallel for firstprivate(kernel, box) num_threads(launch::threads_for(box))
  for (Index z = 0; z < box.count[2]; ++z) {
    std::vector<std::uint32_t> counters(slots);
    for (Index y = box.first[1]; y < box.end(1); ++y) {
      for (Index x = box.first[0]; x < box.end(0); ++x) {
        kernel(Index3{x, y, box.first[2] + z}, Histogram(counters.data()));
      }
    }
#pragma omp critical
    for (int slot = 0; slot < slots; ++slot) totals[slot] += counters[slot];
  }
  return {totals.begin(), totals.end()};
}

}  // namespace batchelor
