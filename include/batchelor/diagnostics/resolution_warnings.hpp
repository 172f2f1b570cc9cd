// Judges whether the grids resolve the fields, from a row of the series or from the deck alone.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

using AxisSet = std::array<bool, 3>;

// These give pi / h for the largest spacing along those axes, and the largest wavenumber that a
// dealiasing rule keeps along all of them. An empty set counts as all three axes.
double nyquist_wavenumber(const Grid& grid, AxisSet axes = {});
double largest_wavenumber(const Grid& grid, Dealias rule, const AxisSet& axes = {});
// The same for a scalar, which has all the modes of its grid unless it is spectral.
double largest_wavenumber(const SimulationSettings& settings, const ScalarSettings& scalar,
                          const AxisSet& axes = {});

// Kolmogorov's scale at the most dissipation that the deck leads one to expect. That is the power
// of the forcing, or the peak in the decay of the initial flow. It is infinite if there is neither.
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

// Returns a warning for each field that these settings cannot resolve. Its `field` is the deck key
// to change.
std::vector<ResolutionWarning> expected_resolution_warnings(const SimulationSettings& settings);

}  // namespace batchelor
