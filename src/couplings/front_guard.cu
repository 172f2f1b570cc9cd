#include "front_guard.hpp"

#include <fmt/format.h>

#include <numbers>
#include <set>
#include <utility>

#include "batchelor/scalar/walk.hpp"

namespace batchelor {
namespace {

// The noise is this many times the deepest ripple, and at least this share of the front's height.
constexpr double noise_over_ripples = 2;
constexpr double least_noise = 1e-13;

// A field has a front if its lowest height is below this share of its highest.
constexpr double most_ahead_of_front = 1e-3;
// On a spacing of more than this many of its thicknesses, a front runs over 1% too fast.
constexpr double widest_spacing = 1.1;

// The sum of a scalar's rates in a state, counted towards its side, and of their slopes just there.
std::array<Interval, 2> rates_in(const FrontGuard::State& state, const Scalar& scalar,
                                 std::span<const BoundedLaw> laws, const Ranges& ranges,
                                 const Interval& times) {
  std::array<Interval, 2> sums;
  for (const BoundedLaw& law : laws) {
    if (&law.scalar() != &scalar) continue;
    Region region = law.region(times, ranges);
    region[Region::first_scalar] = state.ground;
    sums[0] = sums[0] + state.side * law.bounds.value(region);
    region[Region::first_scalar] = state.ground + state.side * 1e-100;
    sums[1] = sums[1] + law.bounds.slope(region, Region::first_scalar);
  }
  return sums;
}

// The values at which a rate may well vanish: zero, and the numbers that its formulas hold.
std::set<double> likely_roots(const Scalar& scalar) {
  std::set<double> roots{0, 1, -1};
  for (const Formula* law : scalar.rate_laws()) {
    for (const Formula::Node& node : law->nodes) roots.insert({node.number, -node.number});
  }
  return roots;
}

// Whether heights below zero are too deep to be ripples. Those of a cut Fourier series are large.
bool is_past_ripples(const Scalar& scalar, const Interval& heights) {
  return heights.low < -(scalar.settings().traits().holds_modes ? 0.25 : 0.01) * heights.high;
}

// Whether the deck asks for a first field that goes past a state by more than that.
bool starts_past(const FrontGuard::State& state, double margin, const Scalar& scalar) {
  const auto is_past = [&]<class Kind>(const Kind& kind) {
    if constexpr (std::same_as<Kind, Formula>) {
      return passes_level(FormulaBounds(kind), scalar.grid(), state.ground - state.side * margin,
                          -state.side);
    } else if constexpr (requires { kind.mean + kind.amplitude; }) {
      return state.heights(kind.mean + kind.amplitude * Interval(-1, 1)).low < -margin;
    }
    return false;
  };
  return std::visit(is_past, scalar.settings().initial);
}

// The share by which a front runs too slowly if it does not grow below `depth` e-folds under its
// top. In the long run that is pi^2 / (2 depth^2) (Brunet and Derrida 1997). But the speed is set
// by a leading edge that reaches so deep only with age, and the last factor is a fit to that.
double slowing(double depth, double age) {
  const double in_the_end = std::numbers::pi * std::numbers::pi / (2 * depth * depth);
  return in_the_end * std::exp(-depth * depth / (5.5 * age));
}

// Counts the points that lie within 1e-2, 1e-6 and 1e-12 of a field's height from a level.
struct CountNear {
  double level;
  double height;

