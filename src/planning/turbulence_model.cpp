#include "batchelor/planning/turbulence_model.hpp"

#include <algorithm>
#include <cmath>

#include "batchelor/core/overloaded.hpp"
#include "batchelor/diagnostics/resolution_warnings.hpp"
#include "batchelor/diagnostics/salt_fingers.hpp"

namespace batchelor {
namespace {

constexpr double most_share_for_mixing = 0.23;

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

// The power that the forcing injects, and the wavenumber at which it does so.
struct Stirring {
  double power = 0;
  double wavenumber = 0;
};

Stirring stirring_of(const SimulationSettings& settings) {
  const Grid& grid = settings.grid;
  return std::visit(Overloaded{[&](const forcing::ConstantPower& forcing) {
                                 return Stirring{forcing.power, forced_wavenumber(forcing, grid)};
                               },
                               [&](const forcing::Stochastic& forcing) {
                                 return Stirring{injection(forcing, grid),
                                                 forced_wavenumber(forcing, grid)};
                               },
                               [](const auto& /*other*/) { return Stirring{}; }},
                    settings.flow.forcing);
}

// Whether nothing but the forcing, the viscosity and buoyancy on mean gradients changes the flow's
// energy.
bool has_plain_budget(const SimulationSettings& settings) {
  return !settings.couplings.body_force && !settings.couplings.drag &&
         std::ranges::none_of(settings.scalars, [](const ScalarSettings& scalar) {
           return scalar.is_buoyant() &&
                  (squared_frequency(scalar) == 0 || scalar.source || scalar.forcing);
         });
}

// A weak stratification is mixed as a passive scalar would be, with the eddies' diffusivity. A
// strong one takes no more than about a fifth of the power.
double share_for_mixing(const Stirring& stirring, double squared_frequency) {
  const double diffusivity = 2.6 * std::cbrt(stirring.power / std::pow(stirring.wavenumber, 4));
  const double weak = diffusivity * squared_frequency / stirring.power;
  return weak / (1 + weak / most_share_for_mixing);
}

std::optional<Fingers> unforced_fingers(const SimulationSettings& settings) {
  const bool is_forced = !std::holds_alternative<forcing::None>(settings.flow.forcing);
  if (is_forced || !has_plain_budget(settings) || settings.couplings.rotation != Real3{})
    return std::nullopt;
  return expected_fingers(settings);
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
  if (const std::optional<Fingers> fingers = unforced_fingers(settings))
    return fingers->dissipation;
  const Stirring stirring = stirring_of(settings);
  const double stratification = squared_frequency(settings);
  if (!(stirring.power > 0) || settings.flow.viscosity == 0 || !has_plain_budget(settings) ||
      stratification < 0 || expected_fingers(settings)) {
    return std::nullopt;
  }
  return stirring.power * (1 - share_for_mixing(stirring, stratification));
}

std::optional<Turbulence> expected_turbulence(const SimulationSettings& settings) {
  const std::optional<double> dissipation = expected_dissipation(settings);
  const Stirring stirring = stirring_of(settings);
  const Grid& grid = settings.grid;
  if (!dissipation || stirring.power == 0 || settings.couplings.rotation != Real3{})
    return std::nullopt;
  const Turbulence turbulence{settings.flow.viscosity, *dissipation, stirring.wavenumber,
                              std::cbrt(grid.length[0] * grid.length[1] * grid.length[2])};
  // In a box that is thinner than the forced eddies, the energy goes to larger scales instead.
  if (std::ranges::max(grid.fundamental()) > 1.5 * turbulence.forced_wavenumber)
    return std::nullopt;
  if (!(turbulence.taylor_reynolds() >= least_taylor_reynolds)) return std::nullopt;
  return turbulence;
}

std::optional<Motion> expected_motion(const SimulationSettings& settings) {
  if (const std::optional<Turbulence> turbulence = expected_turbulence(settings))
    return Motion{turbulence->largest_speed(), turbulence->largest_gradient(),
                  1.5 * turbulence->speed() * turbulence->speed()};
  const std::optional<Fingers> fingers = unforced_fingers(settings);
  if (!fingers) return std::nullopt;
  return Motion{5 * fingers->speed,
                3.5 * std::sqrt(fingers->dissipation / settings.flow.viscosity),
                fingers->speed * fingers->speed / 2};
}

// Beyond the flow's modes, each scalar has Kraichnan's spectrum, and two thirds of its force are
// solenoidal. That force balances viscosity, and so does the work |f|^2 / (nu k^2).
double expected_unresolved_work(const SimulationSettings& settings) {
  constexpr double kraichnan = 5.3;
  constexpr int intervals = 32;
  const std::optional<double> dissipation = expected_dissipation(settings);
  if (!dissipation) return 0;
  const std::optional<Fingers> fingers = unforced_fingers(settings);
  const double nu = settings.flow.viscosity;
  const double eta = Turbulence{nu, *dissipation}.kolmogorov_scale();
  // The two-thirds rule keeps a cube of modes, which serves as well as a somewhat larger sphere.
  const double kmax = largest_wavenumber(settings.grid, settings.flow.dealias) *
                      (settings.flow.dealias == Dealias::two_thirds ? 1.2 : 1);
  double work = 0;
  for (const ScalarSettings& scalar : settings.scalars) {
    const double own = squared_frequency(scalar);
    if (own == 0 || scalar.traits().holds_modes) continue;
    const double eddy_diffusivity =
        fingers
            ? std::pow(fingers->speed, 2) /
                  (fingers->growth_rate + nu / scalar.schmidt * std::pow(fingers->wavenumber, 2))
            : (stirring_of(settings).power - *dissipation) / squared_frequency(settings);
    double share = 0;  // of the work that a spectrum with no diffusive end would give
    for (int n = 0; n < intervals; ++n) {
      const double k = kmax / std::sqrt((n + 0.5) / intervals);
      const double x = k * eta * std::sqrt(6 * kraichnan / scalar.schmidt);
      share += (1 + x) * std::exp(-x) / intervals;
    }
    work +=
        2.0 / 3 * kraichnan * own * own * eddy_diffusivity * share * std::pow(eta / (nu * kmax), 2);
  }
  return work / *dissipation;
}

}  // namespace batchelor
