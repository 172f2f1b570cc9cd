// The kernel of a CompiledSource. The lines before these define T, which is the type of theta's
// array; `is_impulse`, which is false in a stage; and the struct Rate.

namespace batchelor {

constexpr int rows_of_thread = 4;

// A thread keeps its x, and takes a few rows at once so that several loads are in flight.
extern "C" __global__ void __launch_bounds__(32 * warps_in_block)
    kernel(const __grid_constant__ SourceArguments a) {
  const int* const count = a.block.count;
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const Rate rate(a, x);
  T* const thetas = static_cast<T*>(a.theta);
  T* const q = static_cast<T*>(a.q);
  const double base = sizeof(T) == 4 ? a.bases[0] : 0;
  double sums[3] = {};
  for (int z = blockIdx.z; z < count[2] && x < count[0]; z += gridDim.z) {
    for (int y = (blockIdx.y * blockDim.y + threadIdx.y) * rows_of_thread; y < count[1];
         y += gridDim.y * blockDim.y * rows_of_thread) {
      const long long first = (static_cast<long long>(z) * count[1] + y) * count[0] + x;
      T held[rows_of_thread];
      T kept[rows_of_thread];
#pragma unroll
      for (int row = 0; row < rows_of_thread; ++row) {
        if (y + row >= count[1]) continue;
        held[row] = thetas[first + static_cast<long long>(row) * count[0]];
        kept[row] =
            !is_impulse && a.keep != 0 ? q[first + static_cast<long long>(row) * count[0]] : 0;
      }
#pragma unroll
      for (int row = 0; row < rows_of_thread; ++row) {
        if (y + row >= count[1]) continue;
        const long long place = first + static_cast<long long>(row) * count[0];
        const double theta = sizeof(T) == 4 ? base + held[row] : held[row];
        const double change = a.dt * rate.at(a, y + row, z, place, a.noise.hidden_from(theta));
        const double phi = theta - a.offset;
        if (!is_impulse) {
          q[place] = T(a.keep * kept[row] + change);
          sums[0] += change;
          sums[1] = fma(phi, change, sums[1]);
        } else {
          thetas[place] = T(sizeof(T) == 4 ? theta + change - base : theta + change);
          sums[0] += phi;
          sums[1] += change;
          sums[2] = fma(change, fma(2.0, phi, change), sums[2]);
        }
      }
    }
  }
  const int block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  for (int n = 0; n < 3; ++n) {
    const double sum = sum_over_block(sums[n]);
    if (threadIdx.x + threadIdx.y == 0) a.parts[3 * block + n] = sum;
  }
}

}  // namespace batchelor
