#include "restriction.hpp"

#include "batchelor/device/reduce.hpp"
#include "batchelor/scalar/tiles/coarsening.hpp"
#include "buoyant_modes.hpp"

namespace batchelor {
namespace {

struct ExtremesOfPencil {
  View<const double> pencil;

  BATCHELOR_PORTABLE Extremes operator()(const Index3& i) const { return Extremes::of(pencil[i]); }
};

// The mean is dropped, since it pushes nothing and the flow does not change it.
struct KeepRestrictedMode {
  View<Complex> modes;
  Spectrum<Complex> spectrum;
  ModeSet set;
  Index3 points;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    const bool is_kept = set.keeps(m) && (m[0] != 0 || m[1] != 0 || m[2] != 0);
    modes[m] = is_kept ? (1 / spline_divisor(m, points)) * spectrum[m] : Complex{};
  }
};

}  // namespace

Restriction::Restriction(const ScalarSite& site, const FlowSite& flow)
    : site_(site),
      flow_(flow),
      cells_(site.decomposition.block(site.runtime.rank())),
      to_pencils_(site.runtime, spline::supports(site.decomposition.blocks()),
                  flow.pencils.everyones_points(site.runtime.ranks()), site.decomposition.cells(),
                  Traffic::flow),
      fft_(site.runtime, flow.pencils, 1, flow.stream),
      pencil_(site.runtime.device(), fft_.local_points()),
      extremes_(site.runtime.device(), 2, Memory::host),
      made_(site.runtime.device().make_event()),
      sent_(site.runtime.device().make_event()) {}

void Restriction::allocate_for(const Scalar& scalar) {
  if (scalar.tiles() != nullptr) {
    if (whole_to_pencils_) return;
    whole_ = {site_.runtime.device(), flow_.grid.box()};
    whole_to_pencils_.emplace(site_.runtime, std::vector(site_.runtime.ranks(), whole_.box()),
                              flow_.pencils.everyones_points(site_.runtime.ranks()), Index3{},
                              Traffic::flow);
    return;
  }
  const Index refine = scalar.settings().refine;
  adjoints_.try_emplace(refine, site_.runtime.device(), cells_, refine, site_.stream);
}

template <class Coarsen>
void Restriction::run(const Scalar& scalar, const Coarsen& coarsen, const View<Complex>& modes) {
  Timers& timers = site_.runtime.timers();
  site_.stream.wait(*sent_);
  const View<const double> coarsened = [&] {
    const auto lap = timers.time(Phase::buoyancy, site_.stream);
    if (scalar.tiles() == nullptr) return coarsen(adjoints_.at(scalar.settings().refine));
    tiled::coarsen(scalar, whole_.view());
    return View<const double>(whole_.view());
  }();
  site_.stream.record(*made_);

  Stream& stream = flow_.stream;
  pencil_.zero(stream);
  stream.wait(*made_);
  {
    const auto lap = timers.time(Phase::hand_over, stream);
    Redistribution& route = scalar.tiles() != nullptr ? whole_to_pencils_.value() : to_pencils_;
    route.run(coarsened, pencil_.view(), stream, CopyMode::accumulate);
  }
  stream.record(*sent_);

  const auto lap = timers.time(Phase::flow, stream);
  reduce_into(stream, pencil_.box(), ExtremesOfPencil{pencil_.view()},
              reinterpret_cast<Extremes*>(extremes_.data()));
  fft_.forward(pencil_.view());
  for_each(stream, modes.box,
           KeepRestrictedMode{modes, fft_.spectrum<Complex>(), flow_.modes, flow_.grid.points});
}

void Restriction::of_theta(const Scalar& scalar, const View<Complex>& modes) {
  run(scalar, [&](SplineAdjoint& adjoint) { return scalar.coarsened(adjoint, cells_); }, modes);
}

void Restriction::of_array(const Scalar& scalar, const ConstRealView& array,
                           const View<Complex>& modes) {
  run(scalar, [&](SplineAdjoint& adjoint) { return adjoint.run(array); }, modes);
}

std::array<double, 2> Restriction::extremes() const {
  flow_.stream.synchronise();
  Extremes all{{extremes_.data()[0], extremes_.data()[1]}};
  site_.runtime.comm().all_reduce(all.maxima, Combine::maximum);
  return {all.lowest(), all.highest()};
}

// The adjoint reads the field, and then writes and reads one that is `refine` times smaller. The
// rest is a third of the hand-over of a vector.
LongStepCost Restriction::cost(const Scalar& scalar) const {
  LongStepCost cost{
      .copied_bytes = (0.5 + 1 / double(scalar.settings().refine)) * double(scalar.bytes()),
      .hand_overs = 1.0 / 3,
      .flow = to_pencils_.load()};
  cost.flow += fft_.forward_load();
  return cost;
}

}  // namespace batchelor
