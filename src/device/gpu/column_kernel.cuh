// The GPU's kernel for a ColumnBatch. It follows stockham.cuh, and the code before both defines
// `direction` and `resident_blocks`. A thread block takes `lanes` neighbouring columns of one line,
// so that a warp reads and writes runs of memory.

namespace batchelor {

extern "C" __global__ void __launch_bounds__(lanes* team, resident_blocks)
    kernel(const ColumnBatch a) {
  const int lane = blockIdx.x * lanes + threadIdx.x;
  const bool is_live = lane < a.lanes;
  const Member me{int(threadIdx.y), shared_values + threadIdx.x, a.roots, 1};
  const Index offset = (a.first_line + blockIdx.y) * a.modes_pitch + lane;
  Complex* const points = a.points + blockIdx.y * a.points_pitch + lane;
  Values v{};
  if constexpr (direction == Direction::forward) {
    me.points([&](int slot, int n) {
      if (is_live) v[slot] = points[n * a.point_stride];
    });
    me.forward(v);
    Complex* places[values_held];
    me.modes([&](int slot, int n) { places[slot] = a.modes[n]; });
    me.modes([&](int slot, int) {
      if (is_live && places[slot] != nullptr) places[slot][offset] = v[slot];
    });
  } else {
    me.modes([&](int slot, int n) {
      const Complex* const place = a.modes[n];
      if (is_live && place != nullptr) v[slot] = place[offset];
    });
    me.inverse(v);
    me.points([&](int slot, int n) {
      if (is_live) points[n * a.point_stride] = v[slot];
    });
  }
}

}  // namespace batchelor
