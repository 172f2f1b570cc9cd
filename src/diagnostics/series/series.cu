#include "batchelor/diagnostics/series.hpp"

#include <algorithm>
#include <numbers>

#include "batchelor/diagnostics/budgets.hpp"
#include "batchelor/diagnostics/resolution_warnings.hpp"
#include "batchelor/scalar/tiles/tiles.hpp"
#include "stratification.hpp"
#include "tools/averages.hpp"
#include "tools/fine_spline.hpp"
#include "tools/placed.hpp"
#include "tools/powers.hpp"

namespace batchelor {
namespace {

struct FlowSums {
  View<const Mode> velocity;
  View<const Mode> force;
  ModeSet set;
  Real3 tail;  // the wavenumber along each axis at which the top third of those kept begins

  // Sums the energy, the enstrophy, the energy divided by |k|, the forcing's power, the energy
  // without the mean flow's, the enstrophy in the tail, and its parts k_d^2 E along the three axes.
  // Then come the energy of each component, and that of the shear modes.
  BATCHELOR_PORTABLE Sums<13> operator()(const Index3& m) const {
    const double energy = multiplicity(m) * inner(velocity[m], velocity[m]) / 2;
    const Real3 k = set.k(m);
    const double k2 = squared_length(k);
    const bool in_tail =
        std::fabs(k[0]) > tail[0] || std::fabs(k[1]) > tail[1] || std::fabs(k[2]) > tail[2];
    const auto of_component = [&](int d) {
      return multiplicity(m) * inner(velocity[m][d], velocity[m][d]) / 2;
    };
    return {{energy, k2 * energy, k2 > 0 ? energy / std::sqrt(k2) : 0,
             force.box.contains(m) ? multiplicity(m) * inner(velocity[m], force[m]) : 0,
             k2 > 0 ? energy : 0, in_tail ? k2 * energy : 0, k[0] * k[0] * energy,
             k[1] * k[1] * energy, k[2] * k[2] * energy, of_component(0), of_component(1),
             of_component(2), m[0] == 0 && m[1] == 0 && k2 > 0 ? energy : 0}};
  }
};

struct ScalarTotals {
  Sums<4> sums;  // the three fluxes and the variance
  Extremes extremes;

  BATCHELOR_PORTABLE void merge(const ScalarTotals& other) {
    sums.merge(other.sums);
    extremes.merge(other.extremes);
  }
  BATCHELOR_PORTABLE void scale(double factor) { sums.scale(factor); }
};

// The velocity is never evaluated at the points. Instead theta' is gathered onto the sixteen
// coefficients of a sheet, which serves all three components.
struct ScalarSums {
  std::array<FineSpline, 3> u;
  double mean;

  BATCHELOR_PORTABLE Box items(const Box& piece) const { return u[0].sheets(piece); }

  BATCHELOR_PORTABLE ScalarTotals operator()(const ConstRealView& theta,
                                             const Index3& sheet) const {
    ScalarTotals totals;
    FineSpline::Patch gathered{};
    const Run zs = u[0].phases(theta.box, 2, sheet[2]);
    for (int z = zs.first; z < zs.end; ++z) {
      const spline::Weights row = gather_row(theta, sheet, z, totals);
      const spline::Weights along_z = u[0].value_weights(z);
      BATCHELOR_UNROLL
      for (int n = 0; n < 16; ++n) {
        gathered[n / 4][n % 4] = std::fma(along_z[n / 4], row[n % 4], gathered[n / 4][n % 4]);
      }
    }
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      const FineSpline::Patch c = u[d].over(sheet);
      BATCHELOR_UNROLL
      for (int k = 0; k < 4; ++k) {
        totals.sums.value[d] += spline::weigh(gathered[k], c[k][0], c[k][1], c[k][2], c[k][3]);
      }
    }
    return totals;
  }

  BATCHELOR_PORTABLE spline::Weights gather_row(const ConstRealView& theta, const Index3& sheet,
                                                int z, ScalarTotals& totals) const {
    spline::Weights row{};
    const Run ys = u[0].phases(theta.box, 1, sheet[1]);
    visit_values(theta, u[0].point(sheet, 0, z), 1, ys, [&](int y, double value) {
      const double departure = value - mean;
      const spline::Weights along_y = u[0].value_weights(y);
      BATCHELOR_UNROLL
      for (int j = 0; j < 4; ++j) row[j] = std::fma(along_y[j], departure, row[j]);
      totals.sums.value[3] = std::fma(departure, departure, totals.sums.value[3]);
      totals.extremes.merge(Extremes::of(value));
    });
    return row;
  }
};

struct ValueOf {
  View<const double> field;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& i) const { return {{field[i]}}; }
};

// The three fluxes and the variance, and the extremes. In tiles the fluxes are summed about the
// background, so that most of the box can be passed over.
ScalarTotals totals_of(Simulation& simulation, const Scalar& scalar, const VectorView& on_blocks,
                       double mean) {
  const VectorView velocity = simulation.velocity_for(scalar, on_blocks);
  const double origin =
      scalar.tiles() != nullptr ? scalar.rounded(scalar.first_background()) : mean;
  ScalarTotals totals = reduce_placed(simulation.stream(), scalar.pieces(),
                                      ScalarSums{fine_velocity(velocity, scalar), origin}, origin);
  CommunicationThread& comm = simulation.runtime().comm();
  totals.sums.value = average(comm, totals.sums, scalar.grid().size());
  if (scalar.tiles() == nullptr) {
    comm.all_reduce(totals.extremes.maxima, Combine::maximum);
    return totals;
  }
  const Box cells = simulation.settings().grid.box();
  for (int d = 0; d < 3; ++d) {
    const double wind = reduce(simulation.stream(), cells, ValueOf{velocity.at(d)}).value[0];
    totals.sums.value.at(d) -= (mean - origin) * wind / double(cells.volume());
  }
  totals.sums.value[3] = scalar.variance_near(mean)[0];
  const auto [lowest, highest] = scalar.extremes();
  totals.extremes = {{-lowest, highest}};
  return totals;
}

