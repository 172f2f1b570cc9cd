#include "batchelor/adaptation/grid_control.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "batchelor/core/error.hpp"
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

constexpr double gibibyte = 1 << 30;

bool is_rung(Index refine) {
  return std::has_single_bit(std::uint64_t(refine % 3 == 0 ? refine / 3 : refine));
}

// Joins the sets of scalars that must share a grid, wherever two sets have a scalar in common.
std::vector<GridControl::Family> families_of(Simulation& simulation) {
  std::vector<std::size_t> head(simulation.scalars().size());
  std::iota(head.begin(), head.end(), 0);
  for (const auto& coupling : simulation.couplings()) {
    for (const GridControl::Family& set : coupling->scalars_sharing_a_grid()) {
      for (const std::size_t i : set) {
        std::ranges::replace(head, std::size_t{head[i]}, std::size_t{head[set.front()]});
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
    : simulation_(simulation), families_(families_of(simulation)), output_(std::move(output)) {
  std::erase_if(families_, [&](const Family& family) { return !settings_of(family).adaptation; });
}

const ScalarSettings& GridControl::settings_of(const Family& family) const {
  return simulation_.scalars()[family.front()].settings();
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

Plan GridControl::plan_with(const Family& family, Index refine) const {
  SimulationSettings trial = simulation_.settings();
  for (const std::size_t i : family) trial.scalars[i].refine = refine;
  for (std::size_t i = 0; i < trial.scalars.size(); ++i) {
    // The plan leaves out the initial condition of a scalar that has started, which is no longer
    // needed. It also leaves out a sine, whose mode might not fit the trial grid.
    ScalarInitial& initial = trial.scalars[i].initial;
    if (simulation_.scalars()[i].started() ||
        std::holds_alternative<scalar_initial::Sine>(initial)) {
      initial = {};
    }
  }
  return plan_simulation(trial, simulation_.runtime().ranks(), output_);
}

double GridControl::bytes_free() const {
  std::array least{double(simulation_.runtime().available_bytes())};
  simulation_.runtime().comm().all_reduce(least, Combine::minimum);
  return least[0];
}

bool GridControl::can_refine(const Family& family, Index refine) {
  const ScalarSettings& settings = settings_of(family);
  if (refine == settings.refine) {
    warn_once(family, fmt::format("max_refine is {}", refine));
    return false;
  }
  // On a CPU, the host copy from which files are written uses the same memory as the fields. It
  // takes at most half as much as the plan.
  const Index host_copy = simulation_.runtime().device().is_gpu() ? 0 : present_plan().bytes / 2;
  const double limit =
      memory_limit(bytes_free() - double(host_copy), simulation_.settings().parallel);
  const auto needed = double(plan_with(family, refine).bytes);
  if (needed <= limit) return true;
  warn_once(family,
            fmt::format("refine {} needs {:.3g} GiB on a rank, and the memory limit is {:.3g}",
                        refine, needed / gibibyte, limit / gibibyte));
  return false;
}

void GridControl::warn_once(const Family& family, const std::string& cause) {
  if (std::ranges::count(warned_, family.front()) > 0) return;
  warned_.push_back(family.front());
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
  for (const Family& family : families_) {
    Index finest = 1;
    for (const std::size_t i : family)
      finest = std::max(finest, simulation_.scalars()[i].settings().refine);
    require_room(family, finest);
    move(family, finest, "it reacts with a scalar on that grid", true);
    while (refine_if_needed(family, excess(family), true)) continue;
  }
}

bool GridControl::refine_if_needed(const Family& family, double found, bool remake) {
  const ScalarSettings& settings = settings_of(family);
  const Index finer = next_finer(settings.refine, *settings.adaptation);
  if (found <= 1 || !can_refine(family, finer)) return false;
  move(family, finer, error_reason(found), remake);
  return true;
}

void GridControl::prepare_for_copy(std::size_t copy, Index refine) {
  for (const Family& family : families_) {
    if (std::ranges::count(family, copy) == 0) continue;
    const ScalarSettings& settings = settings_of(family);
    while (settings.refine < std::min(refine, settings.adaptation->highest)) {
      const Index finer = next_finer(settings.refine, *settings.adaptation);
      if (!can_refine(family, finer)) return;
      move(family, finer, "a copy is about to be made", false);
    }
  }
}

void GridControl::require_room(const Family& family, Index refine) const {
  const auto is_there = [&](std::size_t i) {
    return simulation_.scalars()[i].settings().refine >= refine;
  };
  if (std::ranges::all_of(family, is_there)) return;
  const auto needed = double(plan_with(family, refine).bytes);
  const double free = bytes_free();
  if (needed <= free) return;
  throw InputError(
      fmt::format("scalars.{}.max_refine", settings_of(family).name),
      fmt::format("the scalar has reached refine {}, which needs {:.3g} GiB on a rank, but only "
                  "{:.3g} is free. Use more ranks, or --from with a lower max_refine",
                  refine, needed / gibibyte, free / gibibyte));
}

void GridControl::prepare_for_stored(std::size_t scalar, Index refine) {
  require_room({scalar}, refine);
  simulation_.reallocate(scalar, refine);
}

void GridControl::after_step() {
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
  const Index coarser = next_coarser(settings.refine, *settings.adaptation);
  const double growth = std::pow(double(settings.refine) / double(coarser), steepest_growth);
  if (coarser < settings.refine && found * growth * hysteresis < 1) {
    move(family, coarser, error_reason(found), false);
  } else {
    refine_if_needed(family, found, false);
  }
}

}  // namespace batchelor
