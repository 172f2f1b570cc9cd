// Takes a scalar's CCD derivatives on one slab of its block after another, so that a workspace
// which is smaller than the block holds all three of them.
#pragma once

#include <functional>

#include "batchelor/scalar/derivatives.hpp"

namespace batchelor {

// Theta and some of its derivatives on one box. All the views have that box, and the same strides
// and precision.
template <std::size_t Count>
struct DerivedPiece {
  Box box;
  ConstRealView theta;
  std::array<ConstRealView, Count> derived;
  Stacking stacking;

  // As Piece::moved.
  BATCHELOR_PORTABLE DerivedPiece moved(const Box& from, const Box& to) const {
    DerivedPiece piece{to, theta.part(from).relabelled(to)};
    BATCHELOR_UNROLL
    for (std::size_t n = 0; n < Count; ++n) piece.derived[n] = derived[n].part(from).relabelled(to);
    return piece;
  }
};

using GradientPiece = DerivedPiece<3>;
using LaplacianPiece = DerivedPiece<1>;

// It is given each piece in turn, which lasts for the work that it queues on the scalars' stream.
// The ranks may have different numbers of pieces, so it must do nothing collective.
template <class Piece>
using PieceReader = std::function<void(const Piece&)>;

struct SlabMeans {
  GradientMeans all;
  Real3 squares;  // of each derivative
};

// These two are collective, and overwrite the workspace. The first takes the derivatives of theta
// less `origin`. With an empty reader it stores none of them, and finds the same means bit for bit.
SlabMeans read_gradient(const Scalar& scalar, const ScalarWorkspace& workspace, double origin,
                        const PieceReader<GradientPiece>& read = {});
void read_laplacian(const Scalar& scalar, const ScalarWorkspace& workspace,
                    const PieceReader<LaplacianPiece>& read);

}  // namespace batchelor
