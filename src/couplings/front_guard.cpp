#include "front_guard.hpp"

#include <fmt/format.h>

#include <numbers>
#include <utility>

namespace batchelor {
namespace {

// The noise is this many times the lowest value, and at least this share of the highest.
constexpr double noise_over_ripples = 2;
constexpr double least_noise = 1e-13;
// A first field that goes below zero by more than this share of its highest value means to.
constexpr double most_first_ripples = 0.05;

// A field has a front if its lowest value is below this share of its highest.
constexpr double most_ahead_of_front = 1e-3;
// On a spacing of more than this many of its thicknesses, a front runs over 1% too fast.
constexpr double widest_spacing = 1.1;

// The sum of a scalar's rates where it is zero, and of their slopes just above.
std::array<Interval, 2> rates_at_zero(const Scalar& scalar, std::span<const BoundedLaw> laws,
                                      const Ranges& ranges, const Interval& times) {
  std::array<Interval, 2> sums;
  for (const BoundedLaw& law : laws) {
    if (&law.scalar() != &scalar) continue;
    Region region = law.region(times, ranges);
    region[Region::first_scalar] = 0;
    sums[0] = sums[0] + law.bounds.value(region);
    region[Region::first_scalar] = 1e-100;
    sums[1] = sums[1] + law.bounds.slope(region, Region::first_scalar);
  }
  return sums;
}

// The share by which a front runs too slowly if it does not grow below `depth` e-folds under its
// top. In the long run that is pi^2 / (2 depth^2) (Brunet and Derrida 1997). But the speed is set
// by a leading edge that reaches so deep only with age, and the last factor is a fit to that.
double slowing(double depth, double age) {
  const double in_the_end = std::numbers::pi * std::numbers::pi / (2 * depth * depth);
  return in_the_end * std::exp(-depth * depth / (5.5 * age));
}

}  // namespace

// A scalar stays positive if its rate at zero is not negative while the others that do so stay so.
std::vector<FrontGuard> FrontGuard::for_scalars(std::span<Scalar> scalars,
                                                std::span<const BoundedLaw> laws) {
  const Interval positive{0, no_limit};
  Ranges signs(scalars.size(), positive);
  for (Ranges before; std::exchange(before, signs) != signs;) {
    for (const Scalar& scalar : scalars) {
      const bool is_pushed =
          scalar.settings().mean_gradient != Real3{} || scalar.settings().forcing;
      if (is_pushed || rates_at_zero(scalar, laws, signs, positive)[0].low < 0)
        signs[scalar.number()] = Interval::entire();
    }
  }
  std::vector<FrontGuard> guards;
  for (Scalar& scalar : scalars) {
    const auto [rate, slope] = rates_at_zero(scalar, laws, signs, positive);
    if (signs[scalar.number()] != positive || rate.low > 0 || !(slope.high > 0)) continue;
    scalar.sources().grows_from_zero = true;
    guards.push_back(FrontGuard(scalar));
  }
  return guards;
}

// Where theta differs from its offset, the slight divergence of the interpolated velocity acts as a
// false source. Growth would amplify that most where theta is least, so that value is the offset.
void FrontGuard::follow(std::span<const BoundedLaw> laws, const Ranges& ranges, const Step& step) {
  const auto is_signed = [](const Interval& range) {
    return range.low < -most_first_ripples * range.high;
  };
  Ranges without_ripples = ranges;
  for (Interval& range : without_ripples)
    range.low = is_signed(range) ? range.low : std::max(range.low, 0.0);
  const auto [rate, slope] =
      rates_at_zero(*scalar_, laws, without_ripples, inside(step.time, step.dt));
  const auto [lowest, highest] = ranges.at(scalar_->number());
  is_signed_ = is_signed_.value_or(is_signed({lowest, highest})) || rate.low < 0;

  Sources& sources = scalar_->sources();
  sources.noise = *is_signed_ ? 0 : std::max(-noise_over_ripples * lowest, least_noise * highest);
  if (sources.reactions) sources.reactions->noise = sources.noise;
  const bool has_empty_region = lowest < 2 * sources.noise;
  scalar_->offset() = has_empty_region ? 0 : lowest;
  const auto saturates = [&](const BoundedLaw& law) {
    return &law.scalar() == scalar_ && law.bounds.is_nonlinear();
  };
  const bool has_front = sources.noise > 0 && lowest < most_ahead_of_front * highest &&
                         std::ranges::any_of(laws, saturates);
  if (has_front && slope.high > 0 && slope.high < no_limit)
    require_speed({lowest, highest}, slope.high, step);
}

// The errors of a grid that is too coarse run ahead of a front, and soon cover their own ripples.
void FrontGuard::require_speed(const Interval& range, double growth, const Step& step) {
  // A front is allowed this many e-folds in which to shed the ripples of a sharp first field.
  constexpr double most_exposure = 5;
  constexpr double most_slowing = 0.01;
  const double thickness = std::sqrt(scalar_->diffusivity() / growth);
  const double spacing = 1 / std::ranges::max(scalar_->grid().per_spacing());
  const bool has_had_ripples = range.low < -least_noise * range.high || exposure_ > 0;
  const double depth = std::max(1.0, std::log(range.high / scalar_->sources().noise));
  age_ += growth * step.dt;
  const bool is_wrong = slowing(depth, age_) > most_slowing ||
                        (has_had_ripples && spacing > widest_spacing * thickness);
  exposure_ = std::max(0.0, exposure_ + (is_wrong ? 1 : -1) * growth * step.dt);
  if (exposure_ <= most_exposure) return;
  const ScalarSettings& settings = scalar_->settings();
  throw SharedError(fmt::format(
      "at step {}, the grid of scalar {} is too coarse for its front, which is {:.3g} thick on a "
      "spacing "
      "of {:.3g}. Its errors hide the leading edge that sets the front's speed, so it needs {}",
      step.number, settings.name, thickness, spacing,
      settings.traits().holds_modes
          ? R"(more grid.points, or scheme = "runge-kutta" with a larger refine)"
          : "a larger refine"));
}

void FrontGuard::save(ArchiveWriter& archive) const {
  if (!is_signed_) return;
  const std::string group = "/restart/scalars/" + scalar_->settings().name;
  archive.write_integer(group, "began_signed", *is_signed_ ? 1 : 0);
  archive.write_real(group, "front_age", age_);
  archive.write_real(group, "front_exposure", exposure_);
}

void FrontGuard::restore(ArchiveReader& archive) {
  const std::string group = "/restart/scalars/" + scalar_->settings().name;
  if (!archive.has_attribute(group, "began_signed")) return;
  is_signed_ = archive.read_integer(group, "began_signed") != 0;
  age_ = archive.read_real(group, "front_age");
  exposure_ = archive.read_real(group, "front_exposure");
}

}  // namespace batchelor
