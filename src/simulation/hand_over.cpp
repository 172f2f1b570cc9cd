#include "batchelor/simulation/hand_over.hpp"

#include <algorithm>
#include <vector>

namespace batchelor {

HandOver::HandOver(Runtime& runtime, const Decomposition& decomposition, Flow& flow,
                   std::span<const ScalarSettings> scalars, Stream& scalar_stream)
    : timers_(runtime.timers()),
      flow_(flow),
      scalar_stream_(scalar_stream),
      arrived_(runtime.device().make_event()),
      refined_(runtime.device().make_event()) {
  if (scalars.empty()) return;
  const Box cells = decomposition.block(runtime.rank());
  for (Field<double>& component : coefficients_)
    component = {runtime.device(), spline::support(cells)};
  std::vector<Box> supports = decomposition.blocks();
  std::ranges::transform(supports, supports.begin(), spline::support);
  to_blocks_.emplace(runtime, flow.site().pencils.everyones_points(runtime.ranks()), supports,
                     decomposition.cells(), Traffic::flow);
  for (const ScalarSettings& scalar : scalars) {
    grids_.try_emplace(kind_of(scalar), runtime.device(), cells, scalar.refine, scalar.precision);
  }
}

Load HandOver::stage_load() const {
  if (!to_blocks_) return {};
  Load load = to_blocks_->load() * 3;
  if (any_is_refined()) load += flow_.fft().inverse_load();
  return load;
}

void HandOver::share(std::span<const Scalar> scalars, bool with_spline) {
  if (!to_blocks_ || std::ranges::none_of(scalars, &Scalar::started)) return;
  Stream& flow_stream = flow_.site().stream;
  with_spline = with_spline || any_is_refined();
  const VectorView pencils = [&] {
    const auto lap = timers_.time(Phase::flow, flow_stream);
    return with_spline ? flow_.spline_coefficients() : flow_.velocity();
  }();
  flow_stream.wait(*refined_);
  {
    const auto lap = timers_.time(Phase::hand_over, flow_stream);
    for (int d = 0; d < 3; ++d)
      to_blocks_->run(pencils.at(d), coefficients_.at(d).view(), flow_stream);
  }
  flow_stream.record(*arrived_);

  scalar_stream_.wait(*arrived_);
  const auto lap = timers_.time(Phase::interpolation, scalar_stream_);
  for (auto& grid : grids_) {
    const auto uses_it = [&](const Scalar& s) {
      return s.started() && kind_of(s.settings()) == grid.first;
    };
    if (std::ranges::none_of(scalars, uses_it)) continue;
    if (with_spline) {
      grid.second.update(coefficients(), scalar_stream_);
    } else {
      grid.second.take_values(coefficients(), scalar_stream_);
    }
  }
  scalar_stream_.record(*refined_);
}

}  // namespace batchelor
