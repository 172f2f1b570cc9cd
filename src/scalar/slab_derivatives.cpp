#include "batchelor/scalar/slab_derivatives.hpp"

#include "batchelor/scalar/tiles/fields.hpp"

namespace batchelor {
namespace {

// The room begins with the face sums beyond the two ends of a slab. A derivative has no use for the
// three sums of the flux, so the sums of the second end lie in their places. A sweep may still read
// all six, and the last plane is for that.
constexpr Index planes_for_ends = LineSums<double>::size + 1;
static_assert(planes_for_ends + 3 <= Sweeper::fewest_planes);

// A GPU sweeps a line in chunks as long as the poles' reach, so a slab is a whole number of those.
Index slab_thickness(Index most) {
  return most > ccd::slow_reach ? most / ccd::slow_reach * ccd::slow_reach : most;
}

// The gradient keeps the axes apart, and the Laplacian adds them up. Returns the number of slabs.
template <std::size_t Count>
Index walk_slabs(const Scalar& scalar, const ScalarWorkspace& workspace, double origin,
                 const PieceReader<DerivedPiece<Count>>& read) {
  constexpr bool adds = Count == 1;
  const RealView theta = scalar.theta();
  const Box& block = theta.box;
  if (block.empty()) return 0;
  Sweeper& sweeper = *workspace.sweeper;
  const RealView& room =
      sweeper.room_for_thin_block().box.empty() ? workspace.array : sweeper.room_for_thin_block();
  const Index plane = block.count[0] * block.count[1];
  const Index thickness =
      slab_thickness((room.box.volume() / plane - planes_for_ends) / Index{Count});
  const Faces ends{room.data, room.address(Faces::place(0, 3, 0, block.count[0]))};
  ScalarArrays arrays{theta.data, room.data, scalar.in_array(origin), theta.precision};
  sweeper.exchange_faces(arrays);
  Index slabs = 0;
  for (Index z = block.first[2]; z < block.end(2); z += thickness, ++slabs) {
    const Box slab = block.with(2, z, std::min(thickness, block.end(2) - z));
    const auto result = [&](Index n) {
      return room.reshaped(slab, planes_for_ends * plane + n * slab.volume());
    };
    for (int axis = 0; axis < 3; ++axis) {
      arrays.q = result(adds ? 0 : axis).data;
      sweeper.differentiate_slab(arrays, slab, ends, axis,
                                 {1 / scalar.grid().spacing(axis),
                                  adds ? Derivative::Kind::second : Derivative::Kind::first},
                                 {.keep = adds && axis > 0 ? 1.0 : 0.0, .store_q = bool(read)},
                                 adds ? nullptr : sweeper.sums_by_axis() + 3 * slabs + axis);
    }
    for (const ConstRealView& whole : scalar.pieces()) {
      const Box box = intersect(whole.box, slab);
      if (box.empty() || !read) continue;
      DerivedPiece<Count> piece{box, theta.part(box), {}};
      for (std::size_t n = 0; n < Count; ++n) piece.derived.at(n) = result(Index(n)).part(box);
      read(piece);
    }
  }
  return slabs;
}

}  // namespace

SlabMeans read_gradient(const Scalar& scalar, const ScalarWorkspace& workspace, double origin,
                        const PieceReader<GradientPiece>& read) {
  if (scalar.tiles() != nullptr) return tiled::read_gradient(scalar, origin, read);
  const Index slabs = walk_slabs(scalar, workspace, origin, read);
  scalar.site().stream.synchronise();
  std::array<double, 4> sums{};
  for (Index n = 0; n < 3 * slabs; ++n) {
    const Sums<3>& along = workspace.sweeper->sums_by_axis()[n].transport;
    sums.at(n % 3) += along.value[1];
    sums[3] -= along.value[0];
  }
  scalar.site().runtime.comm().all_reduce(sums, Combine::sum);
  for (double& sum : sums) sum /= double(scalar.grid().size());
  const auto [x, y, z, sink] = sums;
  return {{x + y + z, sink}, {x, y, z}};
}

void read_laplacian(const Scalar& scalar, const ScalarWorkspace& workspace,
                    const PieceReader<LaplacianPiece>& read) {
  if (scalar.tiles() != nullptr) return tiled::read_laplacian(scalar, read);
  walk_slabs(scalar, workspace, scalar.offset(), read);
}

}  // namespace batchelor
