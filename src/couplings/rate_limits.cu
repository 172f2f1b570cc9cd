// The limits that the scalars' sources and reactions set on the step. They come from bounds on the
// rates, over the whole box and over all the values that the scalars can reach in the step.
#include <algorithm>
#include <optional>

#include "front_guard.hpp"
#include "registry.hpp"
#include "scalar_ranges.hpp"
#include "window_limits.hpp"

namespace batchelor {
namespace {

// Long steps solve each point by itself, however stiff it is. But what a mean gradient or a random
// forcing adds arrives in the middle of the step, and must not relax much in the half that is left.
// Nor can their nodes tell when a threshold that moves with t passes a point. And the flow takes
// what a buoyant scalar gains in a step as gained at a steady rate.
bool limits_step_by_stiffness(const BoundedLaw& law) {
  const ScalarSettings& settings = law.scalar().settings();
  return !settings.takes_long_steps() || settings.mean_gradient != Real3{} || settings.forcing ||
         law.bounds.has_moving_threshold() || settings.is_buoyant();
}

Quadrature quadrature_of(const ScalarSettings& scalar) {
  if (scalar.has_predictor()) return Quadrature::once_a_step;
  return scalar.takes_long_steps() ? Quadrature::along_paths : Quadrature::at_stages;
}

// Whether a law is a reaction between scalars, which acts in the zone where they mix.
bool makes_reaction_zone(const BoundedLaw& law) {
  return law.reads.size() > 1 && law.bounds.is_nonlinear();
}

// How well the limits on a law need to know the range of one of its scalars.
ScalarRanges::Need need_of_range(const BoundedLaw& law, int variable) {
  using enum ScalarRanges::Need;
  if (!law.bounds.reads(variable)) return none;
  const Scalar& scalar = law.scalar();
  const bool takes_long_steps = scalar.settings().takes_long_steps();
  const bool changes_in_time = law.bounds.reads(Region::time) &&
                               (!takes_long_steps || law.bounds.mixes_scalars_with_others());
  if (changes_in_time || makes_reaction_zone(law) || scalar.sources().has_unstable_state ||
      scalar.settings().is_buoyant() || !law.bounds.sides(variable, {}, Landmarks::all).empty())
    return exact;
  if (!law.bounds.is_nonlinear() || !limits_step_by_stiffness(law)) return none;
  return takes_long_steps && !scalar.settings().forcing ? bounded : exact;
}

class RateLimits final : public Coupling {
 public:
  RateLimits(const CouplingContext& context, std::vector<BoundedLaw> laws)
      : scalars_(context.scalars),
        laws_(std::move(laws)),
        guards_(FrontGuard::for_scalars(scalars_, laws_)),
        ranges_(scalars_) {
    for (const BoundedLaw& law : laws_) {
      for (int n = 0; n < std::ssize(law.reads); ++n)
        ranges_.require(*law.reads[n], need_of_range(law, Region::first_scalar + n));
    }
  }

  void save(ArchiveWriter& archive) override {
    for (const FrontGuard& guard : guards_) guard.save(archive);
    ranges_.save(archive);
  }

  void restore(ArchiveReader& archive) override {
    for (FrontGuard& guard : guards_) guard.restore(archive);
    ranges_.restore(archive);
  }

  void find_events(StepSurvey& survey) override {
    for (const BoundedLaw& law : laws_) {
      if (law.acts()) end_on_switch(law.bounds, law.cause(), survey);
    }
  }

  void limit_step(StepSurvey& survey) override {
    now_ = ranges_.measure(survey);
    speed_ = survey.speed;
    for (BoundedLaw& law : laws_) {
      if (!law.acts()) continue;
      const Grid& grid = law.scalar().grid();
      law.bounds.judge_against(Region::of_box(grid, {0, survey.end}));
      follow_in_time(law.bounds, law.cause(), law.region({}, now_), grid, law.start_time(),
                     quadrature_of(law.scalar().settings()), survey);
    }
    limit_by_stiffness(survey);
    limit_by_windows(laws_, scalars_, now_, survey);
    if (survey.control.dt) add_sure_rates(survey);
    if (survey.control.dt) limit_by_growth(survey);
    limit_by_heating(survey);
  }

