#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>

#include "batchelor/flow/flow.hpp"
#include "batchelor/numerics/spline_adjoint.hpp"
#include "batchelor/scalar/scalar.hpp"

namespace batchelor {

// The force theta b of the scalars on the flow, less its mean. It travels back along the velocity's
// way, through the adjoint of each step, so the work that it does is exactly b . <u theta> on the
// scalar's own grid. Members that do work are collective.
class Buoyancy {
 public:
  Buoyancy(Runtime& runtime, const Decomposition& decomposition, Flow& flow,
           std::span<Scalar> scalars, Stream& scalar_stream);

  // Before and after scalars change their grids.
  void drop_grids() { adjoints_.clear(); }
  void add_grid(const ScalarSettings& scalar);

  // Reads the scalars, and leaves their force in the flow's scratch arrays.
  void send();
  // Makes the flow's body force of that.
  void apply();
  Load stage_load() const;

  // A bound on the buoyancy frequency, from the mean gradients and from each scalar's whole range
  // across one of its cells. Waits.
  double frequency() const;

 private:
  bool acts() const;

  Runtime& runtime_;
  Flow& flow_;
  std::span<Scalar> scalars_;
  Stream& scalar_stream_;
  Box cells_;
  std::map<Index, SplineAdjoint> adjoints_;  // by refine
  std::array<bool, 3> pushes_{};             // along each axis
  std::array<Field<double>, 3> on_blocks_;
  Redistribution to_pencils_;
  Field<Mode> force_;
  std::unique_ptr<Event> made_;
  std::unique_ptr<Event> sent_;
};

}  // namespace batchelor
