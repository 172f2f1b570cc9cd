#include "batchelor/simulation/buoyancy.hpp"

#include <algorithm>
#include <cmath>

#include "batchelor/device/for_each.hpp"
#include "batchelor/numerics/spline.hpp"

namespace batchelor {
namespace {

struct AddWeight {
  std::array<View<double>, 3> force;
  View<const double> theta;
  Real3 buoyancy;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    for (int d = 0; d < 3; ++d) {
      if (buoyancy[d] != 0) force[d][i] += buoyancy[d] * theta[i];
    }
  }
};

// The spline's prefilter is its own adjoint.
struct PrefilterForce {
  View<Mode> force;
  Spectrum<Mode> spectrum;
  Index3 points;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    double divisor = 1;
    for (int d = 0; d < 3; ++d) {
      divisor *= double(points[d]) * spline::symbol(two_pi * double(m[d]) / double(points[d]));
    }
    const bool is_mean = m[0] == 0 && m[1] == 0 && m[2] == 0;
    force[m] = is_mean ? Mode{} : (1 / divisor) * spectrum[m];
  }
};

std::vector<Box> supports_of(std::vector<Box> blocks) {
  std::ranges::transform(blocks, blocks.begin(), spline::support);
  return blocks;
}

}  // namespace

Buoyancy::Buoyancy(Runtime& runtime, const Decomposition& decomposition, Flow& flow,
                   std::span<Scalar> scalars, Stream& scalar_stream)
    : runtime_(runtime),
      flow_(flow),
      scalars_(scalars),
      scalar_stream_(scalar_stream),
      cells_(decomposition.block(runtime.rank())),
      to_pencils_(runtime, supports_of(decomposition.blocks()),
                  flow.site().pencils.everyones_points(runtime.ranks()), decomposition.cells(),
                  Traffic::flow),
      force_(runtime.device(), flow.modes().box),
      made_(runtime.device().make_event()),
      sent_(runtime.device().make_event()) {
  for (const Scalar& scalar : scalars) {
    add_grid(scalar.settings());
    for (int d = 0; d < 3; ++d)
      pushes_.at(d) = pushes_.at(d) || scalar.settings().buoyancy.at(d) != 0;
  }
  for (int d = 0; d < 3; ++d) {
    if (pushes_.at(d)) on_blocks_.at(d) = {runtime.device(), spline::support(cells_)};
  }
  force_.zero(flow.site().stream);
  flow.set_body_force(force_.view());
}

void Buoyancy::add_grid(const ScalarSettings& scalar) {
  if (!scalar.is_buoyant()) return;
  adjoints_.try_emplace(scalar.refine, runtime_.device(), cells_, scalar.refine, scalar_stream_);
}

bool Buoyancy::acts() const {
  return std::ranges::any_of(
      scalars_, [](const Scalar& s) { return s.started() && s.settings().is_buoyant(); });
}

void Buoyancy::send() {
  if (!acts()) return;
  scalar_stream_.wait(*sent_);
  {
    const auto lap = runtime_.timers().time(Phase::buoyancy, scalar_stream_);
    for (const Field<double>& component : on_blocks_) component.zero(scalar_stream_);
    for (const Scalar& scalar : scalars_) {
      const ScalarSettings& settings = scalar.settings();
      if (!scalar.started() || !settings.is_buoyant()) continue;
      const View<const double> theta = adjoints_.at(settings.refine).run(scalar.theta());
      for_each(scalar_stream_, theta.box,
               AddWeight{{on_blocks_[0].view(), on_blocks_[1].view(), on_blocks_[2].view()},
                         theta,
                         settings.buoyancy});
    }
  }
  scalar_stream_.record(*made_);

  Stream& stream = flow_.site().stream;
  const std::array<View<double>, 3> pencils = flow_.scratch();
  stream.zero(pencils[0].data, 3 * pencils[0].box.volume() * Index{sizeof(double)});
  stream.wait(*made_);
  const auto lap = runtime_.timers().time(Phase::hand_over, stream);
  for (int d = 0; d < 3; ++d) {
    if (pushes_.at(d))
      to_pencils_.run(on_blocks_.at(d).view(), pencils.at(d), stream, Landing::add);
  }
  stream.record(*sent_);
}

void Buoyancy::apply() {
  if (!acts()) return;
  const FlowSite& site = flow_.site();
  const auto lap = runtime_.timers().time(Phase::flow, site.stream);
  flow_.fft().forward(flow_.scratch()[0].data);
  for_each(site.stream, force_.box(),
           PrefilterForce{force_.view(), flow_.fft().spectrum<Mode>(), site.grid.points});
}

Load Buoyancy::stage_load() const {
  Load load = to_pencils_.load() * std::ranges::count(pushes_, true);
  return load += flow_.fft().forward_load();
}

double Buoyancy::frequency() const {
  double squared = 0;
  for (Scalar& scalar : scalars_) {
    const ScalarSettings& settings = scalar.settings();
    if (!scalar.started() || !settings.is_buoyant()) continue;
    const auto [lowest, highest] = scalar.extremes();
    const Grid& grid = scalar.grid();
    const double steepest =
        std::sqrt(squared_length(settings.mean_gradient)) +
        (highest - lowest) / std::min({grid.spacing(0), grid.spacing(1), grid.spacing(2)});
    squared += std::sqrt(squared_length(settings.buoyancy)) * steepest;
  }
  return std::sqrt(squared);
}

}  // namespace batchelor
