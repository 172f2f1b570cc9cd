#include "batchelor/numerics/formula_step.hpp"

#include <numeric>
#include <optional>
#include <queue>
#include <vector>

#include "batchelor/numerics/budget.hpp"

namespace batchelor {
namespace {

// A bound over a region. It is told when the region will be divided no further.
using Bound = std::function<double(const Region& region, bool is_final)>;

// Tightens a bound by halving the region in which it is largest, again and again. Space is divided
// down to the grid's cells, a scalar's range into 64 parts, and time not at all.
double tightened(const FormulaBounds& formula, const Region& whole, const Grid& grid, double enough,
                 bool divides_scalars, const Bound& bound) {
  constexpr int most_divisions = 200;
  // The variable along which a region has the most parts left, or -1 if it has none.
  const auto widest = [&](const Region& region) {
    int found = -1;
    double most = 1.5;
    for (int v = 0; v < (divides_scalars ? Region::variables : 3); ++v) {
      const double parts = region[v].width() / (v < 3 ? grid.spacing(v) : whole[v].width() / 64);
      if (v == Region::time || !formula.reads(v) || !(parts > most)) continue;
      found = v;
      most = parts;
    }
    return found;
  };
  struct Piece {
    double bound;
    int depth;  // among equal bounds the smallest piece goes first, which ends the search soonest
    Region region;

    bool operator<(const Piece& other) const {
      return std::pair(bound, depth) < std::pair(other.bound, other.depth);
    }
  };
  std::priority_queue<Piece> pieces;
  pieces.push({bound(whole, false), 0, whole});
  double largest = 0;
  for (int divisions = 0; !pieces.empty() && pieces.top().bound > largest;) {
    const Piece piece = pieces.top();
    pieces.pop();
    if (piece.bound <= enough) return piece.bound;
    const int variable = divisions < most_divisions ? widest(piece.region) : -1;
    if (variable < 0) {
      largest = std::max(largest, bound(piece.region, true));
      continue;
    }
    ++divisions;
    const Interval divided = piece.region[variable];
    for (const double end : {divided.low, divided.high}) {
      Region half = piece.region;
      half[variable] = hull(end, divided.middle());
      pieces.push({bound(half, false), piece.depth + 1, half});
    }
  }
  return largest;
}

// Compares what a fixed step's stages make of a formula with its true integral, over the steps on
// either side of the present one. The integrands are the formula's highest and lowest values.
class StagesAgainstIntegral {
 public:
  StagesAgainstIntegral(const FormulaBounds& formula, const Region& region, double start_time,
                        const StepSurvey& survey)
      : formula_(formula), region_(region) {
    constexpr double steps_each_way = 32;
    const double dt = survey.horizon / double(survey.fixed_substeps());
    const double before =
        std::min(steps_each_way, std::floor((survey.time - start_time) / dt + 1e-9));
    const double first = survey.time - before * dt;
    const double last = std::min(survey.end, survey.time + survey.horizon + steps_each_way * dt);
    peak_ = envelope(inside(first, last - first)).size();
    Budget by_stages({"lowest", "highest"});
    for (Index n = 0; first + double(n) * dt < last - 1e-9 * dt; ++n) {
      const double time = first + double(n) * dt;
      const Substep substep{std::min(dt, last - time), time};
      integrate(inside(time, substep.dt), 0);
      BudgetIntegral integral(by_stages);
      for (const Stage& stage : carpenter_kennedy) {
        const Interval value = substep.dt * envelope(just_after(substep.time_at(stage)));
        integral.advance(stage, std::array{value.low, value.high});
      }
    }
    error_ = std::max(std::abs(by_stages.terms[0] - exact_.low),
                      std::abs(by_stages.terms[1] - exact_.high));
  }

  double relative_error() const { return error_ / dose_; }
  // How long the formula acts at full strength.
  double duration() const { return dose_ / strongest_; }

 private:
  Interval envelope(const Interval& times) const { return formula_.value(region_.during(times)); }

