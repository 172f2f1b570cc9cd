#pragma once

#include <map>
#include <vector>

#include "batchelor/comm/redistribution.hpp"
#include "context.hpp"

namespace batchelor {

// Forms two weighted sums of the fields of several scalars, on the finest of their grids. There is
// no room for a whole sum, so it is made in slabs of this rank's block. A field on a coarser grid
// is interpolated by polynomials through eight points along each axis.
class FinestSums {
 public:
  static constexpr int stencil = 8;
  using Weights = std::array<double, stencil>;

  struct Term {
    const Scalar* scalar;
    ConstRealView field;  // dense on the scalar's block
    double weight;
  };

  FinestSums(StatisticsContext& context, const std::vector<const Scalar*>& scalars);

  const Grid& grid() const { return finest_.grid(); }
  const std::vector<Box>& slabs() const { return slabs_; }  // the first is the largest

  // Sets the terms of sum 0 or 1. Their fields must last while that sum is in use. Collective.
  void set(int sum, std::vector<Term> terms);
  // Queues that sum on one slab. The result lasts until the next call for the same sum.
  View<const double> on_slab(int sum, const Box& slab);

 private:
  // What a coarser scalar needs: its block and a halo for each sum, and the weights of each phase.
  struct Coarse {
    Redistribution route;
    std::array<RealField, 2> padded;
    Buffer<Weights> weights;
  };

  void add_interpolated(const Term& term, const View<double>& sum);

  StatisticsContext& context_;
  const Scalar& finest_;
  std::vector<Box> slabs_;
  std::map<const Scalar*, Coarse> coarse_;
  std::array<std::vector<Term>, 2> terms_;
  std::array<Buffer<double>, 2> sums_;
  std::array<Buffer<double>, 2> partly_refined_;  // along z, and then along y too
};

}  // namespace batchelor
