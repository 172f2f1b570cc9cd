// The GPU's driver of the columns, which NVRTC compiles for each system of scalars. The code before
// it defines `Rates`, `Velocity` and `rows_at_once`.

namespace batchelor {

constexpr int warps_in_block = planes_in_item;

__device__ inline double sum_over_block(double sum) {
  __shared__ double of_warps[warps_in_block];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  __syncthreads();
  if (threadIdx.x == 0) of_warps[threadIdx.y] = sum;
  __syncthreads();
  sum = 0;
  for (const double of_warp : of_warps) sum += of_warp;
  return sum;
}

// A warp takes one plane of an item, and each of its threads one column.
extern "C" __global__ void __launch_bounds__(32 * warps_in_block, Rates::capacity == 1 ? 2 : 1)
    kernel(const __grid_constant__ PathArguments a) {
  ColumnSums<Rates::capacity> sums{};
  for (long long number = blockIdx.x; number < PathItem::count(a); number += gridDim.x) {
    const PathItem item(a, number);
    const int x = item.first[0] + int(threadIdx.x);
    const int z = item.first[2] + int(threadIdx.y);
    if (x >= item.end[0] || z >= item.end[2]) continue;
    // Most items need one node, and their paths stay in the box. Each gains from a loop of its own.
    const auto advance = [&](int nodes, bool is_near_face) {
      PathItem known = item;
      known.nodes = nodes;
      known.is_near_face = is_near_face;
      return advance_mild_points<rows_at_once, Velocity>(a, Rates{}, known, x, z, sums);
    };
    const unsigned stiff = item.nodes > 1      ? advance(item.nodes, true)
                           : item.is_near_face ? advance(1, true)
                                               : advance(1, false);
    if (stiff != 0) sums = advance_stiff_points<Velocity>(a, Rates{}, item, x, z, sums, stiff);
  }
  BATCHELOR_UNROLL
  for (int n = 0; n < 4 * Rates::capacity; ++n) {
    const double sum = sum_over_block(sums.of[n / 4][n % 4]);
    if (threadIdx.x + threadIdx.y == 0) a.sums[4 * Rates::capacity * blockIdx.x + n] = sum;
  }
}

}  // namespace batchelor
