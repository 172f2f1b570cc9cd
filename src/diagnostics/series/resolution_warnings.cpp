#include "batchelor/diagnostics/resolution_warnings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "batchelor/core/overloaded.hpp"
#include "batchelor/diagnostics/salt_fingers.hpp"

namespace batchelor {
namespace {

constexpr double unknown = std::numeric_limits<double>::infinity();

double largest_spacing(const Grid& grid) { return std::numbers::pi / nyquist_wavenumber(grid); }

// The refine that gives both the usual kmax eta_B and a resolved initial condition.
Index refine_for(const Grid& flow_grid, const ScalarSettings& scalar, double eta) {
  const double spacing =
      std::min(std::numbers::pi * eta / std::sqrt(scalar.schmidt) / usual_kmax_eta_b,
               spacing_for_initial(flow_grid, scalar));
  return Index(std::min(1e9, std::ceil(largest_spacing(flow_grid) / spacing)));
}

std::string advise_refine(const ScalarSettings& scalar, Index refine) {
  const std::string key = scalar.adaptation ? "max_refine" : "refine";
  if (scalar.radiation) return "more grid.points would do";
  if (scalar.traits().holds_modes) {
    return fmt::format(R"(more grid.points would do, or scheme = "runge-kutta" with refine = {})",
                       std::max<Index>(refine, 2));
  }
  const Index most = scalar.traits().most_refine;
  if (refine <= most) return fmt::format("{} = {} would do", key, refine);
  return fmt::format("{} = {} would do with {} times the grid.points", key, most,
                     ceil_div(refine, most));
}

// Returns, as text for the deck, the smallest even grid.points that give a spacing. Axes with four
// points are left as they are, unless the flow varies along all three.
std::string points_for_spacing(const Grid& grid, double spacing, bool along_all_axes) {
  Index3 n = grid.points;
  for (int d = 0; d < 3; ++d) {
    if (!along_all_axes && n.at(d) < std::ranges::max(grid.points) && n.at(d) <= 4) continue;
    n.at(d) =
        std::max(n.at(d), 2 * Index(std::min(1e9, std::ceil(grid.length.at(d) / spacing / 2))));
  }
  return n[0] == n[1] && n[1] == n[2] ? fmt::format("{}", n[0])
                                      : fmt::format("[{}, {}, {}]", n[0], n[1], n[2]);
}

// The same for the spacing that gives the usual kmax eta.
std::string points_for(const SimulationSettings& settings, double eta, bool along_all_axes) {
  const Grid& grid = settings.grid;
  const double spacing = largest_spacing(grid) * largest_wavenumber(grid, settings.flow.dealias) *
                         eta / usual_kmax_eta;
  return points_for_spacing(grid, spacing, along_all_axes);
}

// The grid without those of its axes that have only four points, as in a two-dimensional flow.
AxisSet axes_in_use(const Grid& grid) {
  return {grid.points[0] > 4, grid.points[1] > 4, grid.points[2] > 4};
}

double number_in(const std::vector<Dataset>& sample, const std::string& path) {
  const auto found = std::ranges::find(sample, path, &Dataset::path);
  return found == sample.end() || found->values.empty() ? 0 : found->values[0];
}

// Keeps a value that is just under its limit from being rounded up to the limit when printed.
double shown_below(double reach, double least) { return std::min(reach, 0.995 * least); }

class RowJudge {
 public:
  RowJudge(const SimulationSettings& settings, const std::vector<Column>& row)
      : settings_(settings), row_(row), is_turbulent_(column("varying_axes") == 3) {
    // The flow may not have reached its smallest scales yet, and the advice must still hold then.
    const double measured = column("kolmogorov_scale");
    eta_ = std::min(measured > 0 ? measured : unknown, expected_kolmogorov_scale(settings));
  }

  void judge_flow() {
    const double reach = column("kmax_eta");
    if (!(reach > 0 && reach < least_kmax_eta)) return;
    if (!is_turbulent_ && column("enstrophy_tail") <= most_enstrophy_tail) return;
    warnings.push_back(
        {"the flow",
         fmt::format("the flow is under-resolved: kmax_eta is {:.3g}, below {}; grid.points = {} "
                     "would do",
                     shown_below(reach, least_kmax_eta), least_kmax_eta,
                     points_for(settings_, eta_, is_turbulent_))});
  }

