// What forced turbulence, stratified or not, and salt fingers are expected to be like, from their
// deck alone. The constants are fitted to runs of this solver, which src/planning/README.md lists.
#pragma once

#include <optional>

#include "batchelor/simulation/settings.hpp"

namespace batchelor {

// The stationary state of a flow.
struct Turbulence {
  double viscosity = 0;
  double dissipation = 0;
  double forced_wavenumber = 0;
  double box = two_pi;  // the side of a cube of the same volume

  double kolmogorov_scale() const;
  double speed() const;  // u', the r.m.s. of one component
  double taylor_reynolds() const;
  double eddy_time() const;  // the integral scale over u'
  // The means over time of the largest |u| + |v| + |w| in the box, and of the largest |du_i/dx_j|.
  double largest_speed() const;
  double largest_gradient() const;
};

// What sets the step in a stationary flow.
struct Motion {
  double largest_speed = 0;
  double largest_gradient = 0;
  double energy = 0;
  double frequency = 0;  // of the fastest wave, if that is well above the mean gradients' own
};

// Below this R_lambda, the deck's forcing may not keep the flow turbulent.
double least_taylor_reynolds(const SimulationSettings& settings);
// The mean dissipation, if the forcing decides it or salt fingers do.
std::optional<double> expected_dissipation(const SimulationSettings& settings);
// There is no result for a flow that the model does not cover, such as one that decays or rotates.
std::optional<Turbulence> expected_turbulence(const SimulationSettings& settings);
// This is known for that turbulence, and for salt fingers.
std::optional<Motion> expected_motion(const SimulationSettings& settings);
// The work of buoyancy on the modes that the flow does not keep, as a share of the dissipation. It
// is zero if the deck does not tell.
double expected_unresolved_work(const SimulationSettings& settings);

}  // namespace batchelor
