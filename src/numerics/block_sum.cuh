// A sum over a thread block, for the kernels that NVRTC compiles. Every thread must call it.

namespace batchelor {

constexpr int warps_in_block = 8;

__device__ inline double sum_over_block(double sum) {
  __shared__ double of_warps[warps_in_block];
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  __syncthreads();
  if (thread % 32 == 0) of_warps[thread / 32] = sum;
  __syncthreads();
  sum = 0;
  for (const double of_warp : of_warps) sum += of_warp;
  return sum;
}

}  // namespace batchelor
