// What the bounds of a formula say about the step: where it must end, and how long it may be.
#pragma once

#include <functional>

#include "batchelor/numerics/formula_bounds.hpp"
#include "batchelor/numerics/step_survey.hpp"
#include "batchelor/numerics/window.hpp"

namespace batchelor {

// A formula is evaluated just after a stage's time. So a step that begins on a switch sees only its
// own side of it, whichever way the clock has rounded.
inline constexpr double switch_margin = 4e-13;
inline double just_after(double time) {
  return time * (1 + switch_margin) + std::numeric_limits<double>::min();
}
// The times of a step, without the two moments at its ends.
inline Interval inside(double time, double dt) {
  return {just_after(time), std::max(just_after(time), (time + dt) * (1 - switch_margin))};
}
// No search for a step from that time, of at most that length, goes below this.
inline double shortest_step(double time, double longest) {
  return std::max(100 * switch_margin * time, 1e-60 * longest);
}

// The first of those times at which a switch has been thrown, or infinity. A switch is a step,
// sign, floor, mod, abs, min or max of an argument that depends on t alone.
double next_switch(const FormulaBounds& formula, const Interval& times);

// The next two divide the region to tighten their bounds, and stop once they are below `enough`.
// The first bounds the rate of FormulaBounds::Change at fixed points, and the second the size of
// the derivative with one variable.
double fastest_change(const FormulaBounds& formula, const Region& region, const Grid& grid,
                      double enough);
double steepest_slope(const FormulaBounds& formula, const Region& region, int variable,
                      const Grid& grid, double enough);

// The windows between a formula's landmarks, in the values that one variable has in the region.
// Any other variable that shifts those landmarks must have a single value there.
Windows windows_of(const FormulaBounds& formula, int variable, Region region, Landmarks which);
// Whether a formula of x, y and z is found to reach a value of that sign beyond `level`.
bool passes_level(const FormulaBounds& formula, const Grid& grid, double level, double sign);

// The longest step on the ladder of `on_ladder` that passes a test, or no limit if the survey's
// horizon does.
double longest_passing(const StepSurvey& survey, const std::function<bool(double dt)>& passes);

// How a scheme integrates a formula in time. The flow feels the source of a buoyant scalar that
// takes long steps only once a step.
enum class Quadrature : std::uint8_t { at_stages, along_paths, once_a_step };

// Ends an adaptive step on the formula's next switch.
void end_on_switch(const FormulaBounds& formula, const std::string& name, StepSurvey& survey);
// Adds the limits within which a step follows the formula's change with t. `region` has the box and
// the ranges of the scalars, and the formula has acted since `start_time`.
void follow_in_time(const FormulaBounds& formula, const std::string& name, const Region& region,
                    const Grid& grid, double start_time, Quadrature quadrature, StepSurvey& survey);

}  // namespace batchelor
