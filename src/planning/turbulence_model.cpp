#include "batchelor/planning/turbulence_model.hpp"

#include <algorithm>
#include <cmath>

#include "batchelor/core/overloaded.hpp"
#include "batchelor/diagnostics/resolution_warnings.hpp"
#include "batchelor/diagnostics/salt_fingers.hpp"
#include "batchelor/numerics/exponential.hpp"

namespace batchelor {
namespace {

constexpr double most_share_for_mixing = 0.23;
constexpr double kraichnan_constant = 5.3;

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
                  (scalar.squared_frequency() == 0 || scalar.source || scalar.forcing);
         });
}

// The work of a scalar's force beyond a wavenumber k is the integral of its spectrum over k^2. This
// is the share of that which Kraichnan's spectrum keeps, of one that diffusion would not end.
double undiffused_share(double k_eta, double schmidt) {
  constexpr int intervals = 32;
  double share = 0;
  for (int n = 0; n < intervals; ++n) {
    const double x = k_eta * std::sqrt(6 * kraichnan_constant / schmidt * intervals / (n + 0.5));
    share += (1 + x) * std::exp(-x) / intervals;
  }
  return share;
}

// The eddy diffusivity of a scalar in stratified turbulence. In a weak stratification it is that of
// a passive scalar, and in a strong one mixing takes about a fifth of the power. But at a high
// Schmidt number the finest sheets sink back before they diffuse, and return some of that power.
double eddy_diffusivity(const SimulationSettings& settings, const ScalarSettings& scalar) {
  const Stirring stirring = stirring_of(settings);
  const double stratification = squared_frequency(settings) / stirring.power;
  const double passive = 2.6 * std::cbrt(stirring.power / std::pow(stirring.wavenumber, 4));
  const double returned =
      10 * settings.flow.viscosity * stratification * undiffused_share(0.6, scalar.schmidt);
  return passive / (1 + passive * stratification / most_share_for_mixing) / (1 + returned);
}

// The same for fingers, from the column that grows fastest.
double eddy_diffusivity(const Fingers& fingers, double diffusivity) {
  return fingers.speed * fingers.speed /
         (fingers.growth_rate + diffusivity * fingers.wavenumber * fingers.wavenumber);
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

// Constant power in the box's lowest modes can make them take all the energy. The flow then becomes
// steady, at about twice the R_lambda that turbulence would have.
double least_taylor_reynolds(const SimulationSettings& settings) {
  const auto* forcing = std::get_if<forcing::ConstantPower>(&settings.flow.forcing);
  return forcing && forcing->band.min_wavenumber <= settings.grid.shell_width() ? 13 : 10;
}

std::optional<double> expected_dissipation(const SimulationSettings& settings) {
  if (const std::optional<Fingers> fingers = unforced_fingers(settings))
    return fingers->dissipation;
  double dissipation = stirring_of(settings).power;
  if (!(dissipation > 0) || settings.flow.viscosity == 0 || !has_plain_budget(settings))
    return std::nullopt;
  for (const ScalarSettings& scalar : settings.scalars) {
    const double own = scalar.squared_frequency();
    if (own < 0) return std::nullopt;
    if (own > 0) dissipation -= own * eddy_diffusivity(settings, scalar);
  }
  return dissipation;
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
  // The margin allows for a viscosity that is rounded to three digits.
  if (!(turbulence.taylor_reynolds() >= 0.99 * least_taylor_reynolds(settings)))
    return std::nullopt;
  return turbulence;
}

std::optional<Motion> expected_motion(const SimulationSettings& settings) {
  if (const std::optional<Turbulence> turbulence = expected_turbulence(settings))
    return Motion{turbulence->largest_speed(), turbulence->largest_gradient(),
                  1.5 * turbulence->speed() * turbulence->speed()};
  const std::optional<Fingers> fingers = unforced_fingers(settings);
  if (!fingers) return std::nullopt;
  const double nu = settings.flow.viscosity;
  // The step follows the waves on the steepest front that the flow's modes can hold.
  const double kmax = largest_wavenumber(settings.grid, settings.flow.dealias);
  double squared = 0;
  for (const ScalarSettings& scalar : settings.scalars) {
    const double displacement = eddy_diffusivity(*fingers, nu / scalar.schmidt) / fingers->speed;
    squared += std::abs(scalar.squared_frequency()) * (1 + 3.3 * kmax * displacement);
  }
  // Viscosity damps those waves within a step, as it would at about the highest wavenumber.
  squared *= phi1(0.7 * nu * kmax * kmax * default_deformation / std::sqrt(squared));
  return Motion{5 * fingers->speed, 3 * std::sqrt(fingers->dissipation / nu),
                fingers->speed * fingers->speed / 2, std::sqrt(squared)};
}

// Beyond the flow's modes, each scalar has Kraichnan's spectrum, and two thirds of its force are
// solenoidal. That force balances viscosity, and so does the work |f|^2 / (nu k^2).
double expected_unresolved_work(const SimulationSettings& settings) {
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
    const double own = scalar.squared_frequency();
    if (own == 0 || scalar.traits().holds_modes) continue;
    const double mixing = fingers ? eddy_diffusivity(*fingers, nu / scalar.schmidt)
                                  : eddy_diffusivity(settings, scalar);
    work += 2.0 / 3 * kraichnan_constant * own * own * mixing *
            undiffused_share(kmax * eta, scalar.schmidt) * std::pow(eta / (nu * kmax), 2);
  }
  // Fingers hold more variance just beyond the grid than that spectrum does.
  return (fingers ? 1.7 : 1) * work / *dissipation;
}

}  // namespace batchelor
