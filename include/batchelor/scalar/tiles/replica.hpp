#pragma once

#include <optional>

#include "batchelor/comm/redistribution.hpp"
#include "batchelor/scalar/scalar.hpp"

namespace batchelor {

// A rank's tiles may lie anywhere, so it needs the whole of each spline on the flow's grid. This
// gathers one from the ranks' blocks.
class Replica {
 public:
  // Each coefficient is `width` numbers, which follow one another along x.
  Replica(const ScalarSite& site, Precision precision, Index width = 1);

  // Takes the coefficients on spline::support of this rank's block, and returns those on that of
  // the whole grid, which last until the next call. Collective.
  ConstRealView of(const ConstRealView& on_block);

 private:
  Stream& stream_;
  RealField whole_;
  std::optional<Redistribution> gather_;  // a lone rank needs none
};

}  // namespace batchelor
