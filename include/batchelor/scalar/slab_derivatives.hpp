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
};

using GradientPiece = DerivedPiece<3>;
using LaplacianPiece = DerivedPiece<1>;

// It is given each piece in turn, which lasts for the work that it queues on the scalars' stream.
// The ranks may have different numbers of pieces, so it must do nothing collective.
template <class Piece>
using PieceReader = std::function<void(const Piece&)>;

// Takes a scalar's CCD derivatives on one slab of its block after another, so that a workspace
// which is smaller than the block holds all three of them. The members are collective.
class SlabDerivatives {
 public:
  SlabDerivatives(const Scalar& scalar, const ScalarWorkspace& workspace);

  // Returns the mean square of each derivative. With an empty reader it finds the same means, bit
  // for bit, and leaves the workspace as it is.
  Real3 read_gradient(const ScalarWorkspace& workspace,
                      const PieceReader<GradientPiece>& read) const;
  void read_laplacian(const ScalarWorkspace& workspace,
                      const PieceReader<LaplacianPiece>& read) const;

 private:
  template <std::size_t Count>
  Index walk(const ScalarWorkspace& workspace, const PieceReader<DerivedPiece<Count>>& read) const;

  const Scalar& scalar_;
  RealField ends_;           // the face sums beyond the two ends of a slab
  RealField three_planes_;   // in place of a workspace that has fewer, and otherwise empty
  Buffer<BudgetSums> sums_;  // in pinned memory, for each slab and axis
};

}  // namespace batchelor
