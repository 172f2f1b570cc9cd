#include "batchelor/planning/turbulence_model.hpp"

#include <algorithm>
#include <cmath>

#include "batchelor/core/overloaded.hpp"

namespace batchelor {
namespace {

// A force in proportion to the velocity favours the lowest modes of its band.
double forced_wavenumber(const forcing::ConstantPower& forcing, const Grid& grid) {
  const Band& band = forcing.band;
  return std::sqrt(std::max(band.min_wavenumber, grid.shell_width()) * band.max_wavenumber);
}

// A random force acts on all of them alike, so this is about the mean |k| of the band.
double forced_wavenumber(const forcing::Stochastic& forcing, const Grid& /*grid*/) {
  const double inner = forcing.band.min_wavenumber / forcing.band.max_wavenumber;
  return 0.75 * forcing.band.max_wavenumber *
         (1 + inner * inner * inner / (1 + inner + inner * inner));
}

// A force that outlasts the eddies does less work.
double injection(const forcing::Stochastic& forcing, const Grid& grid) {
  const double k = forced_wavenumber(forcing, grid);
  const double turnovers = forcing.correlation_time * std::cbrt(forcing.power * k * k);
  return forcing.power / (1 + 0.5 * std::pow(turnovers, 1.35));
}

// Whether nothing but the forcing and the viscosity changes the flow's energy.
bool has_plain_budget(const SimulationSettings& settings) {
  return !settings.couplings.body_force && !settings.couplings.drag &&
         std::ranges::none_of(settings.scalars, &ScalarSettings::is_buoyant);
}

}  // namespace

double Turbulence::kolmogorov_scale() const {
  return std::pow(viscosity * viscosity * viscosity / dissipation, 0.25);
}

// This is the energy of a Kolmogorov spectrum between the forced and the viscous scales. From
// R_lambda 70 on, it no longer depends on the viscosity.
double Turbulence::speed() const {
  const double large = std::pow(forced_wavenumber, -2.0 / 3);
  const double range =
      std::min(2.6 * large - 2.5 * std::pow(kolmogorov_scale(), 2.0 / 3), 2.29 * large);
  return std::cbrt(dissipation) * std::sqrt(std::max(range, 0.0));
}

double Turbulence::taylor_reynolds() const {
  return speed() * speed() * std::sqrt(15 / (viscosity * dissipation));
}

double Turbulence::eddy_time() const { return 2.1 / (forced_wavenumber * speed()); }

double Turbulence::largest_speed() const {
  return 6.4 * speed() * std::pow(box / (100 * kolmogorov_scale()), 0.15);
}

double Turbulence::largest_gradient() const {
  return 3.1 * std::sqrt(dissipation / viscosity) *
         std::pow(box / (100 * kolmogorov_scale()), 0.53);
}

std::optional<double> expected_dissipation(const SimulationSettings& settings) {
  const double power = std::visit(
      Overloaded{
          [](const forcing::ConstantPower& forcing) { return forcing.power; },
          [&](const forcing::Stochastic& forcing) { return injection(forcing, settings.grid); },
          [](const auto& /*other*/) { return 0.0; }},
      settings.flow.forcing);
  if (power > 0 && settings.flow.viscosity > 0 && has_plain_budget(settings)) return power;
  return std::nullopt;
}

std::optional<Turbulence> expected_turbulence(const SimulationSettings& settings) {
  const std::optional<double> dissipation = expected_dissipation(settings);
  const Grid& grid = settings.grid;
  if (!dissipation || settings.couplings.rotation != Real3{}) return std::nullopt;
  Turbulence turbulence{settings.flow.viscosity, *dissipation, 0,
                        std::cbrt(grid.length[0] * grid.length[1] * grid.length[2])};
  std::visit(
      [&](const auto& forcing) {
        if constexpr (requires { forced_wavenumber(forcing, grid); }) {
          turbulence.forced_wavenumber = forced_wavenumber(forcing, grid);
        }
      },
      settings.flow.forcing);
  // In a box that is thinner than the forced eddies, the energy goes to larger scales instead.
  if (std::ranges::max(grid.fundamental()) > 1.5 * turbulence.forced_wavenumber)
    return std::nullopt;
  if (!(turbulence.taylor_reynolds() >= least_taylor_reynolds)) return std::nullopt;
  return turbulence;
}

}  // namespace batchelor
