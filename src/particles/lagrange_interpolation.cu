#include "lagrange_interpolation.hpp"

#include <algorithm>

#include "batchelor/numerics/lagrange.hpp"
#include "locate.hpp"

namespace batchelor {
namespace {

constexpr int stencil_points = 6;
constexpr int stencil_behind = 2;  // points of the stencil before the cell's first point
constexpr int gradient_points = 8;

// The place on a scalar's grid is derived from the flow's cell, which decided the particle's rank,
// so that rounding cannot put it in another rank's block.
BATCHELOR_PORTABLE Place refined(Place place, Index refine) {
  for (int d = 0; d < 3; ++d) {
    const Index phase = std::min(Index(place.fraction[d] * double(refine)), refine - 1);
    place.cell[d] = place.cell[d] * refine + phase;
    place.fraction[d] = place.fraction[d] * double(refine) - double(phase);
  }
  return place;
}

struct RecordValue {
  ParticleRecord* records;
  const ParticleRecord* tracers;
  View<const double> field;
  Box slab;
  Window box;
  Index refine;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    const auto [point, fraction, found] = refined(box.find(tracers[n].value), refine);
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

// The derivatives of lagrange_weights with the fraction, by the rule for a product.
template <int Points>
BATCHELOR_PORTABLE std::array<double, Points> lagrange_slopes(double fraction) {
  constexpr int behind = Points / 2 - 1;
  std::array<double, Points> slopes{};
  for (int j = 0; j < Points; ++j) {
    double weight = 1;
    for (int k = 0; k < Points; ++k) {
      if (k == j) continue;
      slopes[j] = (slopes[j] * (fraction + behind - k) + weight) / (j - k);
      weight *= (fraction + behind - k) / (j - k);
    }
  }
  return slopes;
}

struct RecordGradient {
  ParticleRecord* records;
  const ParticleRecord* positions;
  View<const double> field;
  Box slab;
  Window box;
  Index refine;
  Real3 per_spacing;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    auto [point, fraction, found] = refined(box.find(positions[n].value), refine);
    if (!slab.contains(point)) return;
    std::array<std::array<double, gradient_points>, 3> weights{};
    std::array<std::array<double, gradient_points>, 3> slopes{};
    for (int d = 0; d < 3; ++d) {
      weights[d] = lagrange_weights<gradient_points>(fraction[d]);
      slopes[d] = lagrange_slopes<gradient_points>(fraction[d]);
      point[d] -= gradient_points / 2 - 1;
    }
    Real3 gradient{};
    for (int row = 0; row < gradient_points * gradient_points; ++row) {
      const int j = row % gradient_points;
      const int k = row / gradient_points;
      const double* f = &field[{point[0], point[1] + j, point[2] + k}];
      double value = 0;
      double slope = 0;
      for (int i = 0; i < gradient_points; ++i) {
        value += weights[0][i] * f[i];
        slope += slopes[0][i] * f[i];
      }
      gradient[0] += per_spacing[0] * weights[1][j] * weights[2][k] * slope;
      gradient[1] += per_spacing[1] * slopes[1][j] * weights[2][k] * value;
      gradient[2] += per_spacing[2] * weights[1][j] * slopes[2][k] * value;
    }
    records[n] = {gradient, positions[n].identity};
  }
};

}  // namespace

LagrangeInterpolation::LagrangeInterpolation(Runtime& runtime, const Decomposition& decomposition,
                                             const Grid& flow_grid, Index refine, Interpolated what)
    : runtime_(runtime),
      decomposition_(decomposition),
      flow_grid_(flow_grid),
      refine_(refine),
      what_(what) {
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

Box LagrangeInterpolation::with_stencil(Box box) const {
  if (box.empty()) return {};
  const int points = what_ == Interpolated::value ? stencil_points : gradient_points;
  for (int d = 0; d < 3; ++d)
    box = box.with(d, box.first.at(d) - (points / 2 - 1), box.count.at(d) + points - 1);
  return box;
}

void LagrangeInterpolation::interpolate(const FetchField& fetch, const ParticleList& particles,
                                        const ParticleList& results, Stream& stream) {
  const ParticleRecord* positions = particles.records();
  if (particles.width() > 1) {
    for_each_number(stream, particles.size(), CopyRecord{results.spare(), {particles, 0}});
    positions = results.spare();
  }
  const Window box(flow_grid_, flow_grid_.box());
  for (Index number = 0; number < slabs_; ++number) {
    std::vector<Box> wanted(runtime_.ranks());
    for (int rank = 0; rank < runtime_.ranks(); ++rank)
      wanted[rank] = with_stencil(slab(rank, number));
    const View<double> field(room_.data(), wanted[runtime_.rank()]);
    fetch(wanted, field, stream);
    const Box own = slab(runtime_.rank(), number);
    if (what_ == Interpolated::value) {
      for_each_number(stream, particles.size(),
                      RecordValue{results.records(), positions, field, own, box, refine_});
    } else {
      for_each_number(stream, particles.size(),
                      RecordGradient{results.records(), positions, field, own, box, refine_,
                                     flow_grid_.refined(refine_).per_spacing()});
    }
    stream.synchronise();
  }
}

}  // namespace batchelor
