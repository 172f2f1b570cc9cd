#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "batchelor/device/reduce.hpp"
#include "batchelor/simulation/runaway.hpp"

namespace batchelor {
namespace {

// These are r.m.s. speeds over the free-fall speed |N| L. Saturated salt fingers stay below the
// first, and saturated convection below the second. Its bursts stay below the third, unless they
// are hardly disturbed.
constexpr double least_speed = 0.25;
constexpr double speed_of_burst = 2;
constexpr double most_speed = 10;

// A burst leaves its finest scales as it breaks up, so it is blamed for this many times 1 / |N|
// more.
constexpr double aftermath = 5;

constexpr double nearly_all = 0.9;

// The energy of the eddies' motion along a unit vector.
struct EnergyAlong {
  View<const Mode> velocity;
  Real3 direction;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& m) const {
    if (m[0] == 0 && m[1] == 0 && m[2] == 0) return {};
    const Mode& u = velocity[m];
    const Complex along = direction[0] * u[0] + direction[1] * u[1] + direction[2] * u[2];
    return {{multiplicity(m) * inner(along, along) / 2}};
  }
};

double energy_along(const Flow& flow, Real3 direction) {
  const double length = std::sqrt(squared_length(direction));
  for (double& component : direction) component /= length;
  Sums<1> sum = reduce(flow.site().stream, flow.modes().box, EnergyAlong{flow.modes(), direction});
  flow.site().runtime.comm().all_reduce(sum.value, Combine::sum);
  return sum.value[0];
}

// What one kind of term has supplied to some budgets, beside all that they have had.
struct Supply {
  double by_term = 0;
  double whole = 0;

  void add(const Budget& budget, const std::string& term, double weight) {
    whole += weight * budget.opening;
    for (std::size_t t = 0; t < budget.terms.size(); ++t) {
      const double gain = weight * std::max(0.0, budget.terms[t]);
      whole += gain;
      if (budget.names[t] == term) by_term += gain;
    }
  }
  bool is_nearly_all() const { return by_term > nearly_all * whole; }
};

double instability_of(const Scalar& scalar) {
  return scalar.started() ? -scalar.settings().squared_frequency() : 0;
}

}  // namespace

bool RunawayWatch::is_needed(std::span<const Scalar> scalars) {
  return std::ranges::any_of(scalars, [](const Scalar& each) { return instability_of(each) > 0; });
}

void RunawayWatch::look(const Flow& flow, const FlowSummary& summary,
                        std::span<const Scalar> scalars, const Ledger& ledger, double time) {
  if (!std::isfinite(summary.fluctuation_energy)) return;
  if (time > end_of_burst_) {
    cause_.clear();
    speed_ = 0;
  }
  double squared_rate = 0;
  Supply variance;  // of the buoyancy, to which a scalar adds in proportion to b^2
  for (const Scalar& scalar : scalars) {
    squared_rate += std::max(0.0, instability_of(scalar));
    variance.add(ledger.scalar(scalar.number()).variance, "gradient",
                 squared_length(scalar.settings().buoyancy));
  }
  Supply energy;
  energy.add(ledger.energy(), "buoyancy", 1);
  const double rate = std::sqrt(squared_rate);
  const double speed = std::sqrt(2 * summary.fluctuation_energy) /
                       (rate * std::ranges::max(flow.site().grid.length));
  if (speed < least_speed || !energy.is_nearly_all() || !variance.is_nearly_all()) return;

  const ScalarSettings& top_heavy =
      std::ranges::max_element(scalars, {}, instability_of)->settings();
  if (speed > speed_of_burst) {
    end_of_burst_ = time + aftermath / rate;
  } else if (energy_along(flow, top_heavy.buoyancy) < nearly_all * summary.fluctuation_energy) {
    return;
  }
  speed_ = std::max(speed_, speed);
  cause_ = fmt::format(
      "the unstable stratification of scalar {} is running away. Its elevator modes, which rise "
      "and "
      "sink through the periodic box without end, have reached {:.2g} times the free-fall speed. "
      "Let them break up in a box that is taller than it is wide, from a start with some noise, or "
      "hold them back with flow.drag or with enough viscosity to make them stable",
      top_heavy.name, speed_);
}

bool RunawayWatch::has_run_away() const { return speed_ > most_speed; }

}  // namespace batchelor
