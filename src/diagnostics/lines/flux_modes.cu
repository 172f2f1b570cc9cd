#include "flux_modes.hpp"

namespace batchelor {

FluxModes::FluxModes(StatisticsContext& context)
    : context_(context),
      cells_(context.simulation().decomposition().block(context.simulation().runtime().rank())),
      slabs_(std::min<Index>(cells_.count[2], 16)),
      to_pencils_(
          context.simulation().runtime(),
          spline::supports(context.simulation().decomposition().blocks()),
          context.simulation().flow().site().pencils.everyones_points(
              context.simulation().runtime().ranks()),
          context.simulation().decomposition().cells(), Traffic::other,
          std::max<Index>(1 << 16, context.simulation().decomposition().block(0).volume() / 8)) {
  context.reserve_spare(spline::support(cells_).volume());
  for (const Scalar& scalar : context.simulation().scalars()) {
    const Index refine = scalar.settings().refine;
    if (slabs_ == 0) break;
    adjoints_.try_emplace(refine, context.device(), cells_.part(2, 0, slabs_), refine,
                          context.stream());
  }
}

FluxOfMode FluxModes::of(const Scalar& scalar) {
  Stream& stream = context_.stream();
  const Index refine = scalar.settings().refine;
  const View<double> on_block = context_.spare(spline::support(cells_));
  stream.zero(on_block.data, on_block.box.volume() * Index{sizeof(double)});
  for (Index slab = 0; slab < slabs_; ++slab) {
    const View<const double> part =
        scalar.coarsened(adjoints_.at(refine), cells_.part(2, slab, slabs_),
                         context_.simulation().flow().site().precision);
    BoxCopies copies(stream, CopyMode::accumulate);
    copies.add(part, on_block, part.box);
    copies.launch();
  }
  stream.synchronise();

  Flow& flow = context_.simulation().flow();
  const auto workspace = flow.borrow_workspace("a scalar's flux");
  const RealView& pencil = workspace->front();
  flow.site().stream.zero(pencil.data, 3 * pencil.bytes());
  to_pencils_.run(on_block, pencil, flow.site().stream, CopyMode::accumulate);
  flow.fft().forward(pencil);
  return {flow.modes(), flow.fft().spectrum<Mode>().read_only(), flow.site().grid.points};
}

}  // namespace batchelor
