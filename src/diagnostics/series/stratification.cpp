#include "stratification.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace batchelor {
namespace {

double dot(const Real3& a, const Real3& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double if_positive(double numerator, double denominator) {
  return denominator > 0 ? numerator / denominator : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace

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
      const double own = dot(scalar.mean_gradient, scalar.buoyancy);
      squared_frequency += own;
      if (!scalar.is_buoyant()) continue;
      mixing += if_positive(dot(scalar.buoyancy, scalar.buoyancy), 2 * own) *
                value_of(row, scalar.name + ".dissipation");
    }
    row.insert(row.end(),
               {{"froude", if_positive(dissipation, std::sqrt(squared_frequency) * energy)},
                {"buoyancy_reynolds",
                 if_positive(dissipation, settings.flow.viscosity * squared_frequency)},
                {"mixing_efficiency", if_positive(mixing, mixing + dissipation)},
                {"shear_mode_energy", shear_mode_energy}});
  }
  if (const Real3& omega = settings.couplings.rotation; omega != Real3{}) {
    row.push_back({"rossby", if_positive(dissipation, 2 * std::sqrt(dot(omega, omega)) * energy)});
  }
}

}  // namespace batchelor
