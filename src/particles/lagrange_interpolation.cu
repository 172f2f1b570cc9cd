#include "lagrange_interpolation.hpp"

#include <algorithm>

#include "batchelor/numerics/lagrange.hpp"
#include "locate.hpp"

namespace batchelor {
namespace {

constexpr int stencil_points = 6;
constexpr int stencil_behind = 2;  // points of the stencil before the cell's first point

Box with_stencil(Box box) {
  if (box.empty()) return {};
  for (int d = 0; d < 3; ++d) {
    box = box.with(d, box.first.at(d) - stencil_behind, box.count.at(d) + stencil_points - 1);
  }
  return box;
}

struct RecordValue {
  ParticleRecord* records;
  const ParticleRecord* tracers;
  View<const double> field;
  Box slab;
  Window box;
  Index refine;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    // The fine point is derived from the flow's cell, which decided the tracer's rank, so that
    // rounding cannot put it in another rank's block.
    auto [point, fraction, found] = box.find(tracers[n].value);
    for (int d = 0; d < 3; ++d) {
      const Index phase = std::min(Index(fraction[d] * double(refine)), refine - 1);
      point[d] = point[d] * refine + phase;
      fraction[d] = fraction[d] * double(refine) - double(phase);
    }
    if (!slab.contains(point)) return;
    const auto along_x = lagrange_weights<stencil_points>(fraction[0]);
    const auto along_y = lagrange_weights<stencil_points>(fraction[1]);
    const auto along_z = lagrange_weights<stencil_points>(fraction[2]);
    double value = 0;
    for (int row = 0; row < stencil_points * stencil_points; ++row) {
      const int j = row % stencil_points;
      const int k = row / stencil_points;
      const double* f = &field[{point[0] - stencil_behind, point[1] - stencil_behind + j,
                                point[2] - stencil_behind + k}];
      double sum = 0;
      for (int i = 0; i < stencil_points; ++i) sum += along_x[i] * f[i];
      value += along_y[j] * along_z[k] * sum;
    }
    records[n] = {{value, 0, 0}, tracers[n].identity};
  }
};

}  // namespace

LagrangeInterpolation::LagrangeInterpolation(Runtime& runtime, const Decomposition& decomposition,
                                             const Grid& flow_grid, Index refine)
    : runtime_(runtime), decomposition_(decomposition), flow_grid_(flow_grid), refine_(refine) {
  constexpr Index usual_points = Index{1} << 24;
  constexpr Index fewest_planes = 8;
  const Box largest = decomposition.block(0, refine);
  slabs_ = std::min(std::max<Index>(2, ceil_div(largest.volume(), usual_points)),
                    ceil_div(largest.count[2], fewest_planes));
  room_ = {runtime.device(), with_stencil(slab(runtime.rank(), 0)).volume()};
}

Box LagrangeInterpolation::slab(int rank, Index number) const {
  return decomposition_.block(rank, refine_).part(2, number, slabs_);
}

void LagrangeInterpolation::interpolate(const FetchField& fetch, const ParticleList& tracers,
                                        ParticleRecord* records, Stream& stream) {
  for (Index number = 0; number < slabs_; ++number) {
    std::vector<Box> wanted(runtime_.ranks());
    for (int rank = 0; rank < runtime_.ranks(); ++rank)
      wanted[rank] = with_stencil(slab(rank, number));
    const View<double> field(room_.data(), wanted[runtime_.rank()]);
    fetch(wanted, field, stream);
    for_each_number(stream, tracers.size(),
                    RecordValue{records,
                                tracers.records(),
                                field,
                                slab(runtime_.rank(), number),
                                {flow_grid_, flow_grid_.box()},
                                refine_});
    stream.synchronise();
  }
}

}  // namespace batchelor
