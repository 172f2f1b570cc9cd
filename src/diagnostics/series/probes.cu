#include "batchelor/diagnostics/probes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <utility>

#include "batchelor/numerics/lagrange.hpp"
#include "tools/averages.hpp"

namespace batchelor {
namespace {

constexpr int probe_points = 8;

// Sums one plane of one probe's stencil, over the points that a piece has. So no piece needs a
// halo. The index is the plane, and then the probe.
struct SumStencilPlane {
  Piece field;
  Grid grid;
  const Real3* positions;
  double* sums;
  bool adds;  // to the sums of earlier pieces

  BATCHELOR_PORTABLE void operator()(const Index3& n) const {
    Index3 corner{};
    std::array<std::array<double, probe_points>, 3> weights{};
    for (int d = 0; d < 3; ++d) {
      const double place = positions[n[1]][d] / grid.spacing(d);
      corner[d] = Index(place) - (probe_points / 2 - 1);
      weights[d] = lagrange_weights<probe_points>(place - std::floor(place));
    }
    double sum = 0;
    Index3 i{0, 0, wrap(corner[2] + n[0], grid.points[2])};
    for (int y = 0; y < probe_points; ++y) {
      i[1] = wrap(corner[1] + y, grid.points[1]);
      for (int x = 0; x < probe_points; ++x) {
        i[0] = wrap(corner[0] + x, grid.points[0]);
        const Index3 held = field.stacking.index(i);
        if (field.box.contains(held)) sum += weights[0][x] * weights[1][y] * field[held];
      }
    }
    double& total = sums[n[1] * probe_points + n[0]];
    total = (adds ? total : 0) + weights[2][n[0]] * sum;
  }
};

}  // namespace

// A column is named by its position, so that it keeps its meaning if a later job moves the probes.
Probes::Probes(Simulation& simulation, std::vector<Real3> positions)
    : simulation_(simulation), positions_(std::move(positions)) {
  std::vector<std::string> fields{"u", "v", "w"};
  for (const Scalar& scalar : simulation.scalars())
    fields.push_back(scalar.settings().name + ".theta");
  for (const std::string& field : fields) {
    for (const Real3& position : positions_) {
      columns_.push_back({fmt::format("{}_at_{}", field, fmt::join(position, "_"))});
      std::erase(columns_.back().name, '+');
    }
  }
  Device& device = simulation.runtime().device();
  pinned_positions_ = {device, std::ssize(positions_), Memory::host};
  pinned_sums_ = {device, std::ssize(columns_) * probe_points, Memory::host};
}

std::vector<Column> Probes::measure() {
  const Index count = std::ssize(positions_);
  std::ranges::copy(positions_, pinned_positions_.data());
  double* sums = pinned_sums_.data();
  std::fill_n(sums, std::ssize(columns_) * probe_points, 0);
  const auto interpolate = [&](Stream& stream, const Grid& grid, const Pieces& field) {
    bool adds = false;
    for (const Piece& piece : field) {
      for_each(
          stream, {{}, {probe_points, count, 1}},
          SumStencilPlane{piece, grid, pinned_positions_.data(), sums, std::exchange(adds, true)});
    }
    sums += count * probe_points;
  };
  const FlowSite& site = simulation_.flow().site();
  for (const auto velocity = simulation_.flow().velocity(); const ConstRealView& u : *velocity)
    interpolate(site.stream, site.grid, Pieces(u));
  for (const Scalar& scalar : simulation_.scalars()) {
    if (scalar.started()) {
      interpolate(simulation_.stream(), scalar.grid(), scalar.pieces());
    } else {
      sums = std::fill_n(sums, count * probe_points, undefined);
    }
  }
  site.stream.synchronise();
  simulation_.stream().synchronise();

  std::vector<double> values;
  for (const double* planes = pinned_sums_.data(); planes < sums; planes += probe_points) {
    values.push_back(std::accumulate(planes, planes + probe_points, 0.0));
  }
  simulation_.runtime().comm().all_reduce(values, Combine::sum);
  for (std::size_t n = 0; n < values.size(); ++n) columns_[n].value = values[n];
  return columns_;
}

}  // namespace batchelor
