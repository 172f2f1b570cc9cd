// The statistics group `velocity_cuts`: the velocity and the vorticity on planes through the box.
#include "groups.hpp"
#include "tools/cut_planes.hpp"
#include "tools/flow_points.hpp"

namespace batchelor {
namespace {

class VelocityCuts final : public Diagnostic {
 public:
  explicit VelocityCuts(StatisticsContext& context) : Diagnostic(context), planes_(context) {
    const Flow& flow = context.simulation().flow();
    planes_.reserve(flow.site().grid, flow.fft().local_points(), 6);
  }

  void of_flow(Flow& flow, const Report& report) override {
    const FlowSite& site = flow.site();
    const Box& points = flow.fft().local_points();
    planes_.begin(site.grid, points, {"u", "v", "w", "vorticity_x", "vorticity_y", "vorticity_z"});
    for (int c = 0; c < 3; ++c)
      planes_.add(site.stream, c, points, ConstRealView(flow.velocity()->at(c)));
    const auto vorticity = at_flow_points(flow, Curl{});
    for (int c = 0; c < 3; ++c)
      planes_.add(site.stream, 3 + c, points, ConstRealView(vorticity->at(c)));
    planes_.report(report, site.stream);
  }

  Expense flow_expense(const Grid& grid) const override { return planes_.expense(grid, 6, 12); }

 private:
  CutPlanes planes_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_velocity_cuts(StatisticsContext& context) {
  return std::make_unique<VelocityCuts>(context);
}

}  // namespace batchelor