  void step_planned(const Step& step) override {
    for (FrontGuard& guard : guards_) {
      if (guard.scalar().started()) guard.follow(laws_, now_, step);
    }
    // Bounds on the ranges will do for as long as the limit that they give is far from the step.
    const StepSurvey start{.time = step.time, .speed = speed_};
    ranges_.expect(longest_by_stiffness_ > 1.2 * step.dt
                       ? std::optional(reachable(laws_, scalars_, now_, start, step.dt))
                       : std::nullopt);
  }

  Cost cost() const override { return ranges_.cost(); }

 private:
  // By Gershgorin's theorem no eigenvalue of the Jacobian exceeds the sum of the slopes' sizes.
  double stiffness(const BoundedLaw& law, const Ranges& reach, const Interval& times,
                   const StepSurvey& survey, double enough) const {
    const Region region = law.region(times, reach);
    double sum = 0;
    for (int n = 0; n < std::ssize(law.reads); ++n) {
      const int variable = Region::first_scalar + n;
      if (!law.bounds.reads(variable)) continue;
      const double slope = steepest_slope(law.bounds, region, variable, law.scalar().grid(),
                                          enough / double(law.reads.size()));
      sum += std::isfinite(slope) ? slope : slope_of_jump(law, region, n, survey);
    }
    return sum;
  }

  // A step errs at first order where a point passes a kink. That averages out over a field, unless
  // the field moves by more than its own spread, so that all its points pass the kink together.
  // The slope then counts many times over, under every scheme.
  double slope_at_kinks(const BoundedLaw& law, const Region& region) const {
    constexpr double weight = 16;
    double sum = 0;
    for (int n = 0; n < std::ssize(law.reads); ++n) {
      const int variable = Region::first_scalar + n;
      const bool moves_as_one = region[variable].width() > 2 * now_[law.reads[n]->number()].width();
      if (!moves_as_one || !law.bounds.may_pass_landmark(variable, region, Landmarks::all))
        continue;
      const double slope = law.bounds.slope(region, variable).size();
      if (std::isfinite(slope)) sum += weight * slope;
    }
    return sum;
  }

  // A jump or a root has no largest slope. It counts as a rate that changes by its whole range over
  // a hundredth of the values that the scalar has had. A scalar that starts on the jump and stays
  // there has had no range of values, so the slope has two further limits.
  double slope_of_jump(const BoundedLaw& law, const Region& region, int n,
                       const StepSurvey& survey) const {
    const Interval& values = region[Region::first_scalar + n];
    const Interval had = hull(ranges_.seen(*law.reads[n]).value_or(values), values);
    const double resolution =
        survey.control.tolerance * std::max(10 * had.width(), 0.3 * had.size());
    return std::fmin(law.bounds.value(region).width() / resolution,
                     1e5 / std::max(survey.horizon, survey.time));
  }

  // The rate of the stiffest scalar times a substep is kept to `most`. A long step may be a few
  // times as long, since only its substeps must resolve a scalar that the stages advance.
  void limit_by_stiffness(StepSurvey& survey) {
    const double most = survey.control.most_reaction();
    const auto most_in_step = [&](const Scalar& scalar) {
      if (scalar.settings().takes_long_steps()) return survey.control.deformation / 2;
      return survey.takes_long_steps ? 4 * most : most;
    };
    std::vector<double> rates(scalars_.size());
    std::string stiffest;
    const auto is_resolved = [&](double dt) {
      const Ranges reach = reachable(laws_, scalars_, now_, survey, dt);
      std::ranges::fill(rates, 0);
      for (const BoundedLaw& law : laws_) {
        const Scalar& scalar = law.scalar();
        if (!law.acts()) continue;
        const double allowed = most_in_step(scalar) / dt;
        double& rate = rates[scalar.number()];
        const Interval times = inside(survey.time, dt);
        rate += slope_at_kinks(law, law.region(times, reach));
        if (limits_step_by_stiffness(law))
          rate += stiffness(law, reach, times, survey, allowed / 2);
        if (rate > allowed) stiffest = law.cause();
      }
      return std::ranges::none_of(
          scalars_, [&](const Scalar& s) { return rates[s.number()] > most_in_step(s) / dt; });
    };
    const double longest = longest_passing(survey, is_resolved);
    survey.of_step.push_back({stiffest, longest});
    longest_by_stiffness_ = longest;
    if (longest < no_limit) is_resolved(longest);

    for (const Scalar& scalar : scalars_) {
      survey.reaction_rates.at(scalar.number()).most = rates[scalar.number()];
    }
    for (const BoundedLaw& law : laws_) {
      if (!law.acts() || limits_step_by_stiffness(law) || !makes_reaction_zone(law)) continue;
      survey.reaction_rates.at(law.scalar().number()).most +=
          stiffness(law, now_, inside(survey.time, survey.horizon), survey, 1 / survey.horizon);
    }
  }

