#include "batchelor/planning/expected_grids.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "batchelor/deck/scalar_grids.hpp"
#include "batchelor/diagnostics/resolution_warnings.hpp"

namespace batchelor {
namespace {

constexpr double spacing_per_thickness = 0.9;  // the most, in a Fisher front

// In forced turbulence, the peaks of the grid error reach the tolerance at about this kmax eta_B.
double kmax_eta_b_at_tolerance(const ScalarSettings& scalar) {
  const double at_default = scalar.takes_long_steps() ? 1.9 : 1.65;
  return at_default *
         std::pow(scalar.traits().refine_tolerance / scalar.adaptation->tolerance, 0.2);
}

// An axis of four points is one along which nothing is meant to vary.
double widest_spacing_of(const Grid& grid) {
  const AxisSet axes{grid.points[0] > 4, grid.points[1] > 4, grid.points[2] > 4};
  return std::numbers::pi / nyquist_wavenumber(grid, axes);
}

Index rung_above(double needed, const ScalarSettings& scalar) {
  Index refine = scalar.adaptation->lowest;
  if (!(needed > double(refine))) return refine;
  while (refine < scalar.adaptation->highest && (double(refine) < needed || !is_rung(refine)))
    ++refine;
  return refine;
}

Index rung_for_reach(const SimulationSettings& settings, const ScalarSettings& scalar,
                     double kmax_eta_b) {
  const double eta_b = expected_kolmogorov_scale(settings) / std::sqrt(scalar.schmidt);
  return rung_above(kmax_eta_b * widest_spacing_of(settings.grid) / (std::numbers::pi * eta_b),
                    scalar);
}

double growth_rate(const SimulationSettings& settings, const ScalarSettings& scalar) {
  double rate = 0;
  for (const ReactionSettings& reaction : settings.couplings.reactions) {
    if (reaction.kind == ReactionKind::fisher_kpp && reaction.reactants[0] == scalar.name)
      rate += reaction.rate;
  }
  return rate;
}

}  // namespace

bool has_default_grid(const ScalarSettings& scalar) {
  return scalar.adaptation && !scalar.adaptation->is_bounded &&
         scalar.adaptation->tolerance == scalar.traits().refine_tolerance;
}

bool is_rung(Index refine) {
  return std::has_single_bit(std::uint64_t(refine % 3 == 0 ? refine / 3 : refine));
}

Index next_rung(Index refine) {
  const Index gap = std::max<Index>(1, Index(std::bit_floor(std::uint64_t(refine))) / 2);
  return (refine / gap + 1) * gap;
}

// The tolerance allows about twice the spacing that leaves no error to speak of.
Index expected_first_refine(const SimulationSettings& settings, const ScalarSettings& scalar) {
  const Grid& grid = settings.grid;
  const auto* slab = std::get_if<scalar_initial::Slab>(&scalar.initial);
  const double spacing = slab != nullptr ? grid.spacing(slab->axis) : widest_spacing_of(grid);
  return rung_above(spacing / (2 * spacing_for_initial(grid, scalar)), scalar);
}

Index refine_for_front(const SimulationSettings& settings, const ScalarSettings& scalar) {
  const Index for_flow = rung_for_reach(settings, scalar, resolved_kmax_eta_b);
  const double rate = growth_rate(settings, scalar);
  if (rate == 0 || settings.flow.viscosity == 0) return for_flow;
  const double thickness = std::sqrt(settings.flow.viscosity / scalar.schmidt / rate);
  // In a box with unequal spacings, the front is taken to run along the finest.
  const double spacing = 1 / std::ranges::max(settings.grid.per_spacing());
  return std::max(for_flow, rung_above(spacing / (spacing_per_thickness * thickness), scalar));
}

Index expected_refine(const SimulationSettings& settings, const ScalarSettings& scalar) {
  if (scalar.adaptation->is_bounded) return scalar.adaptation->highest;
  const bool keeps_first_grid =
      has_default_grid(scalar) && rung_for_reach(settings, scalar, resolved_kmax_eta_b) == 1;
  return std::max(
      {scalar.refine, expected_first_refine(settings, scalar),
       keeps_first_grid ? 1 : rung_for_reach(settings, scalar, kmax_eta_b_at_tolerance(scalar)),
       growth_rate(settings, scalar) > 0 ? refine_for_front(settings, scalar) : 1});
}

SimulationSettings with_expected_grids(SimulationSettings settings) {
  const std::vector<std::size_t> families = deck::number_families(settings);
  std::vector<Index> finest(families.size(), 1);
  for (std::size_t i = 0; i < families.size(); ++i) {
    const ScalarSettings& scalar = settings.scalars[i];
    if (scalar.adaptation)
      finest[families[i]] = std::max(finest[families[i]], expected_refine(settings, scalar));
  }
  for (std::size_t i = 0; i < families.size(); ++i) {
    if (settings.scalars[i].adaptation) settings.scalars[i].refine = finest[families[i]];
  }
  return settings;
}

}  // namespace batchelor
