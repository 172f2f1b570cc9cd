#include "batchelor/planning/turbulence_model.hpp"

#include <algorithm>
#include <cmath>

#include "batchelor/core/overloaded.hpp"

namespace batchelor {
namespace {

// Below this the flow is hardly turbulent, and may even be steady.
constexpr double least_taylor_reynolds = 10;

double middle_of(const Band& band, const Grid& grid) {
  return std::sqrt(std::max(band.min_wavenumber, grid.shell_width()) * band.max_wavenumber);
}

// A force that lasts longer than the eddies do works less, in the form that Eswaran and Pope (1988)
// found.
double injection(const forcing::Stochastic& forcing, const Grid& grid) {
  const double k = middle_of(forcing.band, grid);
  return forcing.power / (1 + 1.3 * forcing.correlation_time * std::cbrt(forcing.power * k * k));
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

// This is the energy of a Kolmogorov spectrum between the forced and the viscous scales.
double Turbulence::speed() const {
  const double range =
      2.69 * std::pow(forced_wavenumber, -2.0 / 3) - 2.76 * std::pow(kolmogorov_scale(), 2.0 / 3);
  return std::cbrt(dissipation) * std::sqrt(std::max(range, 0.0));
}

double Turbulence::taylor_reynolds() const {
  return speed() * speed() * std::sqrt(15 / (viscosity * dissipation));
}

double Turbulence::eddy_time() const { return 2.1 / (forced_wavenumber * speed()); }

double Turbulence::largest_speed() const {
  return 5.9 * speed() * std::pow(taylor_reynolds() / 38, 0.12);
}

double Turbulence::largest_gradient() const {
  return 2.9 * std::sqrt(dissipation / viscosity) * std::pow(taylor_reynolds() / 38, 0.75);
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
  const Band band = std::visit(
      [](const auto& forcing) {
        if constexpr (requires { forcing.band; }) return forcing.band;
        return Band{};
      },
      settings.flow.forcing);
  // In a box that is thinner than the forced eddies, the energy goes to larger scales.
  if (std::ranges::max(grid.fundamental()) > band.max_wavenumber) return std::nullopt;
  const Turbulence turbulence{settings.flow.viscosity, *dissipation, middle_of(band, grid)};
  if (!(turbulence.taylor_reynolds() >= least_taylor_reynolds)) return std::nullopt;
  return turbulence;
}

}  // namespace batchelor
