#include "batchelor/diagnostics/series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "averages.hpp"
#include "batchelor/diagnostics/budgets.hpp"
#include "fine_spline.hpp"

namespace batchelor {
namespace {

constexpr double least_kmax_eta = 1;
constexpr double least_kmax_eta_b = 1.5;

// In stationary mixing, long steps pass these two when kmax eta_B falls to about 1.35.
constexpr double most_loss = 0.02;
constexpr double most_grid_error_with_loss = 0.008;

// Sums the energy, the enstrophy, the energy divided by |k|, and the forcing's power.
struct FlowSums {
  View<const Mode> velocity;
  View<const Mode> force;
  ModeSet set;

  BATCHELOR_PORTABLE Sums<4> operator()(const Index3& m) const {
    const double energy = multiplicity(m) * inner(velocity[m], velocity[m]) / 2;
    const double k2 = squared_length(set.k(m));
    return {{energy, k2 * energy, k2 > 0 ? energy / std::sqrt(k2) : 0,
             force.box.contains(m) ? multiplicity(m) * inner(velocity[m], force[m]) : 0}};
  }
};

struct ScalarTotals {
  Sums<5> sums;  // the three fluxes, the variance and the squared gradient
  Extremes extremes;

  BATCHELOR_PORTABLE void merge(const ScalarTotals& other) {
    sums.merge(other.sums);
    extremes.merge(other.extremes);
  }
};

struct ScalarSums {
  ConstRealView theta;
  ConstRealView squared_gradient;
  std::array<FineSpline, 3> u;
  double mean;

