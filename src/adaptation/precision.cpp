// A scalar that asks for single precision is held in double while single cannot hold its field.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "batchelor/adaptation/grid_control.hpp"
#include "batchelor/numerics/formula_bounds.hpp"

namespace batchelor {
namespace {

// The sweeps square the field, and the squares must stay well inside the range of a float, which is
// about 1e-38 to 1e38.
constexpr double smallest = 1e-12;
constexpr double largest = 1e12;
// The schemes work on theta less its offset, which a mean flow or a reaction can leave behind. The
// fluctuations keep three digits while the mean is within this many times their size of the offset.
constexpr double farthest_from_offset = 1e4;
// A field returns to single precision only this far inside those limits, so it does not swing.
constexpr double margin_to_return = 100;

// The size that the mean gradient, the forcing and the source would soon give an empty field.
// The scalars that the source names are measured only if `is_empty`, and otherwise taken as zero.
double size_of_feed(const Scalar& scalar, std::span<const Scalar> all, double now, bool is_empty) {
  const ScalarSettings& settings = scalar.settings();
  double size = settings.forcing ? std::sqrt(settings.forcing->injection) : 0;
  for (int d = 0; d < 3; ++d)
    size = std::max(size, std::abs(settings.mean_gradient.at(d)) * scalar.grid().length.at(d));
  if (!settings.source) return size;
  const double time = std::max(now, settings.start_time);
  Region region = Region::of_box(scalar.grid(), {time, time + 1});
  std::fill(region.of.begin() + Region::first_scalar, region.of.end(), Interval(0));
  for (const Scalar& other : all) {
    const std::vector<std::string>& names = settings.source->scalars;
    const auto named = std::ranges::find(names, other.settings().name);
    if (!is_empty || named == names.end()) continue;
    const auto [low, high] = other.extremes();
    region[Region::first_scalar + int(named - names.begin())] = {low, high};
  }
  const double rate = FormulaBounds(*settings.source).value(region).size();
  return std::isfinite(rate) ? std::max(size, rate) : size;
}

Precision precision_needed(Scalar& scalar, Simulation& simulation) {
  const bool is_single = scalar.settings().precision == Precision::fp32;
  const double margin = is_single ? 1 : margin_to_return;
  const double guess = is_single ? scalar.offset() : scalar.mean();
  const auto [variance, excess] = scalar.variance_near(guess);
  const double mean = guess + excess;
  const double spread = std::sqrt(variance);
  const double drift = std::abs(mean - scalar.offset());
  // Beside a mean that is larger than this, a double would keep no more of the fluctuations.
  double size = std::hypot(spread, drift, 1e-9 * mean);
  const double feed =
      size_of_feed(scalar, simulation.scalars(), simulation.clock().time(), size == 0);
  if (size == 0) size = feed;
  const bool is_in_range = (size == 0 || size >= smallest * margin) &&
                           std::max({size, std::abs(mean), feed}) <= largest / margin;
  const auto is_uniform = [&] {
    const auto [lowest, highest] = scalar.extremes();
    return lowest == highest;
  };
  const bool loses_digits = scalar.started() && drift > farthest_from_offset / margin * spread &&
                            (!is_single || scalar.round_off(mean, variance) > 1e-3 * spread) &&
                            !is_uniform();
  return is_in_range && !loses_digits ? Precision::fp32 : Precision::fp64;
}

}  // namespace

void GridControl::follow_precision(Scalar& scalar) {
  if (!scalar.prefers_single()) return;
  const Precision needed = precision_needed(scalar, simulation_);
  if (needed == scalar.settings().precision) return;
  if (const std::string lack = lack_of_room_for_double(scalar); !lack.empty())
    return await_memory(scalar.number(), lack);
  simulation_.convert(scalar.number(), needed);
  note_precision(scalar);
}

// A field that is all zero may have underflowed, which only a trial in double precision can tell.
void GridControl::fit_precision(std::size_t scalar, const std::function<void()>& write) {
  Scalar& field = simulation_.scalars()[scalar];
  if (field.settings().precision == Precision::fp64) return;
  const auto needs_double = [&] { return precision_needed(field, simulation_) == Precision::fp64; };
  const auto write_in = [&](Precision precision) {
    simulation_.convert(scalar, precision);
    write();
  };
  const bool may_have_underflowed =
      !std::holds_alternative<scalar_initial::Zero>(field.settings().initial) &&
      field.extremes() == std::array{0.0, 0.0};
  const bool is_needed = needs_double();
  if (!is_needed && !may_have_underflowed) return;
  if (const std::string lack = lack_of_room_for_double(field); !lack.empty()) {
    if (is_needed) await_memory(scalar, lack);
    return;
  }
  write_in(Precision::fp64);
  if (!is_needed && !needs_double()) return write_in(Precision::fp32);
  note_precision(field);
}

void GridControl::note_precision(const Scalar& scalar) {
  const bool is_single = scalar.settings().precision == Precision::fp32;
  notices_.push_back({fmt::format(
      "{} to {} precision at step {}, time {:.6g}: single {} hold its field",
      scalar.settings().name, is_single ? "single" : "double", simulation_.clock().step(),
      simulation_.clock().time(), is_single ? "can again" : "cannot")});
}

}  // namespace batchelor
