// A cloud is the excess of theta over a uniform background. Its moments are taken in a copy of the
// periodic box that is centred on it. The box may be millions of times larger than the cloud, so
// the background must be right to many digits. An extreme value would not be, because of ripples.
#include "cloud.hpp"

#include <numeric>

#include "batchelor/numerics/formula_walk.hpp"
#include "cut_planes.hpp"
#include "plane_sums.hpp"

namespace batchelor {
namespace {

constexpr Index lattice_side = 16;
constexpr Index lattice_points = lattice_side * lattice_side * lattice_side;

// The values on a coarse lattice of the grid's points, in rising order.
std::vector<double> sorted_lattice(StatisticsContext& context, const DerivedFields& fields) {
  Index3 stride{};
  for (int d = 0; d < 3; ++d) stride.at(d) = ceil_div(fields.grid().points.at(d), lattice_side);
  const View<double> lattice = context.spare(every_nth(fields.grid().box(), stride));
  const Index count = lattice.box.volume();
  Stream& stream = context.stream();
  stream.zero(lattice.data, count * Index{sizeof(double)});
  for (const ConstRealView& piece : fields.theta()) {
    for_each(stream, every_nth(piece.box, stride),
             CopyToCut<ConstRealView>{piece, 1, stride, lattice});
  }
  std::vector<double> values = to_host(stream, lattice.data, count);
  context.comm().all_reduce(values, Combine::sum);
  std::ranges::sort(values);
  return values;
}

// The half-sample mode: the narrowest half of the values, then the narrowest half of that, and so
// on.
double commonest(std::span<const double> sorted) {
  while (sorted.size() > 1) {
    const std::size_t half = (sorted.size() + 1) / 2;
    const auto width = [&](std::size_t first) { return sorted[first + half - 1] - sorted[first]; };
    std::size_t best = 0;
    for (std::size_t first = 1; first + half <= sorted.size(); ++first) {
      if (width(first) < width(best)) best = first;
    }
    sorted = sorted.subspan(best, half);
  }
  return sorted.front();
}

// It is the `usual` one if much of the fluid still has that value, and also once the cloud has left
// none of it uniform. Were it then taken from the values, it would jump about as the cloud mixed.
double background_of(const std::vector<double>& sorted, double mean, double usual) {
  const auto quantile = [&](double share) { return sorted[Index(share * double(sorted.size()))]; };
  const double clear = 1e-4 * std::abs(mean - usual);
  if (quantile(0.1) <= usual + clear && quantile(0.9) >= usual - clear) return usual;
  const double mode = commonest(sorted);
  const double side = mean > mode ? 1 : -1;  // on which the cloud lies
  const double far = quantile(0.5 - 0.4 * side);
  const double slight = 0.1 * std::abs(mean - mode);
  const bool is_one_sided = side * (mode - far) <= slight;
  const bool is_uniform = std::abs(quantile(0.5 - 0.25 * side) - far) <=
                          std::min(slight, 0.01 * std::abs(mode - usual));
  return is_one_sided && is_uniform ? mode : usual;
}

// The background on which the deck releases the scalar. Only a formula can give it any but zero.
double first_background(const std::vector<ScalarSettings>& releases, const std::string& name,
                        const Real3& length) {
  const auto release = std::ranges::find(releases, name, &ScalarSettings::name);
  if (release == releases.end()) return 0;
  if (const auto* copy = std::get_if<scalar_initial::Copy>(&release->initial))
    return first_background(releases, copy->of, length);
  const auto* formula = std::get_if<Formula>(&release->initial);
  if (formula == nullptr) return 0;
  FormulaWalk walk(formula->nodes, 1);
  std::vector<double> values;
  for (Index n = 0; n < lattice_points; ++n) {
    const Index3 i{n % lattice_side, n / lattice_side % lattice_side,
                   n / (lattice_side * lattice_side)};
    walk.set_place(1, release->start_time, [&](int axis, int /*place*/) {
      return length.at(axis) * double(i.at(axis)) / lattice_side;
    });
    const double value = *walk[int(formula->nodes.size()) - 1];
    if (std::isfinite(value)) values.push_back(value);  // the place may lie between the grid's
  }
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return background_of(values, std::reduce(values.begin(), values.end()) / double(values.size()),
                       0);
}

double background_of(StatisticsContext& context, DerivedFields& fields) {
  return background_of(sorted_lattice(context, fields), fields.mean(),
                       first_background(context.settings().releases,
                                        fields.scalar().settings().name, fields.grid().length));
}

struct Excess {
  ConstRealView theta;
  double background;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& i) const { return {{theta[i] - background}}; }
};

// The size of the excess in each plane that is normal to the axis.
std::vector<double> profile_of(StatisticsContext& context, const DerivedFields& fields,
                               double background, int axis) {
  std::vector<double> sums(fields.grid().points.at(axis));
  for (const ConstRealView& piece : fields.theta()) {
    add_plane_sums<1>(context, context.stream(), piece.box, axis, Excess{piece, background},
                      std::identity{}, sums);
  }
  context.comm().all_reduce(sums, Combine::sum);
  for (double& sum : sums) sum = std::abs(sum);
  return sums;
}

// Where a periodic profile is cut open, and the plane nearest to its centre, counted from there.
struct Opening {
  Index first = 0;
  Index centre = 0;
};

// The opening that gives the profile the least variance. Of those that differ only by round-off,
// the first is taken.
Opening narrowest_opening(const std::vector<double>& profile) {
  const auto planes = double(profile.size());
  const double total = std::accumulate(profile.begin(), profile.end(), 0.0);
  if (!std::isnormal(total)) return {};
  double mean = 0;
  double square = 0;
  for (Index n = 0; n < std::ssize(profile); ++n) {
    mean += profile[n] / total * double(n);
    square += profile[n] / total * double(n * n);
  }
  Opening best;
  double least = std::numeric_limits<double>::infinity();
  for (Index n = 0; n < std::ssize(profile); ++n) {
    if (const double variance = square - mean * mean; variance < least - 1e-12 * planes * planes) {
      least = variance;
      best = {n, std::llround(mean) - n};
    }
    mean += profile[n] / total * planes;  // this plane moves to the far end
    square += profile[n] / total * planes * (2 * double(n) + planes);
  }
  return best;
}

// With w the excess and r the displacement in points, this sums abs(w), w, w r_d and w r_d r_e.
struct CloudMoments {
  static constexpr int first(int d) { return 2 + d; }
  static constexpr int second(int d, int e) { return d == e ? 5 + d : 7 + d + e; }

