#include "batchelor/scalar/slab_derivatives.hpp"

namespace batchelor {
namespace {

Index planes_that_fit(const Box& block, const RealView& room) {
  return block.empty() ? 0 : room.box.volume() / block.with(2, 0, 1).volume();
}

// A GPU sweeps a line in chunks as long as the poles' reach, so a slab is a whole number of those.
Index slab_thickness(Index most) {
  return most > ccd::slow_reach ? most / ccd::slow_reach * ccd::slow_reach : most;
}

}  // namespace

SlabDerivatives::SlabDerivatives(const Scalar& scalar, const ScalarWorkspace& workspace)
    : scalar_(scalar),
      ends_(scalar.site().runtime.device(),
            scalar.block().with(2, 0, Index{2} * LineSums<double>::size),
            scalar.settings().precision),
      three_planes_(
          scalar.site().runtime.device(),
          scalar.block().with(2, 0, planes_that_fit(scalar.block(), workspace.array) < 3 ? 3 : 0),
          scalar.settings().precision),
      sums_(scalar.site().runtime.device(), 3 * scalar.block().count[2], Memory::host) {}

// The gradient keeps the axes apart, and the Laplacian adds them up. Returns the number of slabs.
template <std::size_t Count>
Index SlabDerivatives::walk(const ScalarWorkspace& workspace,
                            const PieceReader<DerivedPiece<Count>>& read) const {
  constexpr bool adds = Count == 1;
  const ConstRealView theta = scalar_.theta();
  const Box& block = theta.box;
  if (block.empty()) return 0;
  const RealView& room = three_planes_.box().empty() ? workspace.array : three_planes_.view();
  const Index thickness = slab_thickness(planes_that_fit(block, room) / Index{Count});
  const Faces ends{ends_.data(), ends_.view().address(ends_.box().volume() / 2)};
  ScalarArrays arrays{scalar_.theta().data, room.data, scalar_.in_array(scalar_.offset()),
                      theta.precision};
  workspace.sweeper->exchange_faces(arrays);
  Index slabs = 0;
  for (Index z = block.first[2]; z < block.end(2); z += thickness, ++slabs) {
    const Box slab = block.with(2, z, std::min(thickness, block.end(2) - z));
    const auto result = [&](Index n) { return room.reshaped(slab, n * slab.volume()); };
    for (int axis = 0; axis < 3; ++axis) {
      arrays.q = result(adds ? 0 : axis).data;
      workspace.sweeper->differentiate_slab(
          arrays, slab, ends, axis,
          {1 / scalar_.grid().spacing(axis),
           adds ? Derivative::Kind::second : Derivative::Kind::first},
          {.keep = adds && axis > 0 ? 1.0 : 0.0, .store_q = bool(read)},
          adds ? nullptr : sums_.data() + 3 * slabs + axis);
    }
    for (const ConstRealView& whole : scalar_.pieces()) {
      const Box box = intersect(whole.box, slab);
      if (box.empty() || !read) continue;
      DerivedPiece<Count> piece{box, theta.part(box), {}};
      for (std::size_t n = 0; n < Count; ++n) piece.derived.at(n) = result(Index(n)).part(box);
      read(piece);
    }
  }
  return slabs;
}

Real3 SlabDerivatives::read_gradient(const ScalarWorkspace& workspace,
                                     const PieceReader<GradientPiece>& read) const {
  const Index slabs = walk(workspace, read);
  scalar_.site().stream.synchronise();
  Real3 squares{};
  for (Index n = 0; n < 3 * slabs; ++n) squares.at(n % 3) += sums_.data()[n].transport.value[1];
  scalar_.site().runtime.comm().all_reduce(squares, Combine::sum);
  for (double& sum : squares) sum /= double(scalar_.grid().size());
  return squares;
}

void SlabDerivatives::read_laplacian(const ScalarWorkspace& workspace,
                                     const PieceReader<LaplacianPiece>& read) const {
  walk(workspace, read);
}

}  // namespace batchelor