// The scales of the flow that the scalars' columns need.
struct FlowScales {
  double kolmogorov_scale;
  double turnover_time;  // <u'.u'> / dissipation
  AxisSet varies;
  double shear_mode_energy;
};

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
  const auto kmax = [&](const AxisSet& axes) {
    return largest_wavenumber(site.grid, site.modes.rule(), axes);
  };
  const Real3 tail{kmax({true, false, false}) * 2 / 3, kmax({false, true, false}) * 2 / 3,
                   kmax({false, false, true}) * 2 / 3};
  const FlowSums kernel{flow.modes(), simulation.forcing(), site.modes, tail};
  const auto [energy, enstrophy, energy_over_k, power, fluctuation, in_tail, along_x, along_y,
              along_z, energy_x, energy_y, energy_z, shear_mode_energy] =
      average(site.runtime.comm(), reduce(site.stream, flow.modes().box, kernel), 1);
  const double nu = flow.settings().viscosity;
  const double dissipation = 2 * nu * enstrophy;
  const double taylor_scale = std::sqrt(ratio(5 * fluctuation, enstrophy));
  const double eta = std::pow(ratio(nu * nu * nu, dissipation), 0.25);
  // This share of the enstrophy is far above round-off, and far below any that needs resolving.
  const double least = (site.precision == Precision::fp32 ? 1e-8 : 1e-12) * enstrophy;
  const AxisSet varies{along_x > least, along_y > least, along_z > least};
  row.insert(row.end(),
             {{"energy", energy},
              {"enstrophy", enstrophy},
              {"dissipation", dissipation},
              {"injected_power", power},
              {"taylor_reynolds", ratio(std::sqrt(2 * fluctuation / 3) * taylor_scale, nu)},
              {"integral_scale", 0.75 * std::numbers::pi * ratio(energy_over_k, fluctuation)},
              {"taylor_scale", taylor_scale},
              {"kolmogorov_scale", eta},
              {"kmax_eta", kmax(varies) * eta},
              {"cfl", courant_number},
              {"fluctuation_energy", fluctuation},
              {"varying_axes", double(std::ranges::count(varies, true))},
              {"enstrophy_tail", ratio(in_tail, enstrophy)},
              {"energy_x", energy_x},
              {"energy_y", energy_y},
              {"energy_z", energy_z}});
  if (simulation.settings().takes_long_steps()) {
    row.push_back({"substeps", double(simulation.clock().substeps())});
    row.push_back({"deformation", simulation.clock().deformation()});
  }
  return {eta, ratio(2 * fluctuation, dissipation), varies, shear_mode_energy};
}

// A scalar that has not started costs nothing, and its columns are zero. Returns the rate at which
// CCD's second derivative destroys its variance.
double add_scalar(Simulation& simulation, Scalar& scalar, const VectorView& velocity,
                  const FlowScales& flow, std::vector<Column>& row) {
  double mean = 0;
  std::array<double, 4> means{};
  std::array<double, 2> extremes{};
  GradientMeans gradient;
  if (scalar.started()) {
    mean = measure_mean(scalar);
    gradient = read_gradient(scalar, simulation.derivatives(scalar).workspace(), mean).all;
    const ScalarTotals totals = totals_of(simulation, scalar, velocity, mean);
    means = totals.sums.value;
    extremes = totals.extremes.maxima;
  }
  const auto [flux_x, flux_y, flux_z, variance] = means;
  const Real3& g = scalar.settings().mean_gradient;
  const double chi = 2 * scalar.diffusivity() * gradient.squared_gradient;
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
      {"kmax_eta_b",
       largest_wavenumber(simulation.settings(), scalar.settings(), flow.varies) * eta_b},
      {"grid_error",
       gradient.squared_gradient > 0 ? grid_error(scalar, gradient, mean, variance) : undefined}};
  for (const auto& [name, value] : columns) {
    row.push_back({scalar.settings().name + "." + name, scalar.started() ? value : 0});
  }
  if (scalar.settings().adaptation) {
    row.push_back({scalar.settings().name + ".refine", double(scalar.settings().refine)});
  }
  if (scalar.tiles() != nullptr || scalar.went_dense()) {
    const double fraction = scalar.went_dense() ? 1 : scalar.tiles()->fine_fraction();
    row.push_back({scalar.settings().name + ".fine_fraction", scalar.started() ? fraction : 0});
  }
  return 2 * scalar.diffusivity() * gradient.sink;
}

}  // namespace

std::vector<Column> measure_series(Simulation& simulation) {
  std::vector<Column> row;
  const FlowScales flow = add_flow(simulation, row);
  const VectorView velocity = simulation.velocity_on_blocks();
  std::vector<double> sinks;
  for (Scalar& scalar : simulation.scalars()) {
    sinks.push_back(add_scalar(simulation, scalar, velocity, flow, row));
  }
  add_transport(simulation.scalars(), row);
  add_stratification_and_rotation(simulation.settings(), flow.shear_mode_energy, row);
  std::ranges::move(simulation.particles().columns(), std::back_inserter(row));
  add_budget_columns(simulation, sinks, row);
  return row;
}

}  // namespace batchelor
