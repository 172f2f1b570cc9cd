#include "bounded_rates.hpp"

#include <algorithm>

namespace batchelor {

BoundedLaw::BoundedLaw(const Formula& formula, bool of_reaction, std::span<const Scalar> all)
    : bounds(formula), is_reaction(of_reaction) {
  for (const std::string& name : formula.scalars) reads.push_back(&all[number_of(all, name)]);
}

double BoundedLaw::start_time() const {
  double latest = 0;
  for (const Scalar* read : reads) latest = std::max(latest, read->settings().start_time);
  return latest;
}

std::string BoundedLaw::cause() const {
  const std::string& name = scalar().settings().name;
  return is_reaction ? cause::reactions(name) : cause::source(name);
}

Region BoundedLaw::region(const Interval& times, const Ranges& ranges) const {
  Region region = Region::of_box(scalar().grid(), times);
  for (int n = 0; n < std::ssize(reads); ++n)
    region[Region::first_scalar + n] = ranges.at(reads[n]->number());
  return region;
}

std::vector<BoundedLaw> bounded_laws(std::span<const Scalar> scalars) {
  std::vector<BoundedLaw> laws;
  for (const Scalar& scalar : scalars) {
    for (const Formula& law : scalar.sources().reaction_laws) laws.emplace_back(law, true, scalars);
    if (const auto& source = scalar.settings().source) laws.emplace_back(*source, false, scalars);
  }
  return laws;
}

// Advection and diffusion make no new extremes. The highest value can rise only by the rate that a
// scalar has at that value, and likewise the lowest. A second round lets one scalar's change feed
// another's.
Ranges reachable(std::span<const BoundedLaw> laws, std::span<const Scalar> scalars,
                 const Ranges& now, const StepSurvey& survey, double dt) {
  Ranges carried = now;
  for (const Scalar& scalar : scalars) {
    const ScalarSettings& settings = scalar.settings();
    double rise = 0;  // of the mean gradient, over a cell of the flow's grid
    for (int d = 0; d < 3; ++d) {
      rise = std::max(rise, std::abs(settings.mean_gradient.at(d)) * scalar.grid().spacing(d) *
                                double(settings.refine));
    }
    carried[scalar.number()] = now[scalar.number()] + rise * survey.speed * Interval(-dt, dt);
  }
  Ranges reach = carried;
  for (int round = 0; round < 2; ++round) {
    Ranges rates(now.size());  // each end is the rate at that end of the range
    for (const BoundedLaw& law : laws) {
      if (!law.acts()) continue;
      const std::size_t own = law.scalar().number();
      Region region = law.region(inside(survey.time, dt), reach);
      const auto rate_between = [&](double a, double b) {
        region[Region::first_scalar] = hull(a, b);
        return law.bounds.value(region);
      };
      rates[own].low += rate_between(now[own].low, reach[own].low).low;
      rates[own].high += rate_between(now[own].high, reach[own].high).high;
    }
    for (std::size_t n = 0; n < reach.size(); ++n) {
      reach[n] =
          carried[n] + dt * Interval(std::min(0.0, rates[n].low), std::max(0.0, rates[n].high));
    }
  }
  return reach;
}

}  // namespace batchelor
