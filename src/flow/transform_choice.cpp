#include "batchelor/flow/transform_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "batchelor/core/error.hpp"
#include "batchelor/numerics/fused_fft.hpp"

namespace batchelor {
namespace {

// Shorter lines gain less than it costs to compile their kernels.
constexpr Index shortest_fused_line = 32;

// The values that the fullest rank holds at the points and on its way to them.
double fullest_share(const Pencils& pencils) {
  const int first = pencils.team().first;
  return double(pencils.points(first).volume() + 2 * pencils.y_lines(first).volume() +
                2 * pencils.modes(first).with(2, 0, pencils.all_points()[2]).volume());
}

}  // namespace

ChosenTransforms choose_transforms(const ParallelSettings& parallel, const Team& team,
                                   const Grid& grid, const FlowSettings& flow) {
  const auto cut = [&](bool one_grid) {
    return Pencils(team, grid.points, ModeSet(grid, flow.dealias).box(),
                   {one_grid, parallel.flow_layout, parallel.link, flow.precision});
  };
  const Pencils two_grids = cut(false);
  const Pencils one_grid = cut(true);
  const TransformChoice choice = parallel.transforms;
  const auto library = [&](const std::string& why) {
    return ChosenTransforms{false, why, two_grids};
  };
  if (choice == TransformChoice::library) return library("the deck asks for them");
  const std::string obstacle = FusedFft::obstacle(grid.points);
  if (choice == TransformChoice::fused) {
    if (obstacle.empty()) return {true, "", one_grid};
    throw InputError("parallel.transforms",
                     "the fused transforms cannot serve this grid: " + obstacle);
  }
  if (!obstacle.empty()) return library(obstacle);
  if (std::ranges::min(grid.points) < shortest_fused_line) {
    return library(fmt::format("an axis has fewer than {} points", shortest_fused_line));
  }
  if (fullest_share(one_grid) > 1.25 * fullest_share(two_grids)) {
    return library("the fused ones would share this box unevenly among the ranks");
  }
  return {true, "", one_grid};
}

}  // namespace batchelor
