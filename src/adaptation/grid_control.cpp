#include "batchelor/adaptation/grid_control.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "batchelor/diagnostics/resolution_warnings.hpp"
#include "batchelor/numerics/formula_bounds.hpp"
#include "batchelor/planning/expected_grids.hpp"
#include "batchelor/planning/turbulence_model.hpp"
#include "batchelor/scalar/initial.hpp"

namespace batchelor {
namespace {

// No wave's grid error grows faster than this power of the spacing. A grid is coarsened only if, by
// that bound, the error will stay below half the tolerance. So it does not swing to and fro.
constexpr double steepest_growth = 10.6;
constexpr double hysteresis = 2;

// The grid error is measured each time that the fluid has crossed a few cells of the flow's grid. A
// Runge-Kutta step is as much shorter as its grid is finer, and a long step is not.
Index steps_between_looks(const SimulationSettings& simulation, const ScalarSettings& scalar) {
  if (!simulation.takes_long_steps()) return 2 * scalar.refine;
  return scalar.takes_long_steps() ? 2 : 1;
}

// A field shrinks slowly, unless a source or a reaction acts on it.
bool is_due_for_precision(const Scalar& scalar, const Clock& clock) {
  constexpr Index steps_between_looks = 16;
  return scalar.started() &&
         (clock.step() % steps_between_looks == 0 || !scalar.rate_laws().empty() ||
          clock.time() - 2 * clock.dt() < scalar.settings().start_time);
}

bool may_have_edges(const ScalarSettings& scalar) {
  const auto* formula = std::get_if<Formula>(&scalar.initial);
  return formula != nullptr &&
         std::ranges::any_of(formula->nodes, makes_edge, &Formula::Node::operation);
}

// Scalars must share a grid if a source or a reaction joins them.
std::vector<GridControl::Family> families_of(Simulation& simulation) {
  std::vector<std::size_t> head(simulation.scalars().size());
  std::iota(head.begin(), head.end(), 0);
  for (const Scalar& scalar : simulation.scalars()) {
    for (const Formula* law : scalar.rate_laws()) {
      for (const std::string& name : law->scalars) {
        const std::size_t joined = head[number_of(simulation.scalars(), name)];
        std::ranges::replace(head, joined, std::size_t{head[scalar.number()]});
      }
    }
  }
  std::vector<GridControl::Family> families(head.size());
  for (std::size_t i = 0; i < head.size(); ++i) families[head[i]].push_back(i);
  std::erase_if(families, [](const auto& family) { return family.empty(); });
  return families;
}

std::string error_reason(double excess) {
  return fmt::format("the grid error was {:.3g} times the tolerance", excess);
}

}  // namespace

Index next_finer(Index refine, const Adaptation& limits) {
  while (++refine < limits.highest && !is_rung(refine)) continue;
  return std::min(refine, limits.highest);
}

Index next_coarser(Index refine, const Adaptation& limits) {
  while (--refine > limits.lowest && !is_rung(refine)) continue;
  return std::max(refine, limits.lowest);
}

GridControl::GridControl(Simulation& simulation, OutputSettings output)
    : simulation_(simulation),
      families_(families_of(simulation)),
      needs_(simulation.scalars().size()),
      output_(std::move(output)) {
  std::erase_if(families_, [&](const Family& family) { return !settings_of(family).adaptation; });
}

const ScalarSettings& GridControl::settings_of(const Family& family) const {
  return simulation_.scalars()[family.front()].settings();
}

// Says what the family's grid would not hold at that refine: a source, or an initial field if those
// are to be made again.
std::string GridControl::fault(const Family& family, Index refine, bool remake) const {
  for (const std::size_t i : family) {
    std::string found = needs_[i].source(refine);
    if (found.empty() && remake) found = needs_[i].initial(refine);
    if (!found.empty()) return found;
  }
  return "";
}

// Returns the first refine without a fault from `wanted` up. If the limits allow none, it returns
// the finest such below `wanted`, or else the present one.
Index GridControl::sound_refine(const Family& family, Index wanted, bool remake) const {
  const ScalarSettings& settings = settings_of(family);
  const Adaptation& limits = *settings.adaptation;
  for (Index refine = wanted;; refine = next_finer(refine, limits)) {
    if (fault(family, refine, remake).empty()) return refine;
    if (refine >= limits.highest) break;
  }
  while (wanted > settings.refine && !fault(family, wanted, remake).empty())
    wanted = next_coarser(wanted, limits);
  return std::max(wanted, settings.refine);
}

// Returns the largest ratio of grid error to tolerance among the family's scalars.
double GridControl::excess(const Family& family) {
  const auto lap = simulation_.runtime().timers().time(Phase::regridding, simulation_.stream());
  double largest = 0;
  for (const std::size_t i : family) {
    Scalar& scalar = simulation_.scalars()[i];
    largest = std::max(largest, simulation_.derivatives(scalar).grid_error() /
                                    scalar.settings().adaptation->tolerance);
  }
  return largest;
}

// A scalar whose deck says nothing of its grid keeps the flow's for as long as that would count as
// resolved with refine = 1. The next grid has eight times the points.
bool GridControl::first_grid_will_do(const Family& family, double found) {
  if (settings_of(family).refine > 1) return false;
  const SimulationSettings& settings = simulation_.settings();
  const double eta =
      Turbulence{settings.flow.viscosity, simulation_.flow().dissipation()}.kolmogorov_scale();
  return std::ranges::all_of(family, [&](std::size_t i) {
    const ScalarSettings& scalar = settings.scalars[i];
    return has_default_grid(scalar) &&
           found * scalar.adaptation->tolerance <= scalar.traits().most_grid_error &&
           largest_wavenumber(settings, scalar) * eta >=
               resolved_kmax_eta_b * std::sqrt(scalar.schmidt);
  });
}

// Whether a scalar lies close to an unstable state, in which the ripples from a change of grid
// would grow until they filled the box.
bool GridControl::has_front(const Family& family) const {
  constexpr double most_ahead_of_front = 0.1;  // of the height behind it
  return std::ranges::any_of(family, [&](std::size_t i) {
    const Scalar& scalar = simulation_.scalars()[i];
    if (!scalar.sources().has_unstable_state) return false;
    const auto [low, high] = scalar.extremes();
    const Interval heights = absolute(Interval(low, high) - scalar.sources().noise.ground);
    return heights.low <= most_ahead_of_front * heights.high;
  });
}

void GridControl::warn_once(const Family& family, const std::string& cause) {
  if (std::ranges::count(warned_, family.front()) > 0) return;
  // Elevator modes take the blame for now, and the warning is due again if they break up.
  if (simulation_.runaway().empty()) warned_.push_back(family.front());
  const ScalarSettings& settings = settings_of(family);
  notices_.push_back(
      {fmt::format("at step {}, scalar {} needs a finer grid, but stays at refine {}: {}",
                   simulation_.clock().step(), settings.name, settings.refine, cause),
       true});
}

void GridControl::move(const Family& family, Index refine, const std::string& reason, bool remake) {
  std::erase(warned_, family.front());
  for (const std::size_t i : family) {
    Scalar& scalar = simulation_.scalars()[i];
    const Index before = scalar.settings().refine;
    if (before == refine) continue;
    if (remake && !scalar.started() &&
        !std::holds_alternative<scalar_initial::File>(scalar.settings().initial)) {
      simulation_.reallocate(i, refine);
      set_initial(scalar, {});
    } else {
      simulation_.regrid(i, refine);
    }
    notices_.push_back(
        {fmt::format("{} from refine {} to {} ({}) at step {}, time {:.6g}: {}",
                     scalar.settings().name, before, refine, fmt::join(scalar.grid().points, " x "),
                     simulation_.clock().step(), simulation_.clock().time(), reason)});
  }
}

void GridControl::fit_initial_conditions() {
  refuse_if(shortage_);
  for (Scalar& scalar : simulation_.scalars()) {
    if (scalar.settings().source) follow_precision(scalar);  // now that all that feed it are there
  }
  for (const Family& family : families_) fit(family);
  for (const Scalar& scalar : simulation_.scalars()) refuse_if(lack_of_room_for_tiles(scalar));
  refuse_if(shortage_);
}

void GridControl::fit(const Family& family) {
  const SimulationSettings& simulation = simulation_.settings();
  const ScalarSettings& settings = settings_of(family);
  const auto finest = [&](const auto& refine_of) {
    Index refine = settings.refine;
    for (const std::size_t i : family) refine = std::max(refine, refine_of(i));
    return std::min(refine, settings.adaptation->highest);
  };
  const auto move_to = [&](Index refine, const char* reason) {
    refuse_if(lack_of_room(family, refine));
    move(family, refine, reason, true);
  };
  const auto raise = [&](const char* reason, const auto& refine_of) {
    move_to(sound_refine(family, finest(refine_of), true), reason);
  };
  move_to(finest([&](std::size_t i) { return simulation.scalars[i].refine; }),
          "it reacts with a scalar on that grid");
  move_to(sound_refine(family, settings.refine, true),
          "its initial field or its source needs that");
  if (const std::string cause = fault(family, settings.refine, true); !cause.empty()) {
    throw InputError(
        "scalars." + settings.name,
        fmt::format("no refine from {} to {} holds all that is given on this grid, so "
                    "raise max_refine. At {}, {}",
                    settings.refine, settings.adaptation->highest, settings.refine, cause));
  }
  if (has_front(family)) {
    raise("its front needs that",
          [&](std::size_t i) { return refine_for_front(simulation, simulation.scalars[i]); });
  }
  // The points of a grid that is far too coarse for an edge may happen to show a smooth one.
  raise("its initial field needs that", [&](std::size_t i) {
    const bool is_made = !simulation_.scalars()[i].started();
    return is_made ? expected_first_refine(simulation, simulation.scalars[i]) / 2 : 1;
  });
  // An edge is as sharp on every grid, so it is left to diffusion once refining has ceased to help.
  const bool gives_up =
      !settings.adaptation->is_bounded && std::ranges::any_of(family, [&](std::size_t i) {
        return may_have_edges(simulation.scalars[i]);
      });
  for (double found = excess(family); refine_if_needed(family, found, true);) {
    const double before = std::exchange(found, excess(family));
    if (gives_up && found > 0.7 * before) break;
  }
}

bool GridControl::refine_if_needed(const Family& family, double found, bool remake) {
  if (found <= 1 || first_grid_will_do(family, found)) return false;
  const ScalarSettings& settings = settings_of(family);
  const Adaptation& limits = *settings.adaptation;
  const Index finer = sound_refine(family, next_finer(settings.refine, limits), remake);
  if (finer == settings.refine && limits.is_bounded) {
    warn_once(family, fmt::format("max_refine is {}{}", limits.highest,
                                  finer < limits.highest
                                      ? ", and there " + fault(family, limits.highest, remake)
                                      : ""));
    return false;
  }
  // The finest grid that the scheme allows will do for as long as it counts as resolved.
  if (finer == settings.refine &&
      found * settings.adaptation->tolerance <= settings.traits().most_grid_error &&
      has_default_grid(settings)) {
    return false;
  }
  const std::string lack =
      finer > settings.refine
          ? lack_of_room(family, finer)
          : fmt::format(
                "scalar {} needs a refine above {}, which is the most that it can have. "
                "Use more grid.points{}, with --from if the run has begun",
                settings.name, finer,
                settings.takes_long_steps() ? R"( or scheme = "runge-kutta")" : "");
  if (lack.empty()) {
    move(family, finer, error_reason(found), remake);
  } else {
    await_memory(family.front(), lack);
  }
  return lack.empty();
}

void GridControl::prepare_for_copy(std::size_t copy, Index refine) {
  for (const Family& family : families_) {
    if (std::ranges::count(family, copy) == 0) continue;
    const ScalarSettings& settings = settings_of(family);
    while (settings.refine < std::min(refine, settings.adaptation->highest)) {
      const Index finer =
          sound_refine(family, next_finer(settings.refine, *settings.adaptation), false);
      if (finer == settings.refine || !lack_of_room(family, finer).empty()) return;
      move(family, finer, "a copy is about to be made", false);
    }
  }
}

void GridControl::after_step() {
  for (Scalar& scalar : simulation_.scalars()) {
    if (is_due_for_precision(scalar, simulation_.clock())) follow_precision(scalar);
    if (scalar.started()) follow_tiles(scalar);
  }
  for (const Family& family : families_) {
    const auto has_started = [&](std::size_t i) { return simulation_.scalars()[i].started(); };
    if (simulation_.clock().step() %
                steps_between_looks(simulation_.settings(), settings_of(family)) ==
            0 &&
        std::ranges::any_of(family, has_started)) {
      adapt(family);
    }
  }
  simulation_.start_scalars_due(this);
}

void GridControl::adapt(const Family& family) {
  const ScalarSettings& settings = settings_of(family);
  const double found = excess(family);
  if (has_front(family)) {
    // Only a grid that is failing makes worse ripples than a change of grid would.
    if (found * settings.adaptation->tolerance > settings.traits().most_grid_error)
      refine_if_needed(family, found, false);
    return;
  }
  for (Index coarser = settings.refine; coarser > settings.adaptation->lowest;) {
    coarser = next_coarser(coarser, *settings.adaptation);
    const double growth = std::pow(double(settings.refine) / double(coarser), steepest_growth);
    if (!(found * growth * hysteresis < 1)) break;
    if (!fault(family, coarser, false).empty()) continue;
    move(family, coarser, error_reason(found), false);
    return;
  }
  refine_if_needed(family, found, false);
}

}  // namespace batchelor
