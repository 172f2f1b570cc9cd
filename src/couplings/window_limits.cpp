#include "window_limits.hpp"

#include <algorithm>
#include <numbers>
#include <optional>

namespace batchelor {
namespace {

// The width of a law's narrowest window in one variable, near the values that it has in a region.
// That may depend on the other variables, so it is the median over a few places. Two landmarks that
// merely cross somewhere then make no narrow window.
double width_of_window(const BoundedLaw& law, int variable, const Region& region,
                       const Interval& searched, Landmarks which) {
  constexpr int places = 5;
  std::vector<double> widths;
  for (int place = 1; place <= places; ++place) {
    Region line;
    for (int v = 0; v < Region::first_scalar + std::ssize(law.reads); ++v) {
      const double share = std::fmod(place * (v + 1) * std::numbers::phi, 1.0);
      line[v] = region[v].low + share * region[v].width();
    }
    line[variable] = searched;
    const Windows windows = windows_of(law.bounds, variable, line, which);
    if (windows.exist()) widths.push_back(windows.narrowest);
  }
  std::ranges::sort(widths);
  return widths.empty() ? no_limit : widths[widths.size() / 2];
}

struct WindowLimit {
  const BoundedLaw& law;
  int variable;
  std::span<const BoundedLaw> laws;
  std::span<const Scalar> scalars;
  const Ranges& now;
  const StepSurvey& survey;

  // In long steps, each point is followed through the fixed windows by itself.
  Landmarks which() const {
    return law.scalar().settings().takes_long_steps() ? Landmarks::shifting : Landmarks::all;
  }

  // How far the variable can move in a step, in which the scalars stay within `reach`.
  double move(double dt, const Ranges& reach) const {
    if (variable == Region::time) return dt;
    double speed = 0;
    for (const BoundedLaw& mover : laws) {
      if (mover.acts() && &mover.scalar() == law.reads[variable - Region::first_scalar])
        speed += mover.bounds.value(mover.region(inside(survey.time, dt), reach)).size();
    }
    return dt * speed;
  }

  // A scalar need only land in a window of its own rate, and the stiffness then does the rest.
  double steps_to_cross(const Region& region) const {
    if (variable == Region::first_scalar) return 3;
    const bool jumps = std::isinf(law.bounds.slope(region, variable).size());
    return jumps ? 0.06 / survey.control.tolerance : 8;
  }

  double longest_step() const {
    if (law.bounds.sides(variable, {}, which()).empty()) return no_limit;
    std::optional<double> width;  // which is sought once a landmark is within reach
    return longest_passing(survey, [&](double dt) {
      const Ranges reach = reachable(laws, scalars, now, survey, dt);
      const Region region = law.region(inside(survey.time, dt), reach);
      if (!law.bounds.may_pass_landmark(variable, region, which())) return true;
      const double distance = move(dt, reach);
      const double steps = steps_to_cross(region);
      if (!width) {
        const Interval near = region[variable] + steps * distance * Interval(-1, 1);
        width = width_of_window(law, variable, law.region(survey.time, now), near, which());
      }
      return std::isinf(distance) || steps * distance <= *width;
    });
  }
};

}  // namespace

void limit_by_windows(std::span<const BoundedLaw> laws, std::span<const Scalar> scalars,
                      const Ranges& now, StepSurvey& survey) {
  for (const BoundedLaw& law : laws) {
    if (!law.acts()) continue;
    for (int v = Region::time; v < Region::first_scalar + std::ssize(law.reads); ++v) {
      survey.of_step.push_back(
          {law.cause(), WindowLimit{law, v, laws, scalars, now, survey}.longest_step()});
    }
  }
}

}  // namespace batchelor
