// The statistics group `profiles`: the mean and the variance of each field over the planes normal
// to each axis.
#include "groups.hpp"
#include "tools/plane_sums.hpp"

namespace batchelor {
namespace {

struct DepartureAndSquare {
  ConstRealView field;
  double origin;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& i) const {
    const double departure = field[i] - origin;
    return {{departure, departure * departure}};
  }
};

class Profiles final : public Diagnostic {
 public:
  explicit Profiles(StatisticsContext& context) : Diagnostic(context) {
    context.reserve_spare(room_for_plane_sums(context.simulation().flow().fft().local_points(), 2));
    context.reserve_spare(context.most([](const Scalar& s) { return room_for_plane_sums(s, 2); }));
  }

  void of_flow(Flow& flow, const Report& report) override {
    const FlowSite& site = flow.site();
    for (int axis = 0; axis < 3; ++axis) {
      Profile all;
      for (const auto velocity = flow.velocity(); const ConstRealView& component : *velocity) {
        add_profile(site.stream, site.grid, axis, Pieces(component), 0, all);
      }
      report_profile(report, axis, all, {3, site.grid.points.at(axis)});
    }
  }

  void of_theta(DerivedFields& fields, const Report& report) override {
    for (int axis = 0; axis < 3; ++axis) {
      Profile profile;
      add_profile(context_.stream(), fields.grid(), axis, fields.theta(), fields.mean(), profile);
      report_profile(report, axis, profile, {fields.grid().points.at(axis)});
    }
  }

  Expense flow_expense(const Grid& grid) const override { return {8, 7, 6 * points_of_axes(grid)}; }
  Expense scalar_expense(const Grid& grid) const override {
    return {3, 7, 2 * points_of_axes(grid)};
  }

 private:
  struct Profile {
    std::vector<double> mean;
    std::vector<double> variance;
  };

  void add_profile(Stream& stream, const Grid& grid, int axis, const Pieces& field, double origin,
                   Profile& profile) {
    const Index planes = grid.points.at(axis);
    const auto points = double(grid.box().with(axis, 0, 1).volume());
    std::vector<double> sums(2 * planes);
    for (const Piece& piece : field)
      add_plane_sums<2>(context_, stream, piece, axis, DepartureAndSquare{piece, origin}, sums);
    context_.comm().all_reduce(sums, Combine::sum);
    for (Index n = 0; n < planes; ++n) {
      const double departure = sums[n] / points;
      profile.mean.push_back(origin + departure);
      profile.variance.push_back(std::max(0.0, sums[planes + n] / points - departure * departure));
    }
  }

  static void report_profile(const Report& report, int axis, const Profile& profile,
                             const std::vector<Index>& extents) {
    (report / "profiles").array("mean_" + axis_name(axis), profile.mean, extents);
    (report / "profiles").array("variance_" + axis_name(axis), profile.variance, extents);
  }
};

}  // namespace

std::unique_ptr<Diagnostic> make_profiles(StatisticsContext& context) {
  return std::make_unique<Profiles>(context);
}

}  // namespace batchelor
