#include "context.hpp"

#include "lines/flux_modes.hpp"
#include "lines/scalar_transform.hpp"
#include "lines/whole_lines.hpp"

namespace batchelor {

StatisticsContext::StatisticsContext(Simulation& simulation, const StatisticsSettings& settings)
    : simulation_(simulation), settings_(settings) {}
StatisticsContext::~StatisticsContext() = default;

std::vector<const Scalar*> StatisticsContext::buoyant_scalars() const {
  std::vector<const Scalar*> found;
  for (const Scalar& scalar : simulation_.scalars()) {
    if (scalar.settings().is_buoyant()) found.push_back(&scalar);
  }
  return found;
}

WholeLines& StatisticsContext::lines(const Scalar& scalar) {
  const Index refine = scalar.settings().refine;
  const Decomposition& blocks = simulation_.decomposition();
  auto& lines = lines_[{refine, scalar.settings().precision}];
  if (!lines) {
    lines =
        std::make_unique<WholeLines>(simulation_.runtime(), blocks.scalar_team(), blocks.layout(),
                                     blocks.blocks(refine), scalar.settings().precision, stream());
  }
  return *lines;
}

WholeLines& StatisticsContext::flow_lines() {
  const FlowSite& site = simulation_.flow().site();
  const Team& team = site.pencils.team();
  const Index3 layout{1, site.pencils.columns(), team.size / site.pencils.columns()};
  if (!flow_lines_) {
    flow_lines_ = std::make_unique<WholeLines>(site.runtime, team, layout,
                                               site.pencils.everyones_points(site.runtime.ranks()),
                                               Precision::fp64, site.stream);
  }
  return *flow_lines_;
}

ScalarTransform& StatisticsContext::transform(const Scalar& scalar) {
  auto& transform = transforms_[{scalar.settings().refine, scalar.settings().precision}];
  if (!transform) transform = std::make_unique<ScalarTransform>(*this, scalar);
  return *transform;
}

FluxModes& StatisticsContext::flux_modes() {
  if (!flux_modes_) flux_modes_ = std::make_unique<FluxModes>(*this);
  return *flux_modes_;
}

void StatisticsContext::require_spare(Index bytes) const {
  if (bytes > spare_.bytes()) throw Error("a group of statistics reserved too little spare room");
}

}  // namespace batchelor
