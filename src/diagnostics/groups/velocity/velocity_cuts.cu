// The statistics group `velocity_cuts`: the velocity and the vorticity on planes through the box.
#include "groups.hpp"
#include "tools/cut_planes.hpp"
#include "tools/flow_points.hpp"

namespace batchelor {
namespace {

class VelocityCuts final : public Diagnostic {
 public:
  explicit VelocityCuts(StatisticsContext& context) : Diagnostic(context), planes_(context) {
    planes_.reserve_room(context.simulation().flow().fft().local_points());
  }

  void of_flow(Flow& flow, const Report& report) override {
    const FlowSite& site = flow.site();
    for (int c = 0; c < 3; ++c) {
      planes_.report(report, {"uvw"[c]}, site.stream, site.grid, Pieces(flow.velocity()->at(c)));
    }
    const auto vorticity = at_flow_points(flow, Curl{});
    for (int c = 0; c < 3; ++c) {
      planes_.report(report, "vorticity_" + axis_name(c), site.stream, site.grid,
                     Pieces(vorticity->at(c)));
    }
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
