#include "formula_survey.hpp"

#include <numeric>

#include "batchelor/numerics/formula_row.hpp"
#include "batchelor/numerics/mode_set.hpp"

namespace batchelor {
namespace {

constexpr int places_in_box = 24;
constexpr int places_on_face = 8;
constexpr int halvings_in_space = 20;
constexpr int halvings_in_time = 40;
// Differences below this share of the values are round-off.
constexpr double round_off = 1e-12;

double uniform(std::mt19937_64& random) { return double(random() >> 11) * 0x1p-53; }

constexpr Index3 along(int axis) {
  Index3 direction{};
  direction[axis] = 1;
  return direction;
}

// Along a line that crosses the box direction[d] times along each axis, mode m makes m . direction
// waves. This returns the most that a mode of the grid makes.
Index most_waves(const Grid& grid, std::optional<Dealias> rule, const Index3& direction) {
  double in_box = 0;
  double squares = 0;
  for (int d = 0; d < 3; ++d) {
    const auto crossings = double(std::abs(direction.at(d)));
    in_box += crossings * double(rule ? ModeSet(grid, *rule).box().end(d) - 1 : grid.points[d] / 2);
    squares += std::pow(crossings * double(grid.points[d]), 2);
  }
  return Index(rule == Dealias::phase_shift ? std::sqrt(2 * squares) / 3 : in_box);
}

// A scalar is likely to have values a little beyond its first ones, and on both sides of any number
// that the formula compares it with, as theta - 293 does.
std::vector<Interval> likely_values(const Formula& formula, int which, const Interval& first) {
  std::vector<Interval> ranges{{first.low, first.high + 2}};
  for (const Formula::Node& node : formula.nodes) {
    using enum Operation;
    if (std::ranges::count(std::array{add, subtract, min, max}, node.operation) == 0) continue;
    for (const auto& [a, b] : {std::pair(node.a, node.b), {node.b, node.a}}) {
      const Formula::Node& leaf = formula.nodes[a];
      if (leaf.operation != scalar || leaf.a != which || formula.nodes[b].operation != number)
        continue;
      const double level = formula.nodes[b].number * (node.operation == add ? -1 : 1);
      ranges.emplace_back(level - 1, level + 1);
    }
  }
  return ranges;
}

// Sums the errors and the amounts of some lines. Errors that differ from line to line cancel over a
// curved or a moving shape, so the sum counts only as far as it passes twice its standard error.
std::pair<double, double> shared_error(const std::vector<std::pair<double, double>>& lines) {
  double error = 0;
  double amount = 0;
  for (const auto& [own_error, own_amount] : lines) {
    error += own_error;
    amount += own_amount;
  }
  if (amount == 0) return {};
  double scatter = 0;
  for (const auto& [own_error, own_amount] : lines)
    scatter += std::pow(own_error - error * own_amount / amount, 2);
  return {std::abs(error) - 2 * std::sqrt(scatter), amount};
}

}  // namespace

// Variances, summed over lines.
struct FormulaSurvey::LineSpectrum {
  double whole = 0;
  double lost = 0;
  double stray = 0;
};

FormulaSurvey::FormulaSurvey(const Formula& formula, const Grid& grid, const Interval& times,
                             const std::vector<Interval>& first_values)
    : formula_(formula),
      bounds_(formula),
      length_(grid.length),
      run_(Region::of_box(grid, times)),
      walk_(formula.nodes, 1) {
  for (int d = 0; d < 3; ++d) {
    if (bounds_.reads(d)) axes_.push_back(d);
  }
  for (int n = 0; n < std::ssize(first_values); ++n)
    likely_values_.push_back(likely_values(formula, n, first_values[n]));
  std::mt19937_64 random(1);  // NOLINT(cert-msc*): a deck must always get the same verdict
  places_.resize(axes_.empty() && !bounds_.reads(Region::time) ? 1 : places_in_box);
  for (Point& place : places_) place = find_place(run_, random);
}

double FormulaSurvey::value(const Point& point) const {
  walk_.set_place(1, point[Region::time], [&](int axis, int /*i*/) { return point.at(axis); });
  walk_.set_scalars([&](int n, int /*i*/) { return point.at(Region::first_scalar + n); });
  return *walk_[int(formula_.nodes.size()) - 1];
}

// The difference spans more than the last halving, so it sees an edge that a place lies on.
double FormulaSurvey::slope(Point point, int axis) const {
  const double step = std::ldexp(length_.at(axis), 1 - halvings_in_space);
  point.at(axis) += step;
  const double after = value(point);
  point.at(axis) -= 2 * step;
  return (after - value(point)) / (2 * step);
}

// Halves the region again and again, and takes each half with a chance that goes as the range of
// the formula in it. The scalars' values are not known yet, so they are drawn too.
FormulaSurvey::Point FormulaSurvey::find_place(Region region, std::mt19937_64& random) const {
  for (int n = 0; n < std::ssize(likely_values_); ++n) {
    const Interval& values = likely_values_[n][random() % likely_values_[n].size()];
    region[Region::first_scalar + n] = values.low + uniform(random) * values.width();
  }
  for (int halving = 0; halving < halvings_in_time; ++halving) {
    for (int n = halving < halvings_in_space ? 0 : Region::time; n <= Region::time; ++n) {
      if (!bounds_.reads(n) || region[n].width() == 0) continue;
      std::array halves{region, region};
      halves[0][n].high = halves[1][n].low = region[n].middle();
      const auto range = [&](const Region& half) {
        return std::fmin(bounds_.value(half).width(), 1e300) + 1e-300;
      };
      const double lower = range(halves[0]);
      region = halves.at(uniform(random) * (lower + range(halves[1])) < lower ? 0 : 1);
    }
  }
  Point place{};
  for (int n = 0; n < Region::first_scalar + std::ssize(likely_values_); ++n)
    place.at(n) = region[n].low + uniform(random) * region[n].width();
  return place;
}

// Returns the values along a closed line, or zeros if one of them is not finite.
std::vector<double> FormulaSurvey::line(const Point& start, const Index3& direction,
                                        Index count) const {
  std::vector<double> values(count);
  Point point = start;
  for (Index i = 0; i < count; ++i) {
    for (int d = 0; d < 3; ++d) {
      if (direction[d] == 0) continue;
      const double turns = start[d] / length_[d] + double(i * direction[d]) / double(count);
      point[d] = length_[d] * (turns - std::floor(turns));
    }
    values[i] = value(point);
    if (!std::isfinite(values[i])) return std::vector<double>(count);
  }
  return values;
}

bool FormulaSurvey::has_edges() const {
  std::vector<bool> reads_space;
  for (const Formula::Node& node : formula_.nodes) {
    reads_space.push_back(is_leaf(node.operation) ? node.operation == Operation::coordinate
                                                  : reads_space[node.a] || reads_space[node.b]);
    if (reads_space.back() && makes_edge(node.operation)) return true;
  }
  return false;
}

bool FormulaSurvey::is_singular(const Grid& grid) const {
  return std::ranges::any_of(places_, [&](Point point) {
    for (int d = 0; d < 3; ++d) {
      const auto nearest = Index(std::round(point.at(d) / grid.spacing(d))) % grid.points.at(d);
      point.at(d) = double(nearest) * grid.spacing(d);
    }
    point[Region::time] = run_[Region::time].low;
    return formula_.scalars.empty() && !std::isfinite(value(point));
  });
}

FormulaSurvey::Jump FormulaSurvey::largest_jump() const {
  Jump largest;
  std::mt19937_64 random(2);  // NOLINT(cert-msc*)
  for (const int axis : axes_) {
    for (int n = 0; n < 2 * places_on_face; ++n) {
      Region face = run_;
      face[axis] = n % 2 * length_.at(axis);
      Point place = find_place(face, random);
      double size = std::numeric_limits<double>::infinity();
      for (const double offset : {0.0, 1e-9, -1e-9}) {
        place.at(axis) = (1 + offset) * length_.at(axis);
        const double far = value(place);
        place.at(axis) = offset * length_.at(axis);
        size = std::fmin(size, std::abs(far - value(place)) - round_off * std::abs(far));
      }
      place.at(axis) = 0;
      if (std::isfinite(size) && size > largest.size) largest = {size, 0, axis, place};
    }
  }
  if (largest.size == 0) return largest;
  double range = largest.size;
  for (const Point& place : places_) {
    for (const int axis : axes_) {
      const auto [low, high] = std::ranges::minmax(line(place, along(axis), 257));
      range = std::max(range, high - low);
    }
  }
  largest.share = largest.size / range;
  return largest;
}

// Returns small whole numbers in about the ratio of the mode that varies most at the point.
Index3 FormulaSurvey::steepest_direction(const Point& point) const {
  Real3 slopes{};
  double steepest = 0;
  for (int d = 0; d < 3; ++d) {
    slopes.at(d) = slope(point, d) * length_.at(d);
    steepest = std::max(steepest, std::abs(slopes.at(d)));
  }
  if (!std::isnormal(squared_length(slopes))) return along(axes_.front());
  Index3 direction{};
  for (int d = 0; d < 3; ++d) direction.at(d) = std::lround(4 * slopes.at(d) / steepest);
  const Index common = std::gcd(direction[0], std::gcd(direction[1], direction[2]));
  for (Index& crossings : direction) crossings /= common;
  return direction;
}

void FormulaSurvey::add_line(LineSpectrum& sum, const Point& start, const Index3& direction,
                             const Grid& grid, std::optional<Dealias> rule, Device& cpu) const {
  // The line has so many points that no likely wave aliases into the kept ones.
  const Index kept = most_waves(grid, rule, direction);
  const Index count = 1050 * (1 + kept / 128);
  const std::vector<double> values = line(start, direction, count);
  std::vector<Complex> modes(count / 2 + 1);
  const auto stream = cpu.make_stream(Priority::normal);
  cpu.make_line_fft({.length = count, .lines = 1, .real = true}, *stream)
      ->forward(values.data(), modes.data());

  const auto power = [&](Index m) { return inner(modes[m], modes[m]) / double(count * count); };
  LineSpectrum own;
  double envelope = 0;  // the largest of the last octave of kept modes
  for (Index m = 1; m < std::ssize(modes); ++m) {
    own.whole += power(m);
    if (2 * m >= kept && m <= kept) envelope = std::max(envelope, power(m));
    if (m <= kept) continue;
    own.lost += power(m);
    own.stray += std::max(0.0, power(m) - envelope);
  }
  if (!rule) {  // points hold only the cosine of their last mode
    const int axis = int(std::ranges::find(direction, 1) - direction.begin());
    const double phase = two_pi * double(kept) * start.at(axis) / length_.at(axis);
    own.lost += std::pow((modes[kept] * unit_phase(-phase)).imag / double(count), 2);
  }
  if (!std::isfinite(own.whole) || own.whole <= round_off * round_off * power(0)) return;
  sum = {sum.whole + own.whole, sum.lost + own.lost, sum.stray + own.stray};
}

// The phase-shift rule keeps a sphere of modes, so lines along the axes do not tell all.
FormulaSurvey::Loss FormulaSurvey::loss(const Grid& grid, std::optional<Dealias> rule,
                                        Device& cpu) const {
  std::vector<std::pair<Index3, LineSpectrum>> spectra;
  for (const int axis : axes_) {
    auto& [direction, sum] = spectra.emplace_back(along(axis), LineSpectrum{});
    for (const Point& place : places_) add_line(sum, place, direction, grid, rule, cpu);
  }
  if (rule == Dealias::phase_shift && axes_.size() > 1) {
    LineSpectrum& sum = spectra.emplace_back().second;
    for (const Point& place : places_)
      add_line(sum, place, steepest_direction(place), grid, rule, cpu);
  }
  double whole = 0;
  for (const auto& [direction, sum] : spectra) whole = std::max(whole, sum.whole);
  Loss worst;
  for (const auto& [direction, sum] : spectra) {
    if (sum.lost == 0) continue;
    worst.stray_share = std::max(worst.stray_share, sum.stray / whole);
    if (sum.lost / whole > worst.share)
      worst = {sum.lost / whole, worst.stray_share, sum.lost / sum.whole, direction};
  }
  return worst;
}

// Evaluates the formula as the solver would, on a grid of only the one line.
double FormulaSurvey::mean_of_cells(const Point& start, int axis, const Grid& grid) const {
  Formula on_line = formula_;
  for (Formula::Node& node : on_line.nodes) {
    if (node.operation != Operation::coordinate) continue;
    node = node.a == axis ? Formula::Node{Operation::coordinate}
                          : Formula::Node{.number = start.at(node.a)};
  }
  const Grid cells{{grid.points.at(axis), 1, 1}, {length_.at(axis), 1, 1}};
  double sum = 0;
  for_each_row(on_line, cells, cells.box(), start[Region::time],
               [&](FormulaRow& row, const Index3& /*first*/, int count) {
                 row.evaluate([&](int n, int /*i*/) { return start.at(Region::first_scalar + n); });
                 sum = std::accumulate(row[0], row[0] + count, sum);
               });
  return sum / double(cells.size());
}

// The amount of a shape is how far it stands from the median. The places lie on its edges, so too
// many lines only graze it, and each is weighed by how squarely it meets the edge.
double FormulaSurvey::misplaced_share(const Grid& grid) const {
  double most_error = 0;
  double most_amount = 0;
  for (const int axis : axes_) {
    std::vector<std::pair<double, double>> lines;  // the error and the amount of each
    for (const Point& place : places_) {
      const Index count = std::max<Index>(4099, 16 * grid.points.at(axis) + 1);
      std::vector<double> values = line(place, along(axis), count);
      const double mean = std::reduce(values.begin(), values.end()) / double(count);
      const double excess = mean_of_cells(place, axis, grid) - mean;
      if (!std::isfinite(excess) || std::ranges::count(values, 0.0) == count) continue;
      const Real3 slopes{slope(place, 0), slope(place, 1), slope(place, 2)};
      const double cosine = std::abs(slopes.at(axis)) / std::sqrt(squared_length(slopes));
      const double weight = std::isfinite(cosine) ? cosine : 1;
      std::ranges::nth_element(values, values.begin() + count / 2);
      double amount = 0;
      for (const double value : values) amount += std::abs(value - values[count / 2]);
      lines.emplace_back(std::abs(excess) > round_off * std::abs(mean) ? weight * excess : 0,
                         weight * amount / double(count));
    }
    const auto [error, amount] = shared_error(lines);
    most_error = std::max(most_error, error);
    most_amount = std::max(most_amount, amount);
  }
  return most_amount > 0 ? most_error / most_amount : 0;
}

// Such a field has no curl, and each component has no mean along its own axis.
bool FormulaSurvey::is_gradient(const std::array<FormulaSurvey, 3>& components) {
  double stretching = 0;
  double rest = 0;
  for (const FormulaSurvey& leader : components) {
    for (const Point& place : leader.places_) {
      for (int d = 0; d < 3; ++d) {
        const FormulaSurvey& own = components.at(d);
        const int next = (d + 1) % 3;
        const std::vector<double> values = own.line(place, along(d), 257);
        const double mean = std::reduce(values.begin(), values.end()) / 257;
        stretching += std::abs(own.slope(place, d));
        rest += std::abs(own.slope(place, next) - components.at(next).slope(place, d)) +
                std::abs(mean) / own.length_.at(d);
      }
    }
  }
  return rest < 1e-6 * stretching;
}

}  // namespace batchelor
