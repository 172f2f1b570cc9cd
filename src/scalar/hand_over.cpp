#include "batchelor/scalar/hand_over.hpp"

#include <utility>

#include "batchelor/numerics/spline.hpp"

namespace batchelor {

HandOver::HandOver(const ScalarSite& site, Flow& flow)
    : site_(site),
      flow_(flow),
      to_blocks_(site.runtime, flow.site().pencils.everyones_points(site.runtime.ranks()),
                 spline::supports(site.decomposition.blocks()), site.decomposition.cells(),
                 Traffic::flow, flow.site().precision),
      arrived_(site.runtime.device().make_event()),
      released_(site.runtime.device().make_event()) {
  const Box support = spline::support(site.decomposition.block(site.runtime.rank()));
  for (Field<double>& component : on_blocks_) component = {site.runtime.device(), support};
}

VectorView HandOver::send(VelocityForm form) {
  const Loan<RealVectorView> velocity = [&] {
    const auto lap = site_.runtime.timers().time(Phase::flow, flow_.site().stream);
    return form == VelocityForm::spline ? flow_.spline_coefficients() : flow_.velocity();
  }();
  redistribute(*velocity, form);
  site_.stream.wait(*arrived_);
  return {on_blocks_[0].view(), on_blocks_[1].view(), on_blocks_[2].view()};
}

// The flow keeps each form of the velocity in a place that never changes, so a graph can serve it.
void HandOver::redistribute(const RealVectorView& pencils, VelocityForm form) {
  Stream& stream = flow_.site().stream;
  if (std::exchange(wind_, flow_.site().wind) != flow_.site().wind) graphs_ = {};
  std::unique_ptr<LaunchGraph>& graph = graphs_.at(form == VelocityForm::spline ? 1 : 0);
  if (!graph) {
    graph = site_.runtime.make_graph(stream, [this, pencils, &stream] {
      for (int d = 0; d < 3; ++d) to_blocks_.run(pencils.at(d), on_blocks_.at(d).view(), stream);
    });
  }
  stream.wait(*released_);
  const auto lap = site_.runtime.timers().time(Phase::hand_over, stream);
  graph->launch();
  stream.record(*arrived_);
}

}  // namespace batchelor
