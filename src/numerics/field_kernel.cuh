// Fills a field with a formula. The code before it defines `Formulas`.

namespace batchelor {

extern "C" __global__ void __launch_bounds__(256) kernel(const __grid_constant__ FieldArguments a) {
  const FormulaBlock& block = a.block;
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= block.count[0] || y >= block.count[1]) return;
  for (int z = blockIdx.z; z < block.count[2]; z += gridDim.z) {
    const int point[] = {int(block.first[0]) + x, int(block.first[1]) + y, int(block.first[2]) + z};
    const double place[] = {block.spacing[0] * point[0], block.spacing[1] * point[1],
                            block.spacing[2] * point[2]};
    const double value =
        on_grid<Formulas>(place, a.times, block.spacing, block.length)(nullptr).of[0];
    block.check(value, point[0], point[1], point[2]);
    const long long offset = x * a.stride[0] + y * a.stride[1] + z * a.stride[2];
    if (a.is_single) {
      static_cast<float*>(a.data)[offset] = float(value - a.base);
    } else {
      static_cast<double*>(a.data)[offset] = value;
    }
  }
}

}  // namespace batchelor
