#include "batchelor/diagnostics/salt_fingers.hpp"

#include <algorithm>
#include <cmath>

namespace batchelor {
namespace {

// A buoyant scalar's part in the stratification.
struct Component {
  double squared_frequency = 0;
  double diffusivity = 0;
};

// A column of fluid with the squared wavenumber q grows at the rate s at which
// s + nu q + sum N^2 / (s + kappa q) = 0.
class Columns {
 public:
  explicit Columns(const SimulationSettings& settings) : viscosity_(settings.flow.viscosity) {
    for (const ScalarSettings& scalar : settings.scalars) {
      if (const double squared = scalar.squared_frequency(); squared != 0)
        components_.push_back({squared, viscosity_ / scalar.schmidt});
    }
  }

  // The q below which columns grow, or zero if none does.
  double marginal() const {
    double drive = 0;
    for (const Component& part : components_) drive -= part.squared_frequency / part.diffusivity;
    return std::sqrt(std::max(drive, 0.0) / viscosity_);
  }

  double growth_rate(double q) const {
    double low = 0;
    double high = 0;
    for (const Component& part : components_) high += std::sqrt(std::abs(part.squared_frequency));
    for (int n = 0; n < 60; ++n) {
      const double rate = (low + high) / 2;
      double residual = rate + viscosity_ * q;
      for (const Component& part : components_)
        residual += part.squared_frequency / (rate + part.diffusivity * q);
      (residual < 0 ? low : high) = rate;
    }
    return low;
  }

  double fastest() const {
    double low = 0;
    double high = marginal();
    while (high - low > 1e-6 * high && high > 1e-12 * marginal()) {
      const double third = (high - low) / 3;
      if (growth_rate(low + third) < growth_rate(high - third)) {
        low += third;
      } else {
        high -= third;
      }
    }
    return high;
  }

 private:
  double viscosity_;
  std::vector<Component> components_;
};

// Fingers saturate when the shear between them breaks them up about as fast as they grow. So their
// speed is a multiple of the growth rate over the wavenumber. Viscosity holds that shear's
// instability back, so the multiple rises with the viscous rate over the growth rate, by a law that
// is fitted to simulations.
double saturated_speed(double viscosity, double q, double rate) {
  return 5.2 * std::pow(1 + viscosity * q / rate, 0.4) * rate / std::sqrt(q);
}

}  // namespace

double squared_frequency(const SimulationSettings& settings) {
  double sum = 0;
  for (const ScalarSettings& scalar : settings.scalars) sum += scalar.squared_frequency();
  return sum;
}

std::optional<Fingers> unbounded_fingers(const SimulationSettings& settings) {
  const double nu = settings.flow.viscosity;
  if (nu == 0 || !(squared_frequency(settings) > 0)) return std::nullopt;
  const Columns columns(settings);
  if (!std::isnormal(columns.marginal())) return std::nullopt;
  const double q = columns.fastest();
  const double rate = columns.growth_rate(q);
  const double speed = saturated_speed(nu, q, rate);
  // The work that buoyancy does on such columns all goes to viscosity in the end.
  const double dissipation = speed * speed * (rate + nu * q);
  if (!std::isnormal(dissipation)) return std::nullopt;
  return Fingers{std::sqrt(q), rate, speed, dissipation};
}

std::optional<Fingers> expected_fingers(const SimulationSettings& settings) {
  const std::optional<Fingers> fingers = unbounded_fingers(settings);
  if (!fingers) return std::nullopt;
  const Real3& push = std::ranges::find_if(settings.scalars, &ScalarSettings::is_buoyant)->buoyancy;
  const auto vertical = std::ranges::max_element(push, {}, [](double b) { return std::abs(b); });
  Real3 widths = settings.grid.length;
  widths.at(vertical - push.begin()) = 0;
  const double wavelengths = std::ranges::max(widths) * fingers->wavenumber / two_pi;
  return wavelengths >= 0.75 ? fingers : std::nullopt;
}

}  // namespace batchelor