  double background;
  Index3 points;
  std::array<Opening, 3> openings;

  static Box items(const Box& piece) { return Stacks::of(piece); }

  BATCHELOR_PORTABLE double displacement(int d, Index i) const {
    const Index past_opening = i - openings[d].first;
    return double(past_opening + (past_opening < 0 ? points[d] : 0) - openings[d].centre);
  }

  BATCHELOR_PORTABLE Sums<11> operator()(const ConstRealView& piece, const Index3& stack) const {
    Sums<11> sums;
    Real3 r{displacement(0, stack[0]), displacement(1, stack[1]), 0};
    Index z = piece.box.first[2] + stack[2] * Stacks::height;
    Stacks::visit(piece, stack, [&](double theta) {
      const double w = theta - background;
      r[2] = displacement(2, z++);
      sums.value[0] += std::fabs(w);
      sums.value[1] += w;
      BATCHELOR_UNROLL
      for (int d = 0; d < 3; ++d) {
        sums.value[first(d)] += w * r[d];
        BATCHELOR_UNROLL
        for (int e = 0; e <= d; ++e) sums.value[second(d, e)] += w * r[d] * r[e];
      }
    });
    return sums;
  }
};

struct Cloud {
  double background = undefined;
  std::vector<double> centroid = std::vector(3, undefined);
  std::vector<double> spread = std::vector(9, undefined);
};

Cloud cloud_of(StatisticsContext& context, DerivedFields& fields) {
  if (fields.scalar().settings().mean_gradient != Real3{}) return {};
  const Grid& grid = fields.grid();
  CloudMoments kernel{background_of(context, fields), grid.points, {}};
  std::array<bool, 3> has_centre{};
  for (int d = 0; d < 3; ++d) {
    const std::vector<double> profile = profile_of(context, fields, kernel.background, d);
    const auto [least, most] = std::ranges::minmax(profile);
    has_centre.at(d) = most - least > 1e-6 * most;
    if (has_centre.at(d)) kernel.openings.at(d) = narrowest_opening(profile);
  }
  const auto sums =
      average(context.comm(), reduce_pieces(context.stream(), fields.theta(), kernel), grid.size());
  const double mass = sums[1];
  if (!(std::abs(mass) > sums[0] / 2)) return {};  // the excess is nothing, or has both signs

  Cloud cloud{kernel.background};
  const auto shift = [&](int d) { return sums.at(CloudMoments::first(d)) / mass; };
  for (int d = 0; d < 3; ++d) {
    const auto [first, centre] = kernel.openings.at(d);
    const double place = (double(first + centre + grid.points.at(d)) + shift(d)) * grid.spacing(d);
    if (has_centre.at(d)) cloud.centroid[d] = std::fmod(place, grid.length.at(d));
    for (int e = 0; e < 3; ++e) {
      const double moment = sums.at(CloudMoments::second(d, e)) / mass - shift(d) * shift(e);
      cloud.spread[3 * d + e] = moment * (grid.spacing(d) * grid.spacing(e));
    }
  }
  return cloud;
}

}  // namespace

void prepare_cloud(StatisticsContext& context) {
  context.reserve_spare(lattice_points);
  context.reserve_spare(
      context.most([](const Scalar& s) { return room_for_plane_sums(s.block(), 1); }));
}

Index3 fullest_planes(StatisticsContext& context, DerivedFields& fields) {
  const double background = background_of(context, fields);
  Index3 planes{};
  for (int d = 0; d < 3; ++d) {
    const std::vector<double> profile = profile_of(context, fields, background, d);
    const Index count = std::ssize(profile);
    // Of planes that differ only by round-off, the first from the middle on is taken.
    const double enough = (1 - 1e-6) * std::ranges::max(profile);
    Index& plane = planes.at(d) = count / 2;
    while (profile[plane] < enough) plane = (plane + 1) % count;
  }
  return planes;
}

void report_cloud(StatisticsContext& context, DerivedFields& fields, const Report& report) {
  const Cloud cloud = cloud_of(context, fields);
  report.number("background", cloud.background);
  report.list("centroid", cloud.centroid);
  report.array("spread", cloud.spread, {3, 3});
}

}  // namespace batchelor
