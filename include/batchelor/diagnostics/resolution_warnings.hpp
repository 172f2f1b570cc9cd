// Judges whether the grids resolve the fields, from a row of the series or from the deck alone.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// A warning comes beyond the least or the most of each measure, and its advice aims at the usual
// value. A run stores these in criteria.json, so that its report judges it by the same.
inline constexpr double least_kmax_eta = 1;
inline constexpr double usual_kmax_eta = 1.3;
inline constexpr double least_kmax_eta_b = 1.5;
inline constexpr double usual_kmax_eta_b = 2;
inline constexpr double usual_grid_error = 0.005;
// Kolmogorov's and Batchelor's scales are those of three-dimensional turbulence. Another flow is
// under-resolved only if it also has this share of its enstrophy in the top third of its modes.
inline constexpr double most_enstrophy_tail = 1e-3;
// Of the variance that a scalar's bounds have removed, as a share of what diffusion has destroyed.
inline constexpr double most_loss_to_bounds = 0.02;
// Of the work of buoyancy on the modes that the flow does not keep, as a share of the dissipation.
inline constexpr double most_unresolved_buoyancy_work = 0.02;

// That work is estimated from a balance with viscosity, which takes until this time to set in. A
// flow that starts from rest has next to no dissipation before then.
double time_when_buoyancy_settles(const SimulationSettings& settings);

// The least kmax eta_B for this scalar. A spectral one is held to the flow's standard.
double least_reach(const ScalarSettings& scalar);
// The refine that resolves the fronts of its initial condition, or 0 if its kind does not tell.
Index refine_for_initial(const Grid& flow_grid, const ScalarSettings& scalar);

using AxisSet = std::array<bool, 3>;

// These give pi / h for the largest spacing along those axes, and the largest wavenumber that a
// dealiasing rule keeps along all of them. An empty set counts as all three axes.
double nyquist_wavenumber(const Grid& grid, AxisSet axes = {});
double largest_wavenumber(const Grid& grid, Dealias rule, const AxisSet& axes = {});
// The same for a scalar, which has all the modes of its grid unless it is spectral.
double largest_wavenumber(const SimulationSettings& settings, const ScalarSettings& scalar,
                          const AxisSet& axes = {});

// Kolmogorov's scale at the most dissipation that the deck leads one to expect. That is the power
// of the forcing or of salt fingers, or the peak in the decay of the initial flow. It is infinite
// if there is none of those.
double expected_kolmogorov_scale(const SimulationSettings& settings);
// The spacing that resolves the fronts of a scalar's initial condition, or infinity if its kind
// does not tell. Three times that spacing gives a grid error of several per cent.
double spacing_for_initial(const Grid& grid, const ScalarSettings& scalar);

struct ResolutionWarning {
  std::string field;  // what it concerns, so that a job can give it only once
  std::string text;   // a whole message, which names the field and any grid that would do
};

// Returns a warning for each field that a row of measure_series shows to be under-resolved.
std::vector<ResolutionWarning> resolution_warnings(Simulation& simulation,
                                                   const std::vector<Column>& row);

// The same for a sample of the statistics, whose values only the first rank has.
std::vector<ResolutionWarning> resolution_warnings(Simulation& simulation,
                                                   const std::vector<Dataset>& sample);

// Returns a warning for each field that these settings cannot resolve. Its `field` is the deck key
// to change.
std::vector<ResolutionWarning> expected_resolution_warnings(const SimulationSettings& settings);

}  // namespace batchelor