  // The budgets forgive a fixed step a share of all that it adds, but the errors of exponential
  // growth compound. The stages fall short of exp(z) by about the share z^5 exp(-0.6 z) / 300.
  void limit_by_growth(StepSurvey& survey) const {
    const double dt = survey.horizon / double(survey.fixed_substeps());
    for (const Scalar& scalar : scalars_) {
      if (!scalar.started() || scalar.settings().takes_long_steps()) continue;
      const Interval life{scalar.settings().start_time, survey.time + survey.horizon};
      double growth = 0;
      for (const BoundedLaw& law : laws_) {
        if (&law.scalar() == &scalar)
          growth += law.bounds.slope(Region::of_box(scalar.grid(), life), Region::first_scalar).low;
      }
      const double z = std::clamp(growth * dt, 0.0, 5.0);
      const double error = std::pow(z, 5) * std::exp(-0.6 * z) / 300 * life.width() / dt;
      if (error > most_error_of_fixed_step)
        survey.of_substep.push_back(
            {.cause = cause::source(scalar.settings().name), .hard = dt / 2});
    }
  }

  void add_sure_rates(StepSurvey& survey) const {
    std::vector<double> sums(scalars_.size());
    for (const BoundedLaw& law : laws_) {
      if (!law.acts()) continue;
      const Region region = law.region(inside(survey.time, survey.horizon), now_);
      sums[law.scalar().number()] -= law.bounds.slope(region, Region::first_scalar).high;
    }
    for (std::size_t n = 0; n < sums.size(); ++n) {
      survey.reaction_rates[n].least = std::max(survey.reaction_rates[n].least, sums[n]);
    }
  }

  // A source that heats a fluid at rest makes waves that the present field does not show.
  void limit_by_heating(StepSurvey& survey) const {
    for (const BoundedLaw& law : laws_) {
      const Scalar& scalar = law.scalar();
      if (!law.acts() || !scalar.settings().is_buoyant() || law.is_reaction) continue;
      // A predictor is on the flow's grid.
      const Index coarsening = scalar.settings().has_predictor() ? scalar.settings().refine : 1;
      const double per_unit = std::sqrt(squared_length(scalar.settings().buoyancy)) *
                              std::ranges::max(scalar.grid().per_spacing()) / double(coarsening);
      const auto is_followed = [&](double dt) {
        const double heating = law.bounds.value(law.region(inside(survey.time, dt), now_)).width();
        return !std::isfinite(heating) ||
               dt * std::sqrt(per_unit * dt * heating) <= survey.control.cfl;
      };
      survey.of_step.push_back({law.cause(), longest_passing(survey, is_followed)});
    }
  }

  std::span<Scalar> scalars_;
  std::vector<BoundedLaw> laws_;
  std::vector<FrontGuard> guards_;
  ScalarRanges ranges_;
  // These three are what the last survey found.
  Ranges now_;
  double speed_ = 0;
  double longest_by_stiffness_ = 0;
};

}  // namespace

std::unique_ptr<Coupling> make_rate_limits(const CouplingContext& context) {
  std::vector<BoundedLaw> laws = bounded_laws(context.scalars);
  if (laws.empty()) return nullptr;
  return std::make_unique<RateLimits>(context, std::move(laws));
}

}  // namespace batchelor
