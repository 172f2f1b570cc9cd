// A cloud is the excess of theta over a uniform background. Its moments are taken in a copy of the
// periodic box that is centred on it.
#include "cloud.hpp"

#include <numeric>

#include "batchelor/scalar/background.hpp"
#include "placed.hpp"
#include "plane_sums.hpp"

namespace batchelor {
namespace {

double background_of(StatisticsContext& context, DerivedFields& fields) {
  const Scalar& scalar = fields.scalar();
  return find_background(scalar, context.stream(), fields.mean(), scalar.first_background());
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
  for (const Piece& piece : fields.theta())
    add_plane_sums<1>(context, context.stream(), piece, axis, Excess{piece, background}, sums);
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

  static constexpr Box items(const Box& piece) { return Stacks::of(piece); }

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
  const auto sums = average(
      context.comm(), reduce_placed(context.stream(), fields.theta(), kernel, kernel.background),
      grid.size());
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
  context.reserve_spare(context.most([](const Scalar& s) { return room_for_plane_sums(s, 1); }));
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
