#include "batchelor/simulation/hand_over.hpp"

#include <algorithm>
#include <vector>

namespace batchelor {

HandOver::HandOver(Runtime& runtime, const Decomposition& decomposition, Flow& flow,
                   std::span<const ScalarSettings> scalars, Stream& scalar_stream)
    : runtime_(runtime),
      cells_(decomposition.block(runtime.rank())),
      flow_(flow),
      scalar_stream_(scalar_stream),
      arrived_(runtime.device().make_event()),
      refined_(runtime.device().make_event()) {
  if (scalars.empty()) return;
  for (Field<double>& component : coefficients_)
    component = {runtime.device(), spline::support(cells_)};
  std::vector<Box> supports = decomposition.blocks();
  std::ranges::transform(supports, supports.begin(), spline::support);
  to_blocks_.emplace(runtime, flow.site().pencils.everyones_points(runtime.ranks()), supports,
                     decomposition.cells(), Traffic::flow);
  for (auto& routine : send_) routine = runtime.make_routine(flow.site().stream);
  for (const ScalarSettings& scalar : scalars) add_grid(scalar);
}

void HandOver::add_grid(const ScalarSettings& scalar) {
  if (grids_.contains(kind_of(scalar))) return;
  grids_.emplace(kind_of(scalar),
                 FineGrid{{runtime_.device(), cells_, scalar.refine, scalar.precision},
                          runtime_.make_routine(scalar_stream_)});
}

Load HandOver::stage_load() const {
  if (!to_blocks_) return {};
  Load load = to_blocks_->load() * 3;
  if (needs_spline()) load += flow_.fft().inverse_load();
  return load;
}

void HandOver::share(std::span<const Scalar> scalars, bool with_spline) {
  if (!to_blocks_ || std::ranges::none_of(scalars, &Scalar::started)) return;
  Stream& flow_stream = flow_.site().stream;
  with_spline = with_spline || needs_spline();
  const VectorView pencils = [&] {
    const auto lap = runtime_.timers().time(Phase::flow, flow_stream);
    return with_spline ? flow_.spline_coefficients() : flow_.velocity();
  }();
  flow_stream.wait(*refined_);
  {
    const auto lap = runtime_.timers().time(Phase::hand_over, flow_stream);
    send_.at(with_spline ? 1 : 0)->run([&] {
      for (int d = 0; d < 3; ++d) {
        to_blocks_->run(pencils.at(d), coefficients_.at(d).view(), flow_stream);
      }
    });
  }
  flow_stream.record(*arrived_);

  scalar_stream_.wait(*arrived_);
  const auto lap = runtime_.timers().time(Phase::interpolation, scalar_stream_);
  for (auto& grid : grids_) {
    const auto uses_it = [&](const Scalar& s) {
      return s.started() && kind_of(s.settings()) == grid.first;
    };
    if (std::ranges::none_of(scalars, uses_it)) continue;
    if (with_spline) {
      grid.second.refine->run([&] { grid.second.velocity.update(coefficients(), scalar_stream_); });
    } else {
      grid.second.velocity.take_values(coefficients(), scalar_stream_);
    }
  }
  scalar_stream_.record(*refined_);
}

}  // namespace batchelor
