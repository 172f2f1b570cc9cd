#pragma once

#include "batchelor/flow/advection.hpp"
#include "batchelor/numerics/clock.hpp"
#include "batchelor/scalar/scalar.hpp"

namespace batchelor {

class Flow;

// A scalar as the flow's Fourier modes, which the flow carries through its stages. Diffusion and
// radiation damp each mode at a rate lambda, which is integrated exactly and so limits no step:
//
//   q <- a q + dt rate,    theta <- exp(-z) theta + phi1(z) b q,    z = lambda dt (to - from).
//
// An integrating factor would lose the balance between the damping and a source once lambda dt is
// large. A stiff mode would still lag behind its rate by up to 0.9 of a step, so the last stage
// makes that up. The work is collective, and on the flow's stream.
class ScalarModes {
 public:
  // Sums over the modes: the rate's gain of variance; the losses by diffusion and by radiation of
  // the modes that are not stiff; those of the stiff ones; and, of the slow ones alone, the net
  // rate and the change that the stage really makes.
  using ModeSums = Sums<7>;

  // What changes the modes beside advection and diffusion. The last two may have no data.
  struct Terms {
    SourcesAtPoints at_points;
    View<const double> radiation;  // each mode's rate of damping
    View<const Complex> source;
  };

  // The scalar gives the diffusivity and the mean gradient.
  ScalarModes(const Scalar& scalar, Flow& flow);

  View<Complex> view() const { return modes_.view(); }
  Index carried_as() const { return carried_as_; }  // its place among those that the flow carries

  // Adds one part of the rate at a stage, and after the last part moves the modes. It follows
  // Advection::begin_scalars. `sums` may be null.
  void advance(const Stage& stage, const Substep& substep, bool shifted, const Terms& terms,
               ModeSums* sums);

  // The cost of advancing that many, with this transform of one component.
  static Cost cost_of(Index count, Advection& advection, const DistributedFft& fft);

 private:
  const Scalar& scalar_;
  const FlowSite& site_;
  Advection& advection_;
  Field<Complex> modes_;
  Field<Complex> q_;
  Field<Complex> lag_;  // what the last stage will add to a stiff mode
  Index carried_as_;
};

}  // namespace batchelor