  // Halves the times until the bounds show the integrands to be nearly level.
  void integrate(const Interval& times, int depth) {
    constexpr int deepest = 40;
    const Interval middle = envelope(times.middle());
    const bool is_level = !(envelope(times).width() - middle.width() > 0.02 * peak_);
    if (is_level || depth == deepest || --halvings_left_ < 0) {
      exact_ = exact_ + times.width() * middle;
      dose_ += times.width() * middle.size();
      strongest_ = std::max(strongest_, middle.size());
      return;
    }
    integrate({times.low, times.middle()}, depth + 1);
    integrate({times.middle(), times.high}, depth + 1);
  }

  const FormulaBounds& formula_;
  Region region_;
  double peak_ = 0;
  int halvings_left_ = 100000;
  Interval exact_;
  double dose_ = 0;
  double strongest_ = 0;
  double error_ = 0;
};

}  // namespace

// Marches through the times, in strides that the bounds show to be free of switches.
double next_switch(const FormulaBounds& formula, const Interval& times) {
  const auto may_switch = [&](double from, double to) {
    return std::ranges::any_of(formula.switches({from, to}),
                               [](const Interval& pieces) { return pieces.width() > 0; });
  };
  const std::vector<Interval> at_first = formula.switches(times.low);
  double from = times.low;
  double stride = times.width();
  // Bounds can be too wide to clear even a short stride, as those of t - t are. Such a stride is
  // cleared by its ends, and the strides that are trusted so grow, or the search would never end.
  double trusted = 0;
  while (!at_first.empty() && from < times.high) {
    double to = std::min(from + stride, times.high);
    if (may_switch(from, to)) {
      stride = (to - from) / 2;
      if (stride > std::max(trusted, just_after(from) - from)) continue;
      if (formula.switches(to) != at_first) {
        while (std::nextafter(from, to) < to) {
          const double middle = std::midpoint(from, to);
          (formula.switches(middle) == at_first ? from : to) = middle;
        }
        return to;
      }
      trusted = 1.1 * std::max(trusted, stride);
    }
    stride = 2 * (to - from);
    from = to;
  }
  return no_limit;
}

double fastest_change(const FormulaBounds& formula, const Region& region, const Grid& grid,
                      double enough) {
  if (!formula.reads(Region::time)) return 0;
  const Region in_time = Region{}.during(1);
  return tightened(formula, region, grid, enough, false, [&](const Region& part, bool is_final) {
    return formula.change(part, in_time, is_final ? &grid : nullptr).rate;
  });
}

double steepest_slope(const FormulaBounds& formula, const Region& region, int variable,
                      const Grid& grid, double enough) {
  return tightened(formula, region, grid, enough, true, [&](const Region& part, bool /*is_final*/) {
    return formula.slope(part, variable).size();
  });
}

Windows windows_of(const FormulaBounds& formula, int variable, Region region, Landmarks which) {
  constexpr double far = 1e30;
  constexpr double same = 1e-7;  // landmarks that differ by less than this share are one
  const auto at = [&](const Interval& values) -> const Region& {
    region[variable] = values;
    return region;
  };
  const auto sides_at = [&](double value) { return formula.sides(variable, at(value), which); };
  Windows windows;
  std::optional<double> last;
  std::vector left{within({-far, far}, region[variable])};  // with the lowest at the back
  for (int halvings = 0; !left.empty() && halvings < 20000; ++halvings) {
    const Interval values = left.back();
    left.pop_back();
    if (!formula.may_pass_landmark(variable, at(values), which)) continue;
    const double middle = values.middle();
    const double blur = same * values.size() + 1 / far;
    if (values.width() > blur / 4) {
      left.insert(left.end(), {{middle, values.high}, {values.low, middle}});
    } else if (sides_at(values.low) != sides_at(values.high)) {
      if (last && middle - *last > blur) windows.merge({*last, middle, middle - *last});
      last = middle;
    }
  }
  return windows;
}

bool passes_level(const FormulaBounds& formula, const Grid& grid, double level, double sign) {
  const auto excess = [&](const Region& part, bool is_final) {
    Region where = part;
    for (int d = 0; is_final && d < 3; ++d) where[d] = part[d].middle();
    return (sign * (formula.value(where) - level)).high;
  };
  return tightened(formula, Region::of_box(grid, 0), grid, 0, false, excess) > 0;
}

double longest_passing(const StepSurvey& survey, const std::function<bool(double dt)>& passes) {
  if (passes(survey.horizon)) return no_limit;
  const double shortest = shortest_step(survey.time, survey.horizon);
  double failing = survey.horizon;
  double passing = on_ladder(failing / 2);
  for (double fall = 4; passing > shortest && !passes(passing); fall *= fall) {
    failing = passing;
    passing = on_ladder(std::max(shortest, passing / fall));
  }
  for (double middle = 0;
       (middle = on_ladder(1.01 * std::sqrt(passing) * std::sqrt(failing))) > passing;) {
    (passes(middle) ? passing : failing) = middle;
  }
  return passing;
}

void end_on_switch(const FormulaBounds& formula, const std::string& name, StepSurvey& survey) {
  const Interval times{just_after(survey.time), just_after(survey.time + survey.horizon)};
  survey.end_by("a switch in " + name, next_switch(formula, times));
}

void follow_in_time(const FormulaBounds& formula, const std::string& name, const Region& region,
                    const Grid& grid, double start_time, Quadrature quadrature,
                    StepSurvey& survey) {
  if (!formula.reads(Region::time)) return;
  // A substep may turn a sine by this angle, and a long step by three times as much. One value in
  // a step errs by a twelfth of the angle's square.
  const double angle = 0.3 * survey.control.leniency(4);
  const double step_angle = quadrature == Quadrature::once_a_step ? 0.2 * survey.control.leniency(2)
                            : survey.takes_long_steps             ? 3 * angle
                                                                  : angle;
  const auto during = [&](double dt) { return region.during(inside(survey.time, dt)); };
  const auto judged = [&](double dt) {
    FormulaBounds in_step = formula;
    in_step.judge_tails_against(during(dt));
    return in_step;
  };
  const auto rate = [&](double dt, double enough) {
    return fastest_change(judged(dt), during(dt), grid, enough / dt);
  };
  // Paths follow any change by themselves. But what a pulse adds is diffused for the whole of the
  // step or for none of it, so the step must still resolve a pulse.
  const auto is_followed = [&](double dt) {
    return (quadrature == Quadrature::along_paths && !judged(dt).swells(during(dt))) ||
           dt * rate(dt, step_angle) <= step_angle;
  };
  const double longest = longest_passing(survey, is_followed);
  survey.of_step.push_back({name, longest});
  if (quadrature == Quadrature::once_a_step) survey.of_step.back().hard = 3 * longest;
  if (quadrature != Quadrature::at_stages) return;
  if (survey.takes_long_steps) {
    const double dt = std::min(longest, survey.horizon);
    survey.of_substep.push_back({name, std::max(dt / 4, angle / rate(dt, 2 * angle))});
  }

  // What falls between a fixed step's stages leaves no trace in the budgets, so it is sought here.
  const Interval times = inside(survey.time, survey.horizon);
  if (!survey.control.dt ||
      (longest > survey.horizon / 2 && next_switch(formula, times) == no_limit))
    return;
  Region one_state = region;
  for (int v = Region::first_scalar; v < Region::variables; ++v) one_state[v] = region[v].middle();
  const StagesAgainstIntegral stages(formula, one_state, start_time, survey);
  if (stages.relative_error() > most_error_of_fixed_step) {
    const double dt = survey.horizon / double(survey.fixed_substeps());
    survey.of_substep.push_back(
        {.cause = name, .hard = std::min({stages.duration() / 32, longest, dt / 2})});
  }
}

}  // namespace batchelor
