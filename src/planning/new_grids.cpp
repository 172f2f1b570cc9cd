#include "new_grids.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "batchelor/core/error.hpp"
#include "batchelor/diagnostics/resolution_warnings.hpp"
#include "batchelor/planning/expected_grids.hpp"
#include "batchelor/planning/turbulence_model.hpp"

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
  const Index refine = refine_for(schmidt);
  const Index3 points = settings_.grid.refined(refine).points;
  return fmt::format(
      "# Its grid has {} points, which give kmax eta_B = {:.2f}.\nrefine = {}\n"
      "scheme = \"{}\"\nprecision = \"double\"    # \"single\" takes half the memory, and "
      "keeps six digits\n",
      points[0] == points[2] ? fmt::format("{}^3", points[0])
                             : fmt::format("{}", fmt::join(points, " x ")),
      kmax_eta_b(schmidt, refine), refine,
      refine_for(highest_schmidt_) > 1 ? "semi-lagrangian" : "runge-kutta");
}

}  // namespace batchelor