  void judge_grid(const ScalarSettings& scalar) {
    const double reach = column(scalar.name + ".kmax_eta_b");
    const double error = column(scalar.name + ".grid_error");
    // A field that is uniform to round-off has no grid error, and needs no grid.
    const bool varies = error > 0 || scalar.mean_gradient != Real3{};
    const bool is_coarse = varies && is_turbulent_ && reach > 0 && reach < least_reach(scalar);
    const bool is_rough = error > scalar.traits().most_grid_error;
    if (scalar.adaptation || !(is_coarse || is_rough)) return;
    // In any flow, a front that has outrun the grid may sharpen until it reaches Batchelor's scale.
    Index refine = refine_for(settings_.grid, scalar, eta_);
    if (is_rough) {
      // On a field that is nearly resolved the error falls at least as fast as h^4.
      const double factor = 1.25 * std::pow(error / usual_grid_error, 0.25);
      refine = std::max(refine, Index(std::ceil(double(scalar.refine) * factor)));
    }
    const std::string cause =
        is_coarse ? fmt::format("kmax_eta_b is {:.3g}, below {}",
                                shown_below(reach, least_reach(scalar)), least_reach(scalar))
                  : fmt::format("its grid error is {:.3g}, above {}", error,
                                scalar.traits().most_grid_error);
    warnings.push_back(
        {"scalar " + scalar.name, fmt::format("scalar {} is under-resolved: {}; {}", scalar.name,
                                              cause, advise_refine(scalar, refine))});
  }

  // Bounds smooth away the ripples that the grid error measures, so they must not hide a coarse
  // grid.
  void judge_bounds(const ScalarSettings& scalar) {
    if (!scalar.bounds.exist() || !settings_.budgets) return;
    const double share = column(scalar.name + ".variance_by_bounds") /
                         column(scalar.name + ".variance_by_diffusion");
    if (!(share > most_loss_to_bounds) || column(scalar.name + ".grid_error") == 0) return;
    const Index refine =
        std::max(refine_for(settings_.grid, scalar, eta_), ceil_div(3 * scalar.refine, 2));
    warnings.push_back(
        {"the bounds of scalar " + scalar.name,
         fmt::format("scalar {} is under-resolved{}: the variance that its bounds have removed is "
                     "{:.3g} of what diffusion has, above {}; {}",
                     scalar.name, scalar.source ? ", or its source drives it past a bound" : "",
                     share, most_loss_to_bounds,
                     scalar.adaptation ? "a smaller refine_tolerance would do"
                                       : advise_refine(scalar, refine))});
  }

  std::vector<ResolutionWarning> warnings;

 private:
  double column(const std::string& name) const { return value_of(row_, name); }

