#include "new_grids.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "batchelor/core/error.hpp"
#include "batchelor/diagnostics/resolution_warnings.hpp"
#include "batchelor/planning/expected_grids.hpp"
#include "batchelor/planning/turbulence_model.hpp"
#include "batchelor/scalar/tiles/tile_map.hpp"

namespace batchelor {
namespace {

constexpr double least_new_kmax_eta = 1.25;
constexpr double most_new_unresolved_work = 0.015;
constexpr Index most_points = 1 << 16;  // on a side of a cube, in any deck

}  // namespace

double to_digits(double value, int digits) {
  return std::stod(fmt::format("{:.{}g}", value, digits));
}

NewGrids::NewGrids(SimulationSettings settings, double kmax_eta_b, const std::string& problem)
    : settings_(std::move(settings)),
      least_kmax_eta_b_(kmax_eta_b),
      eta_(Turbulence{settings_.flow.viscosity, expected_dissipation(settings_).value_or(no_limit)}
               .kolmogorov_scale()) {
  for (const ScalarSettings& scalar : settings_.scalars)
    highest_schmidt_ = std::max(highest_schmidt_, scalar.schmidt);
  const Index3& points = settings_.grid.points;
  const auto may_grow = [&] { return points[2] <= most_points; };

  reason_ = fmt::format("The first size that is fast to transform and has kmax eta of {} or more.",
                        least_new_kmax_eta);
  while (may_grow() && kmax_eta() < least_new_kmax_eta) grow();
  while (may_grow() && expected_unresolved_work(settings_) > most_new_unresolved_work) {
    grow();
    reason_ = fmt::format(
        "The first size that is fast to transform and leaves out work of buoyancy that is under "
        "{:.2g}%\n# of the dissipation. That takes more kmax eta than the eddies need.",
        100 * most_new_unresolved_work);
  }
  const Index enough_for_flow = points[0];
  while (may_grow() && refine_for(highest_schmidt_) > most_long_step_refine) {
    grow();
    reason_ = fmt::format(
        "The flow alone would need {} points, but long steps allow a refine of at most {}. So this "
        "is\n# the first fast size that serves the scalars, with kmax eta to spare.",
        enough_for_flow, most_long_step_refine);
  }
  if (points[2] * refine_for(highest_schmidt_) > most_points) {
    throw InputError(
        fmt::format("{} needs a grid beyond the limit of {}^3 points", problem, most_points));
  }
}

void NewGrids::grow() {
  Index3& points = settings_.grid.points;
  const Index side = next_rung(points[0]);
  points = {side, side, points[2] / points[0] * side};
}

double NewGrids::kmax_eta() const {
  return largest_wavenumber(settings_.grid, Dealias::two_thirds) * eta_;
}

// A grid's kmax is 1.5 times what the two-thirds rule keeps of it.
double NewGrids::kmax_eta_b(double schmidt, Index refine) const {
  return 1.5 * double(refine) * kmax_eta() / std::sqrt(schmidt);
}

Index NewGrids::refine_for(double schmidt) const {
  Index refine = 1;
  while (refine <= most_long_step_refine && kmax_eta_b(schmidt, refine) < least_kmax_eta_b_)
    refine = next_rung(refine);
  return refine;
}

std::string NewGrids::grid_table() const {
  const Index3& points = settings_.grid.points;
  return fmt::format(
      "[grid]\n# {} It gives {:.2f}.\npoints = {}\n", reason_, kmax_eta(),
      points[0] == points[2] ? fmt::format("{}", points[0]) : fmt::format("{}", points));
}

std::string NewGrids::scalar_keys(double schmidt) const {
  if (const double reach = kmax_eta() / std::sqrt(schmidt); reach >= least_kmax_eta_b_) {
    return fmt::format(
        "# The flow's own modes give kmax eta_B = {:.2f}, and then diffusion does not limit the "
        "step.\n"
        "scheme = \"spectral\"\n",
        reach);
  }
  return grid_keys(schmidt, takes_long_steps());
}

std::string NewGrids::grid_keys(double schmidt, bool in_long_steps) const {
  const Index refine = refine_for(schmidt);
  const Index3 points = settings_.grid.refined(refine).points;
  return fmt::format(
      "# Its grid has {} points, which give kmax eta_B = {:.2f}.\nrefine = {}\n"
      "scheme = \"{}\"\nprecision = \"single\"    # \"double\" takes twice the memory\n",
      points[0] == points[2] ? fmt::format("{}^3", points[0])
                             : fmt::format("{}", fmt::join(points, " x ")),
      kmax_eta_b(schmidt, refine), refine, in_long_steps ? "semi-lagrangian" : "runge-kutta");
}

// With fewer tiles along a side, a blob would soon make too many of them fine.
bool NewGrids::suits_tiles(double schmidt) const {
  constexpr Index fewest_tiles = 16;
  const Index refine = refine_for(schmidt);
  const Index points = settings_.grid.points[0] * refine;
  return refine >= Tiling::least_refine && points % tile_side == 0 &&
         points >= fewest_tiles * tile_side &&
         Box{{}, tiles_on({points, points, points})}.volume() <= most_tiles;
}

std::string NewGrids::flow_precision() {
  return "# Single precision keeps six digits, which is more than any statistic of turbulence has. "
         "For\n"
         "# double, write \"double\" here and wherever a scalar has `precision`.\n"
         "precision = \"single\"\n";
}

// Neighbouring lines of a resolved field are nearly equal, but a small grid has none to spare.
std::string NewGrids::sampling_keys(double interval, const std::vector<std::string>& rarest) const {
  const Index finest = settings_.grid.points[0] * refine_for(highest_schmidt_);
  std::string text =
      fmt::format("line_stride = {}    # structure functions use one line in this many, each way\n",
                  std::clamp<Index>(finest / 32, 1, 4));
  if (!takes_long_steps()) return text;
  // On a smaller grid, twenty long steps last as long as a large eddy.
  if (settings_.grid.points[0] >= 64)
    text += "series_every = 20    # a row costs about as much as a long step\n";
  text +=
      "# A sample of these groups costs as much as several long steps, so they are taken less "
      "often.\n";
  const auto add = [&](const std::string& group, double times) {
    text += fmt::format("statistics_intervals.{} = {}\n", group, times * interval);
  };
  for (const char* group : {"pdfs", "conditional", "structure_functions"}) add(group, 2);
  add("cuts", 4);
  for (const std::string& group : rarest) add(group, 8);
  return text;
}

}  // namespace batchelor
