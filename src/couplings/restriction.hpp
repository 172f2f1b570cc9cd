#pragma once

#include <map>
#include <memory>
#include <optional>

#include "batchelor/flow/flow.hpp"
#include "batchelor/numerics/library_fft.hpp"
#include "batchelor/numerics/spline_adjoint.hpp"
#include "batchelor/scalar/scalar.hpp"

namespace batchelor {

// Takes a field on a scalar's grid to the flow's modes, by the adjoint of the velocity's
// interpolation. It comes once in a step and keeps the field's mean until the transform, so it is
// in double precision whatever the flow's is. Members that do work are collective.
class Restriction {
 public:
  Restriction(const ScalarSite& site, const FlowSite& flow);

  void allocate_for(const Scalar& scalar);
  void release_arrays() { adjoints_.clear(); }

  // These two are ordered after the scalars' stream, and give their results on the flow's. The
  // second takes an array like theta's.
  void of_theta(const Scalar& scalar, const View<Complex>& modes);
  void of_array(const Scalar& scalar, const ConstRealView& array, const View<Complex>& modes);
  // The lowest and the highest value of the last field, as the adjoint has smoothed it. It waits.
  std::array<double, 2> extremes() const;

  // Between restrictions, others may use its transform of one component and that transform's array.
  SourcesAtPoints scratch() { return {fft_, pencil_.view(), false}; }
  const DistributedFft& fft() const { return fft_; }
  LongStepCost cost(const Scalar& scalar) const;

 private:
  template <class Coarsen>
  void run(const Scalar& scalar, const Coarsen& coarsen, const View<Complex>& modes);

  ScalarSite site_;
  const FlowSite& flow_;
  Box cells_;
  std::map<Index, SplineAdjoint> adjoints_;  // by refine
  Redistribution to_pencils_;
  // A rank's tiles may lie anywhere, so it has a part of every coefficient.
  Field<double> whole_;
  std::optional<Redistribution> whole_to_pencils_;
  LibraryFft fft_;
  Field<double> pencil_;
  Buffer<double> extremes_;      // in pinned memory
  std::unique_ptr<Event> made_;  // the scalars' stream has coarsened the field
  std::unique_ptr<Event> sent_;  // the flow's stream has read that
};

}  // namespace batchelor