  const SimulationSettings& settings_;
  const std::vector<Column>& row_;
  bool is_turbulent_;
  double eta_ = 0;
};

}  // namespace

double time_when_buoyancy_settles(const SimulationSettings& settings) {
  double start = 0;
  for (const ScalarSettings& scalar : settings.scalars) {
    if (scalar.is_buoyant()) start = std::max(start, scalar.start_time);
  }
  const double kmax =
      largest_wavenumber(settings.grid, settings.flow.dealias, axes_in_use(settings.grid));
  const double rate = settings.flow.viscosity * kmax * kmax;
  return rate > 0 ? start + 3 / rate : start;
}

double least_reach(const ScalarSettings& scalar) {
  return scalar.traits().holds_modes ? least_kmax_eta : least_kmax_eta_b;
}

Index refine_for_initial(const Grid& flow_grid, const ScalarSettings& scalar) {
  return refine_for(flow_grid, scalar, unknown);
}

double expected_kolmogorov_scale(const SimulationSettings& settings) {
  const double nu = settings.flow.viscosity;
  const double power =
      std::visit(Overloaded{[](const forcing::ConstantPower& forcing) { return forcing.power; },
                            [](const forcing::Stochastic& forcing) { return forcing.power / 2; },
                            [](const auto& /*other*/) { return 0.0; }},
                 settings.flow.forcing);
  const double of_decay =
      std::visit(Overloaded{[](const flow_initial::Random& random) {
                              return 0.08 * std::pow(random.energy, 1.5) * random.peak_wavenumber;
                            },
                            [&](const flow_initial::TaylorGreen& vortex) {
                              return 0.012 * std::pow(std::abs(vortex.amplitude), 3) *
                                     std::ranges::min(settings.grid.fundamental());
                            },
                            [](const auto& /*other*/) { return 0.0; }},
                 settings.flow.initial);
  const double dissipation =
      std::max({power, of_decay, expected_fingers(settings).value_or(Fingers{}).dissipation});
  return nu > 0 && dissipation > 0 ? std::pow(nu * nu * nu / dissipation, 0.25) : unknown;
}

double spacing_for_initial(const Grid& grid, const ScalarSettings& scalar) {
  namespace kind = scalar_initial;
  return std::visit(Overloaded{[](const kind::Slab& slab) { return slab.edge; },
                               [](const kind::Blob& blob) { return 0.8 * blob.radius; },
                               [&](const kind::DoubleDelta& delta) {
                                 const double lowest = std::ranges::min(grid.fundamental());
                                 return 0.7 * delta.smoothing /
                                        std::max(delta.peak_wavenumber, lowest);
                               },
                               [](const auto& /*other*/) { return unknown; }},
                    scalar.initial);
}

double nyquist_wavenumber(const Grid& grid, AxisSet axes) {
  if (axes == AxisSet{}) axes = {true, true, true};
  double spacing = 0;
  for (int d = 0; d < 3; ++d) {
    if (axes.at(d)) spacing = std::max(spacing, grid.spacing(d));
  }
  return std::numbers::pi / spacing;
}

double largest_wavenumber(const Grid& grid, Dealias rule, const AxisSet& axes) {
  const double kept = rule == Dealias::two_thirds ? 1 : std::numbers::sqrt2;
  return kept * 2 / 3 * nyquist_wavenumber(grid, axes);
}

double largest_wavenumber(const SimulationSettings& settings, const ScalarSettings& scalar,
                          const AxisSet& axes) {
  if (scalar.traits().holds_modes)
    return largest_wavenumber(settings.grid, settings.flow.dealias, axes);
  return nyquist_wavenumber(settings.grid.refined(scalar.refine), axes);
}

std::vector<ResolutionWarning> resolution_warnings(Simulation& simulation,
                                                   const std::vector<Column>& row) {
  RowJudge judge(simulation.settings(), row);
  judge.judge_flow();
  for (const Scalar& scalar : simulation.scalars()) {
    judge.judge_grid(scalar.settings());
    judge.judge_bounds(scalar.settings());
  }
  return judge.warnings;
}

// In the viscous-convective range the work beyond a wavenumber k falls as 1 / k^2, and beyond that
// range it falls faster. The advice aims at half the limit.
std::vector<ResolutionWarning> resolution_warnings(Simulation& simulation,
                                                   const std::vector<Dataset>& sample) {
  const SimulationSettings& settings = simulation.settings();
  const double share = number_in(sample, "/velocity/unresolved_buoyancy_work") /
                       number_in(sample, "/velocity/dissipation");
  if (!(share > most_unresolved_buoyancy_work) ||
      simulation.clock().time() < time_when_buoyancy_settles(settings)) {
    return {};
  }
  const Grid& grid = settings.grid;
  const double spacing = std::numbers::pi / nyquist_wavenumber(grid, axes_in_use(grid)) /
                         std::sqrt(2 * std::min(share, 1.0) / most_unresolved_buoyancy_work);
  return {{"the work of buoyancy",
           fmt::format("the flow is under-resolved: its grid leaves out work of buoyancy that is "
                       "{:.3g} of the dissipation, above {}; grid.points = {} would do",
                       share, most_unresolved_buoyancy_work,
                       points_for_spacing(grid, spacing, false))}};
}

// A decay's peak is only roughly known, so these warnings leave a margin below the run's limits.
std::vector<ResolutionWarning> expected_resolution_warnings(const SimulationSettings& settings) {
  constexpr double margin = 0.9;
  const double eta = expected_kolmogorov_scale(settings);
  std::vector<ResolutionWarning> warnings;
  if (const double reach = largest_wavenumber(settings.grid, settings.flow.dealias) * eta;
      reach < margin * least_kmax_eta) {
    warnings.push_back(
        {"grid.points", fmt::format("the flow will be under-resolved: kmax_eta will be about "
                                    "{:.2g}, below {}; grid.points = {} would do",
                                    reach, least_kmax_eta, points_for(settings, eta, true))});
  }
  for (const ScalarSettings& scalar : settings.scalars) {
    const Grid grid = settings.grid.refined(scalar.refine);
    const double reach = largest_wavenumber(settings, scalar) * eta / std::sqrt(scalar.schmidt);
    const bool is_coarse = reach < margin * least_reach(scalar);
    const auto* slab = std::get_if<scalar_initial::Slab>(&scalar.initial);
    const double spacing = slab != nullptr ? grid.spacing(slab->axis) : largest_spacing(grid);
    if (!is_coarse && spacing <= 3 * spacing_for_initial(grid, scalar)) continue;
    const std::string key = scalar.adaptation ? "max_refine" : "refine";
    const std::string cause =
        is_coarse
            ? fmt::format("kmax_eta_b will be about {:.2g}, below {}", reach, least_reach(scalar))
            : "its initial field has fronts that are thinner than the grid's spacing";
    warnings.push_back(
        {fmt::format("scalars.{}.{}", scalar.name, key),
         fmt::format("scalar {} will be under-resolved: {}; {}", scalar.name, cause,
                     advise_refine(scalar, refine_for(settings.grid, scalar, eta)))});
  }
  return warnings;
}

}  // namespace batchelor
