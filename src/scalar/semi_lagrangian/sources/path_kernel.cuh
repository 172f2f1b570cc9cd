// The GPU's driver of the columns, which NVRTC compiles for each system of scalars. The code before
// it, which gpu_paths.cpp writes, defines `Formulas`, `sum_terms` and the system's constants.

namespace batchelor {

static_assert(planes_in_item == warps_in_block);

struct Rates {
  static constexpr int capacity = system_size;
  static constexpr int count() { return capacity; }
  static constexpr bool has_reactions() { return system_has_reactions; }
  static constexpr bool has_windows() { return system_has_windows; }
  static constexpr bool has_edges() { return Formulas::edge_axes != 0; }
  static constexpr bool is_single(int n) { return (single_scalars >> n & 1) != 0; }
  static constexpr bool is_changed(int n) { return (changed_scalars >> n & 1) != 0; }

  static __forceinline__ auto at(const double* place, double time, const PathArguments& a) {
    const auto terms_of = on_grid<Formulas>(place, {time}, a.spacing, a.length);
    return [=, &a](const double* theta) {
      double seen[capacity];
      BATCHELOR_UNROLL
      for (int n = 0; n < capacity; ++n) {
        const bool is_guarded = (guarded_scalars >> n & 1) != 0;
        seen[n] = is_guarded ? a.fields[n].noise.hidden_from(theta[n]) : theta[n];
      }
      return sum_terms(a, terms_of(seen));
    };
  }
};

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