  BATCHELOR_PORTABLE Sums<3> operator()(const ConstRealView& theta, const Index3& i) const {
    const double share = std::fabs(theta[i] - level) / height;
    return {{share <= 1e-2 ? 1.0 : 0.0, share <= 1e-6 ? 1.0 : 0.0, share <= 1e-12 ? 1.0 : 0.0}};
  }
};

std::array<double, 3> shares_near(const Scalar& scalar, double level, double height) {
  const ScalarSite& site = scalar.site();
  Sums<3> counts = reduce_pieces(site.stream, scalar.pieces(), CountNear{level, height});
  site.runtime.comm().all_reduce(counts.value, Combine::sum);
  for (double& count : counts.value) count /= double(scalar.grid().size());
  return counts.value;
}

}  // namespace

// A scalar stays positive if its rate at zero is not negative while the others that do so stay so.
// A linear rate needs no guard, since it makes errors grow no faster than the rest of the field.
std::vector<FrontGuard> FrontGuard::for_scalars(std::span<Scalar> scalars,
                                                std::span<const BoundedLaw> laws) {
  const Interval positive{0, no_limit};
  const auto is_pushed = [](const Scalar& scalar) {
    return scalar.settings().mean_gradient != Real3{} || scalar.settings().forcing;
  };
  Ranges signs(scalars.size(), positive);
  for (Ranges before; std::exchange(before, signs) != signs;) {
    for (const Scalar& scalar : scalars) {
      if (is_pushed(scalar) || rates_in({0, 1}, scalar, laws, signs, positive)[0].low < 0)
        signs[scalar.number()] = Interval::entire();
    }
  }
  std::vector<FrontGuard> guards;
  for (Scalar& scalar : scalars) {
    const auto saturates = [&](const BoundedLaw& law) {
      return &law.scalar() == &scalar && law.bounds.is_nonlinear();
    };
    if (is_pushed(scalar) || std::ranges::none_of(laws, saturates)) continue;
    std::vector<State> unstable;
    for (const double root : likely_roots(scalar)) {
      for (const State state : {State{root, 1}, State{root, -1}}) {
        const auto [rate, slope] = rates_in(state, scalar, laws, signs, positive);
        if (rate.low == 0 && slope.high > 0) unstable.push_back(state);
      }
    }
    scalar.sources().is_guarded = scalar.sources().has_unstable_state = !unstable.empty();
    if (!unstable.empty()) guards.push_back(FrontGuard(scalar, std::move(unstable)));
  }
  return guards;
}

FrontGuard::State FrontGuard::nearest_state(const Interval& first_range) const {
  State nearest;
  double least = no_limit;
  for (const State& state : unstable_) {
    const Interval heights = state.heights(first_range);
    if (heights.low >= least || is_past_ripples(*scalar_, heights)) continue;
    if (starts_past(state, 1e-9 * heights.size(), *scalar_)) continue;
    nearest = state;
    least = heights.low;
  }
  return nearest;
}

void FrontGuard::keep(const State& state) {
  state_ = state;
  scalar_->sources().has_unstable_state = state.side != 0;
}

// Where theta differs from its offset, the slight divergence of the interpolated velocity acts as a
// false source. Growth would amplify that most nearest to the state, so that value is the offset.
// In single precision the state is the base too, so that the faint leading edge keeps its digits.
void FrontGuard::follow(std::span<const BoundedLaw> laws, const Ranges& ranges, const Step& step) {
  const auto [below, above] = scalar_->sources().clipped;
  const Interval range = ranges.at(scalar_->number()) + Interval(-below, above);
  const State state = state_ ? *state_ : nearest_state(range);
  Ranges without_ripples = ranges;
  for (Interval& other : without_ripples)
    other.low = is_past_ripples(*scalar_, other) ? other.low : std::max(other.low, 0.0);
  const auto [rate, slope] =
      rates_in(state, *scalar_, laws, without_ripples, inside(step.time, step.dt));
  keep(rate.low < 0 ? State{} : state);

  Sources& sources = scalar_->sources();
  const Interval heights = state.heights(range);
  const bool lies_near = heights.low < most_ahead_of_front * heights.high;
  if (sources.has_unstable_state && lies_near) scalar_->set_base(state.ground);
  const double noise = std::max({-noise_over_ripples * heights.low, least_noise * heights.high,
                                 scalar_->round_off(state.ground, 0)});
  sources.noise = {state.ground, sources.has_unstable_state ? state.side * noise : 0};
  if (sources.reactions)
    sources.reactions->noise = state.ground == 0 ? std::max(0.0, sources.noise.level) : 0;
  if (!sources.has_unstable_state) return guard_state_within(laws, ranges, step);
  scalar_->offset() = state.ground + (heights.low < 2 * noise ? 0 : state.side * heights.low);
  if (lies_near && heights.high > noise && slope.high > 0 && slope.high < no_limit)
    require_speed(heights, slope.high, step);
}

// A field that lies on both sides of a state has no ripples to measure its noise by, so it is given
// the least. It has a front if it has saturated somewhere, and still rests in that state elsewhere.
void FrontGuard::guard_state_within(std::span<const BoundedLaw> laws, const Ranges& ranges,
                                    const Step& step) {
  const Interval range = ranges.at(scalar_->number());
  const auto within = std::ranges::find_if(unstable_, [&](const State& state) {
    return range.low < state.ground && state.ground < range.high;
  });
  if (within == unstable_.end()) return;
  scalar_->set_base(within->ground);
  scalar_->offset() = within->ground;
  const double height = (range - within->ground).size();
  scalar_->sources().noise = {within->ground, least_noise * height, true};
  const auto slope_at = [&](double value) {
    return rates_in({value, 1}, *scalar_, laws, ranges, inside(step.time, step.dt))[1].high;
  };
  const double growth = slope_at(within->ground);
  if (!std::isfinite(growth) || growth <= 0 ||
      std::min(slope_at(range.low), slope_at(range.high)) > growth / 2)
    return;
  // Points that are exactly in the state may only be the nodes of a symmetric field.
  const auto [at_rest, clean, exact] = shares_near(*scalar_, within->ground, height);
  if (at_rest < 1.0 / 3 && at_rest - exact < 0.02) return;
  require_speed({-height, height}, growth, step,
                scalar_->settings().traits().holds_modes && clean < at_rest / 4);
}

// The errors of a grid that is too coarse run ahead of a front, and soon cover their own ripples.
// Those of a spectral scalar reach the whole box at once. If it has two sides, they show only in
// that little of what rests is clean. A true front then takes the rest in under six e-folds, and
// errors take over eight, so such time counts for less.
void FrontGuard::require_speed(const Interval& heights, double growth, const Step& step,
                               bool is_seeded) {
  // A front is allowed this many e-folds in which to shed the ripples of a sharp first field.
  constexpr double most_exposure = 5;
  constexpr double most_slowing = 0.01;
  const double thickness = std::sqrt(scalar_->diffusivity() / growth);
  const double spacing = 1 / std::ranges::max(scalar_->grid().per_spacing());
  const bool has_had_ripples = heights.low < -least_noise * heights.high || exposure_ > 0;
  const double depth =
      std::max(1.0, std::log(heights.high / std::abs(scalar_->sources().noise.level)));
  age_ += growth * step.dt;
  const bool is_wrong = slowing(depth, age_) > most_slowing ||
                        (has_had_ripples && spacing > widest_spacing * thickness);
  exposure_ = std::max(0.0, exposure_ + (is_wrong    ? 1
                                         : is_seeded ? most_exposure / 8
                                                     : -1) *
                                            growth * step.dt);
  if (exposure_ <= most_exposure) return;
  const ScalarSettings& settings = scalar_->settings();
  if (is_seeded) {
    throw SharedError(fmt::format(
        "at step {}, the spectral scalar {} has fronts on both sides of its unstable state. Its "
        "errors cannot be told from its leading edges, and would ignite the rest of the box, so it "
        R"(needs scheme = "runge-kutta" or "semi-lagrangian")",
        step.number, settings.name));
  }
  throw SharedError(fmt::format(
      "at step {}, the grid of scalar {} is too coarse for its front, which is {:.3g} thick on a "
      "spacing of {:.3g}. Its errors hide the leading edge that sets the front's speed, so it "
      "needs {}",
      step.number, settings.name, thickness, spacing,
      settings.traits().holds_modes
          ? R"(more grid.points, or scheme = "runge-kutta" with a larger refine)"
          : "a larger refine"));
}

void FrontGuard::save(ArchiveWriter& archive) const {
  if (!state_) return;
  const std::string group = "/restart/scalars/" + scalar_->settings().name;
  archive.write_real(group, "front_ground", state_->ground);
  archive.write_real(group, "front_side", state_->side);
  archive.write_real(group, "front_age", age_);
  archive.write_real(group, "front_exposure", exposure_);
}

void FrontGuard::restore(ArchiveReader& archive) {
  const std::string group = "/restart/scalars/" + scalar_->settings().name;
  if (!archive.has_attribute(group, "front_side")) return;
  keep({archive.read_real(group, "front_ground"), archive.read_real(group, "front_side")});
  age_ = archive.read_real(group, "front_age");
  exposure_ = archive.read_real(group, "front_exposure");
}

}  // namespace batchelor
