// Writes the modes of a vector field into the input of an inverse transform, on the flow's stream.
// A field that is `shifted` comes out half a cell further along each axis. The velocity and its
// spline leave out the wind.
#pragma once

#include "batchelor/flow/advection.hpp"

namespace batchelor {

void load_velocity(const FlowSite& site, const Spectrum<Mode>& spectrum,
                   const View<const Mode>& velocity, bool shifted);
void load_vorticity(const FlowSite& site, const Spectrum<Mode>& spectrum,
                    const View<const Mode>& velocity, bool shifted);
void load_spline(const FlowSite& site, const Spectrum<Mode>& spectrum,
                 const View<const Mode>& velocity, const SplineFactors& factors);
// The scalar's mean gradient is the mode at k = 0. All the modes are divided by the scalar's unit.
void load_gradient(const FlowSite& site, const Spectrum<Mode>& spectrum,
                   const CarriedScalar& scalar, bool shifted);

}  // namespace batchelor
