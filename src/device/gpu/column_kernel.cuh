// The GPU's kernel for a ColumnBatch. It follows stockham.cuh, and the code before both defines
// `direction`, `resident_blocks`, and `reads_doubles` for an inverse that must round its modes. A
// thread block takes `lanes` bundles of neighbouring columns of one line, so that a warp reads and
// writes runs of memory.

namespace batchelor {

// The numbers of a thread's columns, which it reads or writes at once.
struct alignas(sizeof(Value)) Neighbours {
  Pair of[depth];
};

__device__ inline Value load(const void* array, Index place) {
  const auto neighbours =
      *reinterpret_cast<const Neighbours*>(static_cast<const Pair*>(array) + place);
  return gather([&](int j) { return neighbours.of[j]; });
}

__device__ inline void store(void* array, Index place, const Value& value) {
  Neighbours neighbours;
#pragma unroll
  for (int j = 0; j < depth; ++j) neighbours.of[j] = of_line(value, j);
  *reinterpret_cast<Neighbours*>(static_cast<Pair*>(array) + place) = neighbours;
}

// Only the first `count` of them exist, and none if the array is null. The rounding stands outside
// that condition, or each load would wait in a branch of its own before the next began.
__device__ inline Value load_doubles(const void* array, Index place, Index count) {
  return gather([&](int j) {
    Complex mode;
    if (array != nullptr && j < count)
      mode = read_only(static_cast<const Complex*>(array) + place + j);
    return complex_cast<Real>(mode);
  });
}

extern "C" __global__ void __launch_bounds__(lanes* team, resident_blocks)
    kernel(const ColumnBatch a) {
  const int lane = (blockIdx.x * lanes + threadIdx.x) * depth;
  const bool is_live = lane < a.lanes;
  const Member me{int(threadIdx.y), shared_values + threadIdx.x, a.roots, 1};
  const Index offset = (a.first_line + blockIdx.y) * a.modes_pitch + lane;
  Pair* const points = static_cast<Pair*>(a.points) + blockIdx.y * a.points_pitch + lane;
  Values v{};
  if constexpr (direction == Direction::forward) {
    me.points([&](int slot, int n) {
      if (is_live) v[slot] = load(points, n * a.point_stride);
    });
    me.forward(v);
    void* places[values_held];
    me.modes([&](int slot, int n) { places[slot] = a.modes[n]; });
    me.modes([&](int slot, int) {
      if (is_live && places[slot] != nullptr) store(places[slot], offset, v[slot]);
    });
  } else {
    me.modes([&](int slot, int n) {
      const void* const place = a.modes[n];
      if constexpr (reads_doubles) {
        v[slot] = load_doubles(place, offset, a.lanes - lane);
      } else if (is_live && place != nullptr) {
        v[slot] = load(place, offset);
      }
    });
    me.inverse(v);
    me.points([&](int slot, int n) {
      if (is_live) store(points, n * a.point_stride, v[slot]);
    });
  }
}

}  // namespace batchelor
