// The values that formulas give to a cell of a grid, on the GPU. formula_block.hpp has the rule.
//
// formula_code.cpp writes a struct `Formulas`. Its member at(place, times) returns a function,
// which takes the values of the scalars and gives the `Values`. Its members markers_at(place,
// times) and edge_axes are those of FormulaEdges.

namespace batchelor {

template <int Count>
struct Numbers {
  static constexpr int count = Count;
  double of[Count];
};

template <class Formulas>
__forceinline__ bool is_crossed(const double* centre, const double* times, const double* spacing) {
  using Markers = typename Formulas::Markers;
  Markers low;
  Markers high;
  BATCHELOR_UNROLL
  for (int corner = 0; corner < 8; ++corner) {
    if ((corner & ~Formulas::edge_axes) != 0) continue;
    double place[3];
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) place[d] = corner_of_cell(corner, d, centre[d], spacing[d]);
    const Markers markers = Formulas::markers_at(place, times);
    BATCHELOR_UNROLL
    for (int n = 0; n < Markers::count; ++n) {
      low.of[n] = corner == 0 ? markers.of[n] : fmin(low.of[n], markers.of[n]);
      high.of[n] = corner == 0 ? markers.of[n] : fmax(high.of[n], markers.of[n]);
    }
  }
  bool crosses = false;
  BATCHELOR_UNROLL
  for (int n = 0; n < Markers::count; ++n) crosses |= high.of[n] - low.of[n] >= 1;
  return crosses;
}

template <class Formulas>
__forceinline__ bool is_any_image_crossed(const double* centre, const double* times,
                                          const double* spacing, const double* length) {
  unsigned outside = 0;
  BATCHELOR_UNROLL
  for (int d = 0; d < 3; ++d)
    outside |= shift_to_image(centre[d], spacing[d], length[d]) != 0 ? 1U << d : 0;
  outside &= Formulas::edge_axes;
#pragma unroll 1
  for (unsigned axes = outside;; axes = (axes - 1) & outside) {  // each subset of them
    double image[3];
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d)
      image[d] =
          centre[d] + ((axes >> d & 1) != 0 ? shift_to_image(centre[d], spacing[d], length[d]) : 0);
    if (is_crossed<Formulas>(image, times, spacing)) return true;
    if (axes == 0) return false;
  }
}

template <class Formulas>
__forceinline__ auto mean_over_cell(const double* centre, const double* times,
                                    const double* spacing, const double* length,
                                    const double* scalars) {
  typename Formulas::Values mean{};
#pragma unroll 1
  for (int sample = 0; sample < cell_samples; ++sample) {
    double place[3];
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      place[d] = (Formulas::edge_axes >> d & 1) != 0
                     ? sample_of_cell(sample, d, centre[d], spacing[d], length[d])
                     : centre[d];
    }
    const auto values = Formulas::at(place, times)(scalars);
    BATCHELOR_UNROLL
    for (int n = 0; n < mean.count; ++n) mean.of[n] += values.of[n] * (1.0 / cell_samples);
  }
  return mean;
}

// Returns the formulas' values in the cell about a place, as a function of the scalars' values.
// Only `spacing` and `length` must outlive it.
template <class Formulas, int Times>
__forceinline__ auto on_grid(const double* place, const double (&times)[Times],
                             const double* spacing, const double* length) {
  const auto at_centre = Formulas::at(place, times);
  if constexpr (Formulas::edge_axes == 0) {
    return at_centre;
  } else {
    const bool crossed = is_any_image_crossed<Formulas>(place, times, spacing, length);
    const double centre[] = {place[0], place[1], place[2]};
    return [=](const double* scalars) {
      return crossed ? mean_over_cell<Formulas>(centre, times, spacing, length, scalars)
                     : at_centre(scalars);
    };
  }
}

}  // namespace batchelor
