#include "stratification.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>

namespace batchelor {
namespace {

double dot(const Real3& a, const Real3& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

double if_positive(double numerator, double denominator) {
  return denominator > 0 ? numerator / denominator : not_a_number;
}

double if_nonzero(double numerator, double denominator) {
  return denominator != 0 ? numerator / denominator : not_a_number;
}

Real3 flux_of(const ScalarSettings& scalar, const std::vector<Column>& row) {
  const std::string name = scalar.name + ".flux_";
  return {value_of(row, name + "x"), value_of(row, name + "y"), value_of(row, name + "z")};
}

double eddy_diffusivity(const ScalarSettings& scalar, const std::vector<Column>& row) {
  const Real3& gradient = scalar.mean_gradient;
  return if_positive(-dot(gradient, flux_of(scalar, row)), dot(gradient, gradient));
}

// Heat comes first in this order and salt last. Heat diffuses faster, or else stabilises more.
auto from_heat_to_salt(const Scalar* scalar) {
  const ScalarSettings& s = scalar->settings();
  return std::tuple(s.schmidt, -dot(s.mean_gradient, s.buoyancy), s.name);
}

}  // namespace

void add_transport(std::span<const Scalar> scalars, std::vector<Column>& row) {
  std::vector<const Scalar*> buoyant;
  for (const Scalar& scalar : scalars) {
    const ScalarSettings& settings = scalar.settings();
    if (settings.is_buoyant()) buoyant.push_back(&scalar);
    if (settings.mean_gradient == Real3{}) continue;
    const double eddy = eddy_diffusivity(settings, row);
    const double nusselt = 1 + if_positive(eddy, scalar.diffusivity());
    row.push_back({settings.name + ".eddy_diffusivity", scalar.started() ? eddy : 0});
    row.push_back({settings.name + ".nusselt", scalar.started() ? nusselt : 0});
  }
  if (buoyant.size() < 2) return;
  std::ranges::sort(buoyant, {}, from_heat_to_salt);
  const ScalarSettings& heat = buoyant.front()->settings();
  const ScalarSettings& salt = buoyant.back()->settings();
  const bool have_started = buoyant.front()->started() && buoyant.back()->started();
  const double of_diffusivities =
      if_nonzero(eddy_diffusivity(salt, row), eddy_diffusivity(heat, row));
  const double of_fluxes =
      if_nonzero(-dot(heat.buoyancy, flux_of(heat, row)), dot(salt.buoyancy, flux_of(salt, row)));
  row.push_back({"eddy_diffusivity_ratio", have_started ? of_diffusivities : not_a_number});
  row.push_back({"flux_ratio", have_started ? of_fluxes : not_a_number});
}

// A scalar with the buoyancy b and the mean gradient G gives N^2 = G . b. Its potential energy is
// |b|^2 <theta^2> / (2 N^2).
void add_stratification_and_rotation(const SimulationSettings& settings, double shear_mode_energy,
                                     std::vector<Column>& row) {
  const double dissipation = value_of(row, "dissipation");
  const double energy = value_of(row, "fluctuation_energy");
  if (std::ranges::any_of(settings.scalars, &ScalarSettings::is_buoyant)) {
    double squared_frequency = 0;
    double mixing = 0;  // the dissipation of potential energy
    for (const ScalarSettings& scalar : settings.scalars) {
      const double own = scalar.squared_frequency();
      squared_frequency += own;
      if (!scalar.is_buoyant()) continue;
      mixing += if_positive(dot(scalar.buoyancy, scalar.buoyancy), 2 * own) *
                value_of(row, scalar.name + ".dissipation");
    }
    row.insert(
        row.end(),
        {{"froude", if_positive(dissipation, std::sqrt(squared_frequency) * energy)},
         {"buoyancy_reynolds",
          if_positive(dissipation, settings.flow.viscosity * squared_frequency)},
         {"mixing_efficiency", if_positive(mixing, mixing + dissipation)},
         {"shear_mode_energy", shear_mode_energy},
         {"ozmidov_scale", std::sqrt(if_positive(dissipation, std::pow(squared_frequency, 1.5)))}});
  }
  if (const Real3& omega = settings.couplings.rotation; omega != Real3{}) {
    row.push_back({"rossby", if_positive(dissipation, 2 * std::sqrt(dot(omega, omega)) * energy)});
  }
}

}  // namespace batchelor
