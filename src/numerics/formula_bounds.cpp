#include "batchelor/numerics/formula_bounds.hpp"

#include <bit>
#include <functional>
#include <numbers>

#include "batchelor/core/error.hpp"

namespace batchelor {
namespace {

constexpr unsigned space_bits = 0b111;
constexpr unsigned time_bit = 1U << Region::time;
constexpr unsigned scalar_bits = ~(space_bits | time_bit);

// A part that varies by less than this share of its scale cannot matter, however fast it varies.
// The share is so small because a step may be far longer than the pulse whose tail it meets.
constexpr double negligible = 1e-14;
// An exponential below this share of its scale counts as zero.
constexpr double vanishing = 1e-16;
// The rate of an edge that passes one point of the grid in a unit of time.
constexpr double radians_per_point = 2.3;

bool is_kink(Operation operation) {
  return operation == Operation::abs || operation == Operation::max;
}

bool has_edges(Operation operation) {
  using enum Operation;
  return operation == step || operation == floor || operation == mod || is_kink(operation);
}

// Most slopes and curvatures are zero, and their products would take most of the time.
Interval product(const Interval& a, const Interval& b) {
  return a.is_zero() || b.is_zero() ? 0 : a * b;
}

// Which smooth piece of such a function its arguments lie on. The pieces are numbered in order.
Interval pieces(Operation operation, const Interval& a, const Interval& b) {
  const auto side = [](double x) { return x >= 0 ? 1.0 : 0.0; };
  const auto whole = [](double x) { return std::floor(x); };
  if (operation == Operation::floor) return rising(whole, a);
  if (operation == Operation::mod) return rising(whole, a * power(b, -1));
  if (operation == Operation::step) return rising(side, a);
  // A kink that the interval only touches does not divide it.
  const Interval lead = operation == Operation::max ? a - b : a;
  return lead.high <= 0 && lead.low < 0 ? 0 : rising(side, lead);
}

// Whether a function with these arguments and values has died away in some of a region only.
bool is_partly_flat(Operation operation, const Interval& a, const Interval& b,
                    const Interval& value, double scale) {
  if (has_edges(operation)) return pieces(operation, a, b).width() > 0;
  if (operation == Operation::exp) return value.low < vanishing * scale;
  return (operation == Operation::tanh || operation == Operation::erf) && value.size() == 1 &&
         value.width() > 0;
}

// The value of a smooth function of one argument, and its first two derivatives.
std::array<Interval, 3> derivatives(Operation operation, const Interval& a, double exponent) {
  const auto of = [&](const Interval& x) {
    return rising([=](double end) { return apply(operation, end, end); }, x);
  };
  const auto exponential = [](const Interval& x) {
    return rising([](double end) { return std::exp(end); }, x);
  };
  switch (operation) {
    case Operation::power:
      return {power(a, exponent), exponent * power(a, exponent - 1),
              exponent * (exponent - 1) * power(a, exponent - 2)};
    case Operation::exp: {
      const Interval value = of(a);
      return {value, value, value};
    }
    case Operation::log: {
      const Interval x = within({0, Interval::entire().high}, a);
      return {of(x), power(x, -1), -power(x, -2)};
    }
    case Operation::sin:
      return {sine(a), sine(a + two_pi / 4), -sine(a)};
    case Operation::cosh:
      return {of(absolute(a)), 0.5 * (exponential(a) - exponential(-a)), of(absolute(a))};
    case Operation::tanh: {
      const Interval slope = 1 - power(of(a), 2);
      return {of(a), slope, -2 * of(a) * slope};
    }
    case Operation::erf: {
      const Interval slope = 2 * std::numbers::inv_sqrtpi * exponential(-power(a, 2));
      return {of(a), slope, -2 * within({-1, 1}, a * slope)};
    }
    case Operation::atan: {
      const Interval slope = power(1 + power(a, 2), -1);
      return {of(a), slope, -2 * within({-0.5, 0.5}, a * slope) * slope};
    }
    case Operation::asin: {
      const Interval x = within({-1, 1}, a);
      return {of(x), power(1 - power(x, 2), -0.5), x * power(1 - power(x, 2), -1.5)};
    }
    default:
      throw Error("an operation of a formula has no bounds");
  }
}

}  // namespace

Region Region::of_box(const Grid& grid, const Interval& times) {
  Region region;
  region.of.fill(Interval::entire());
  for (int axis = 0; axis < 3; ++axis) region[axis] = {0, grid.length.at(axis)};
  return region.during(times);
}

Region Region::during(const Interval& times) const {
  Region region = *this;
  region[time] = times;
  return region;
}

bool FormulaBounds::mixes_scalars_with_others() const {
  return std::ranges::any_of(parts_, [](const Part& part) {
    return part.is_judged && !has_edges(part.operation) && (part.variables & scalar_bits) != 0 &&
           (part.variables & ~scalar_bits) != 0 && !part.is_polynomial;
  });
}

bool FormulaBounds::has_moving_threshold() const {
  return std::ranges::any_of(parts_, [](const Part& part) {
    return has_edges(part.operation) && (part.variables & scalar_bits) != 0 &&
           (part.variables & time_bit) != 0;
  });
}

bool FormulaBounds::is_nonlinear() const {
  return std::ranges::any_of(parts_, [&](const Part& part) {
    if (is_leaf(part.operation) || part.operation == Operation::add) return false;
    const auto has_scalar = [&](int n) { return (parts_[n].variables & scalar_bits) != 0; };
    return part.operation == Operation::multiply ? has_scalar(part.a) && has_scalar(part.b)
                                                 : (part.variables & scalar_bits) != 0;
  });
}

void FormulaBounds::judge_against(const Region& run) {
  for (Part& part : parts_) part.range = 0;
  const std::vector<Jet> all = jets(run, {});
  for (std::size_t n = 0; n < parts_.size(); ++n) parts_[n].range = all[n].value.width();
}

void FormulaBounds::judge_tails_against(const Region& step) {
  constexpr double faintest = 1e-8;
  const auto is_gate = [&](const Part& part) {
    return part.operation == Operation::multiply && !part.is_polynomial &&
           (parts_[part.a].variables & parts_[part.b].variables & time_bit) != 0;
  };
  if (std::ranges::none_of(parts_, is_gate)) return;
  const std::vector<Jet> all = jets(step, {});
  for (std::size_t n = 0; n < parts_.size(); ++n) {
    Part& part = parts_[n];
    const bool has_tail =
        part.operation == Operation::exp || (part.operation == Operation::power && part.number < 0);
    if (!has_tail || (part.variables & time_bit) == 0) continue;
    const double size = std::max(all[n].value.size(), faintest * std::min(part.range, 1.0));
    part.range = std::min(part.range, size);
  }
}

// The size that a part's changes are measured by. Most functions have the natural size 1, but one
// may stay far below that throughout the run, and one that grows is measured by its present size.
double FormulaBounds::scale_of(const Part& part, const Interval& value) {
  return std::min(part.range, std::max(1.0, value.size()));
}

std::vector<FormulaBounds::Jet> FormulaBounds::jets(const Region& region,
                                                    const Region& motion) const {
  const auto moves = [&](int first, int end) {
    return !std::all_of(motion.of.begin() + first, motion.of.begin() + end,
                        std::mem_fn(&Interval::is_zero));
  };
  const bool moves_scalars = moves(Region::first_scalar, Region::variables);
  const bool moves_in_space = moves(0, Region::time);
  std::vector<Jet> all;
  all.reserve(parts_.size());
  for (const Part& part : parts_) {
    if (part.operation == Operation::number) {
      all.push_back({part.number});
    } else if (is_leaf(part.operation)) {
      const int variable = std::countr_zero(part.variables);
      all.push_back({region[variable], motion[variable]});
    } else {
      // Steps end on the switches. The edges that depend on scalars are a matter of stiffness,
      // unless a path runs over them.
      const bool is_in_space =
          (part.variables & space_bits) != 0 &&
          ((part.variables & scalar_bits) == 0 || (moves_in_space && !is_kink(part.operation)));
      all.push_back(jet_of(part, all[part.a], all[part.b], moves_scalars || is_in_space));
    }
  }
  return all;
}

FormulaBounds::Jet FormulaBounds::jet_of(const Part& part, const Jet& a, const Jet& b,
                                         bool feels_edges) {
  const auto sum = [](const Jet& f, const Interval& factor, const Jet& g) -> Jet {
    return {f.value + factor * g.value, f.slope + factor * g.slope,
            f.curvature + factor * g.curvature};
  };
  if (part.operation == Operation::add) {
    return {a.value + b.value, a.slope + b.slope, a.curvature + b.curvature};
  }
  if (part.operation == Operation::multiply) {
    return {product(a.value, b.value), product(a.slope, b.value) + product(a.value, b.slope),
            product(a.curvature, b.value) + product(product(2, a.slope), b.slope) +
                product(a.value, b.curvature)};
  }
  if (!has_edges(part.operation)) {
    const auto [value, first, second] = derivatives(part.operation, a.value, part.number);
    const bool may_vanish = part.operation == Operation::exp && (part.variables & scalar_bits) == 0;
    if (may_vanish && value.high < vanishing * scale_of(part, value)) return {};
    if (a.slope.is_zero() && a.curvature.is_zero()) return {value};
    return {value, first * a.slope, second * power(a.slope, 2) + first * a.curvature};
  }

  const Interval piece = pieces(part.operation, a.value, b.value);
  const bool is_divided = piece.width() > 0;
  Jet jet{piece};
  if (part.operation == Operation::mod) {
    jet = sum(a, -piece, b);
    if (is_divided) jet.value = hull(0, b.value);
  } else if (is_kink(part.operation)) {
    const Jet other = part.operation == Operation::max ? b : sum({}, -1, a);
    if (!is_divided) return piece.low == 1 ? a : other;
    jet = {{std::max(a.value.low, other.value.low), std::max(a.value.high, other.value.high)},
           hull(a.slope, other.slope),
           hull(a.curvature, other.curvature)};
    if (part.operation == Operation::abs) jet.value.low = 0;
  }
  if (is_divided && feels_edges && !(a.slope.is_zero() && b.slope.is_zero())) {
    jet.curvature = Interval::entire();
    if (!is_kink(part.operation)) jet.slope = Interval::entire();
  }
  return jet;
}

Interval FormulaBounds::value(const Region& region) const { return jets(region, {}).back().value; }

Interval FormulaBounds::slope(const Region& region, int variable) const {
  Region motion;
  motion[variable] = 1;
  return jets(region, motion).back().slope;
}

// The rates of a product's factors add, as the frequencies of two waves do.
FormulaBounds::Change FormulaBounds::change(const Region& region, const Region& motion,
                                            const Grid* grid) const {
  const std::vector<Jet> along = jets(region, motion);
  std::vector<Jet> across;  // from one point of the grid to the next
  if (grid != nullptr) {
    Region to_neighbours;
    for (int d = 0; d < 3; ++d) to_neighbours[d] = {-grid->spacing(d), grid->spacing(d)};
    across = jets(region, to_neighbours);
  }
  Change change{along.back().value};
  std::vector<double> rates(parts_.size());
  for (std::size_t n = 0; n < parts_.size(); ++n) {
    const Part& part = parts_[n];
    const Interval& value = along[n].value;
    if (is_leaf(part.operation) || value.is_zero()) continue;
    const double scale = scale_of(part, value);
    const bool has_scalars = (part.variables & scalar_bits) != 0;
    change.is_patchy |=
        !has_scalars && (part.variables & space_bits) != 0 &&
        is_partly_flat(part.operation, along[part.a].value, along[part.b].value, value, scale);
    if (part.is_judged && std::isfinite(scale) && value.width() <= negligible * scale) continue;
    rates[n] = part.operation == Operation::multiply ? rates[part.a] + rates[part.b]
                                                     : std::max(rates[part.a], rates[part.b]);
    if (!part.is_judged || (has_scalars && (part.is_polynomial || is_kink(part.operation))))
      continue;

    double own = std::sqrt(along[n].curvature.size() / scale);
    if (std::isnan(own)) own = Interval::entire().high;
    if (std::isinf(own) && grid != nullptr && (part.variables & space_bits) != 0) {
      const auto pace = [&](const std::vector<Jet>& all) {
        return all[part.a].slope.size() + all[part.b].slope.size();
      };
      // If the argument itself jumps, that edge has been counted already. An edge that passes many
      // points at once keeps its infinite rate, so the steps close in on it.
      own = std::isinf(pace(along)) || pace(along) == 0
                ? 0
                : radians_per_point * pace(along) / pace(across);
    }
    rates[n] = std::max(rates[n], own);
  }
  change.rate = rates.back();
  return change;
}

bool FormulaBounds::swells(const Region& region) const {
  constexpr double noticeable = 0.01;
  const std::vector<Jet> throughout = jets(region, {});
  for (const double time : {region[Region::time].low, region[Region::time].high}) {
    const std::vector<Jet> at_end = jets(region.during(time), {});
    for (std::size_t n = 0; n < parts_.size(); ++n) {
      const Interval& all = throughout[n].value;
      const double lost = all.width() - at_end[n].value.width();
      if (parts_[n].is_judged && lost > noticeable * scale_of(parts_[n], all)) return true;
    }
  }
  return false;
}

std::vector<Interval> FormulaBounds::switches(const Interval& times) const {
  const auto is_switch = [](const Part& part) {
    return part.variables == time_bit && has_edges(part.operation);
  };
  if (std::ranges::none_of(parts_, is_switch)) return {};
  const std::vector<Jet> all = jets(Region{}.during(times), {});
  std::vector<Interval> states;
  for (const Part& part : parts_) {
    if (is_switch(part))
      states.push_back(pieces(part.operation, all[part.a].value, all[part.b].value));
  }
  return states;
}

std::vector<Interval> FormulaBounds::sides(int variable, const Region& region,
                                           Landmarks which) const {
  constexpr double foot_of_exponential = -4;
  const std::vector<Jet> all = jets(region, {});
  std::vector<Interval> found;
  for (const Part& part : parts_) {
    const unsigned own = 1U << variable;
    if ((part.variables & own) == 0 || (part.variables & scalar_bits) == 0) continue;
    if (which != Landmarks::all && (part.variables == own) != (which == Landmarks::fixed)) continue;
    using enum Operation;
    const Operation f = part.operation;
    if (f == step || f == abs || f == max) {
      found.push_back(pieces(f, all[part.a].value, all[part.b].value));
    } else if (f == exp || f == tanh || f == erf || f == atan) {
      found.push_back(pieces(step, all[part.a].value - (f == exp ? foot_of_exponential : 0), 0));
    }
  }
  return found;
}

bool FormulaBounds::may_pass_landmark(int variable, const Region& region, Landmarks which) const {
  return std::ranges::any_of(sides(variable, region, which),
                             [](const Interval& of_one) { return of_one.width() > 0; });
}

}  // namespace batchelor