  BATCHELOR_PORTABLE ScalarTotals operator()(const Index3& column) const {
    const std::array c{u[0].along(column), u[1].along(column), u[2].along(column)};
    ScalarTotals totals;
    for (int phase = 0; phase < u[0].refine(); ++phase) {
      const Index3 i = u[0].point(column, phase);
      const double departure = theta[i] - mean;
      const auto flux = [&](int d) { return u[0].at(c[d], phase) * departure; };
      totals.merge({{{flux(0), flux(1), flux(2), departure * departure, squared_gradient[i]}},
                    Extremes::of(theta[i])});
    }
    return totals;
  }
};

// The scales of the flow that the scalars' columns need.
struct FlowScales {
  double kolmogorov_scale;
  double turnover_time;  // <u.u> / dissipation
};

double nyquist_wavenumber(const Grid& grid) {
  return std::numbers::pi / std::max({grid.spacing(0), grid.spacing(1), grid.spacing(2)});
}

// The radius of the largest sphere that the dealiasing rule keeps.
double largest_wavenumber(const FlowSite& site) {
  const double kept = site.modes.rule() == Dealias::two_thirds ? 1 : std::numbers::sqrt2;
  return kept * 2 / 3 * nyquist_wavenumber(site.grid);
}

double cfl(Simulation& simulation) {
  Index finest = 1;
  for (const Scalar& scalar : simulation.scalars()) {
    if (!scalar.started() || scalar.settings().takes_long_steps()) continue;
    finest = std::max(finest, scalar.settings().refine);
  }
  const Clock& clock = simulation.clock();
  return clock.dt() / double(std::max<Index>(1, clock.substeps())) * simulation.speed() *
         double(finest);
}

FlowScales add_flow(Simulation& simulation, std::vector<Column>& row) {
  // This comes first, while the velocity at the grid points is still valid.
  const double courant_number = cfl(simulation);
  Flow& flow = simulation.flow();
  const FlowSite& site = flow.site();
  const FlowSums kernel{flow.modes(), simulation.forcing(), site.modes};
  const auto [energy, enstrophy, energy_over_k, power] =
      average(site.runtime.comm(), site.stream, flow.modes().box, 1, kernel);
  const double nu = flow.settings().viscosity;
  const double dissipation = 2 * nu * enstrophy;
  const double taylor_scale = std::sqrt(ratio(5 * energy, enstrophy));
  const double eta = std::pow(ratio(nu * nu * nu, dissipation), 0.25);
  row.insert(row.end(), {{"energy", energy},
                         {"enstrophy", enstrophy},
                         {"dissipation", dissipation},
                         {"injected_power", power},
                         {"taylor_reynolds", ratio(std::sqrt(2 * energy / 3) * taylor_scale, nu)},
                         {"integral_scale", 0.75 * std::numbers::pi * ratio(energy_over_k, energy)},
                         {"taylor_scale", taylor_scale},
                         {"kolmogorov_scale", eta},
                         {"kmax_eta", largest_wavenumber(site) * eta},
                         {"cfl", courant_number}});
  if (simulation.settings().takes_long_steps()) {
    row.push_back({"substeps", double(simulation.clock().substeps())});
    row.push_back({"deformation", simulation.clock().deformation()});
  }
  return {eta, ratio(2 * energy, dissipation)};
}

// A scalar that has not started costs nothing, and its columns are zero.
void add_scalar(Simulation& simulation, Scalar& scalar, const VectorView& velocity,
                const FlowScales& flow, std::vector<Column>& row) {
  double mean = 0;
  std::array<double, 5> means{};
  std::array<double, 2> extremes{};
  if (scalar.started()) {
    mean = scalar.mean();
    const Derivatives derivatives = simulation.derivatives(scalar);
    const ScalarTotals totals = reduce(simulation.stream(), FineSpline::columns(scalar),
                                       ScalarSums{scalar.theta(), derivatives.squared_gradient(),
                                                  fine_velocity(velocity, scalar), mean});
    means = totals.sums.value;
    extremes = totals.extremes.maxima;
    simulation.runtime().comm().all_reduce(means, Combine::sum);
    simulation.runtime().comm().all_reduce(extremes, Combine::maximum);
    for (double& sum : means) sum /= double(scalar.grid().size());
  }
  const auto [flux_x, flux_y, flux_z, variance, squared_gradient] = means;
  const Real3& g = scalar.settings().mean_gradient;
  const double chi = 2 * scalar.diffusivity() * squared_gradient;
  const double eta_b = flow.kolmogorov_scale / std::sqrt(scalar.settings().schmidt);
  const std::vector<Column> columns{
      {"mean", mean},
      {"variance", variance},
      {"dissipation", chi},
      {"production", -2 * (g[0] * flux_x + g[1] * flux_y + g[2] * flux_z)},
      {"flux_x", flux_x},
      {"flux_y", flux_y},
      {"flux_z", flux_z},
      {"minimum", -extremes[0]},
      {"maximum", extremes[1]},
      {"time_scale_ratio", flow.turnover_time * ratio(chi, variance)},
      {"batchelor_scale", eta_b},
      {"kmax_eta_b", nyquist_wavenumber(scalar.grid()) * eta_b}};
  for (const auto& [name, value] : columns) {
    row.push_back({scalar.settings().name + "." + name, scalar.started() ? value : 0});
  }
  if (scalar.settings().adaptation) {
    row.push_back({scalar.settings().name + ".refine", double(scalar.settings().refine)});
  }
}

// Returns, as text for the deck, the smallest even grid.points whose largest kept wavenumber is at
// least `wanted` along each axis.
std::string points_to_reach(const FlowSite& site, double wanted) {
  const double spacing =
      std::numbers::pi / nyquist_wavenumber(site.grid) * largest_wavenumber(site) / wanted;
  Index3 n = site.grid.points;
  for (int d = 0; d < 3; ++d) {
    n.at(d) = std::max(n.at(d), 2 * Index(std::ceil(site.grid.length.at(d) / spacing / 2)));
  }
  return n[0] == n[1] && n[1] == n[2] ? fmt::format("{}", n[0])
                                      : fmt::format("[{}, {}, {}]", n[0], n[1], n[2]);
}

// Keeps a value that is just under its limit from being rounded up to the limit when printed.
double shown_below(double reach, double least) { return std::min(reach, 0.995 * least); }

}  // namespace

std::vector<Column> measure_series(Simulation& simulation) {
  std::vector<Column> row;
  const FlowScales flow = add_flow(simulation, row);
  const VectorView velocity = simulation.velocity_on_blocks();
  for (Scalar& scalar : simulation.scalars()) add_scalar(simulation, scalar, velocity, flow, row);
  for (const auto& coupling : simulation.couplings()) {
    std::ranges::move(coupling->columns(), std::back_inserter(row));
  }
  add_budget_columns(simulation, row);
  return row;
}

std::vector<ResolutionWarning> resolution_warnings(Simulation& simulation,
                                                   const std::vector<Column>& row) {
  const auto column = [&](const std::string& name) {
    const auto found = std::ranges::find(row, name, &Column::name);
    return found == row.end() ? undefined : found->value;
  };
  std::vector<ResolutionWarning> warnings;
  const FlowSite& site = simulation.flow().site();
  if (const double reach = column("kmax_eta"); reach > 0 && reach < least_kmax_eta) {
    warnings.push_back(
        {"the flow",
         fmt::format("the flow is under-resolved: kmax_eta is {:.3g}, below {}; grid.points = {} "
                     "would do",
                     shown_below(reach, least_kmax_eta), least_kmax_eta,
                     points_to_reach(site, largest_wavenumber(site) * least_kmax_eta / reach))});
  }
  for (const Scalar& scalar : simulation.scalars()) {
    const ScalarSettings& settings = scalar.settings();
    const double reach = column(settings.name + ".kmax_eta_b");
    if (!settings.adaptation && reach > 0 && reach < least_kmax_eta_b) {
      warnings.push_back(
          {"scalar " + settings.name,
           fmt::format("scalar {} is under-resolved: kmax_eta_b is {:.3g}, below {}; refine = {} "
                       "would do",
                       settings.name, shown_below(reach, least_kmax_eta_b), least_kmax_eta_b,
                       Index(std::ceil(double(settings.refine) * least_kmax_eta_b / reach)))});
    }
    // The loss also holds the error of the step, so the field's own grid error must confirm it.
    if (const double loss = column(settings.name + ".sink_over_dissipation") - 1;
        settings.takes_long_steps() && !settings.adaptation && loss > most_loss &&
        simulation.derivatives(scalar).grid_error() > most_grid_error_with_loss) {
      warnings.push_back({"scalar " + settings.name,
                          fmt::format("scalar {} is under-resolved: it loses {:.0f}% more variance "
                                      "than its dissipation explains; a higher refine would help",
                                      settings.name, 100 * loss)});
    }
    if (settings.precision == Precision::fp32 &&
        !fits_single(column(settings.name + ".mean"), column(settings.name + ".variance"))) {
      warnings.push_back({"the range of scalar " + settings.name,
                          fmt::format("scalar {} has left the r.m.s. of 1e-12 to 1e12 that single "
                                      "precision needs; its dissipation and budgets will fail",
                                      settings.name)});
    }
  }
  return warnings;
}

}  // namespace batchelor
