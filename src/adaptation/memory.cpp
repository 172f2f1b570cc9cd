// Whether there is the memory to change a scalar's grid or precision.
#include <fmt/format.h>

#include "batchelor/adaptation/grid_control.hpp"
#include "batchelor/core/error.hpp"
#include "batchelor/scalar/tiles/tiles.hpp"

namespace batchelor {

// The plan leaves out the initial condition of a scalar that has started, which is no longer
// needed. It also leaves out a sine, whose mode might not fit the trial grid.
Plan GridControl::plan_of(SimulationSettings trial) const {
  for (std::size_t i = 0; i < trial.scalars.size(); ++i) {
    ScalarInitial& initial = trial.scalars[i].initial;
    if (simulation_.scalars()[i].started() ||
        std::holds_alternative<scalar_initial::Sine>(initial)) {
      initial = {};
    }
  }
  return plan_simulation(trial, simulation_.runtime().ranks(), output_);
}

std::string GridControl::lack_of_room(const SimulationSettings& trial, const std::string& need,
                                      Index in_passing) const {
  constexpr double gibibyte = 1 << 30;
  std::array free{double(simulation_.runtime().available_bytes())};
  simulation_.runtime().comm().all_reduce(free, Combine::minimum);
  const auto needed = double(plan_of(trial).bytes + in_passing);
  const double limit = memory_limit(free[0], trial.parallel);
  if (needed <= limit) return "";
  const bool is_the_decks = limit < memory_limit(free[0], {});
  return fmt::format(
      "{}, which takes {:.3g} GiB on a rank, but {} {:.3g}. {}", need, needed / gibibyte,
      is_the_decks ? "parallel.memory_gib is" : "the memory that is free allows", limit / gibibyte,
      is_the_decks ? "Raise that, or use more ranks" : "Use more ranks, or fewer points");
}

std::string GridControl::lack_of_room(const Family& family, Index refine) const {
  SimulationSettings trial = simulation_.settings();
  const auto is_there = [&](std::size_t i) { return trial.scalars[i].refine >= refine; };
  if (std::ranges::all_of(family, is_there)) return "";
  for (const std::size_t i : family) trial.scalars[i].refine = refine;
  return lack_of_room(trial,
                      fmt::format("scalar {} needs refine {}", settings_of(family).name, refine));
}

std::string GridControl::lack_of_room_for_double(const Scalar& scalar) const {
  if (scalar.settings().precision == Precision::fp64) return "";
  SimulationSettings trial = simulation_.settings();
  trial.scalars[scalar.number()].precision = Precision::fp64;
  const std::string need = fmt::format("scalar {} needs double precision", scalar.settings().name);
  if (const Tiles* tiles = scalar.tiles()) {
    const Index bytes = tiles->fine().share(0).count * tile_points * word_bytes(Precision::fp64);
    return lack_of_room(trial, need, 3 * bytes);
  }
  // While it is converted, the floats take the place of the workspace of doubles, which may be
  // smaller.
  const Index points = simulation_.decomposition().block(0, scalar.settings().refine).volume();
  const Index parts = simulation_.derivatives(scalar).workspace().parts;
  return lack_of_room(trial, need,
                      std::max<Index>(0, points * word_bytes(Precision::fp32) -
                                             points * word_bytes(Precision::fp64) / parts));
}

void GridControl::await_memory(std::size_t scalar, const std::string& lack) {
  simulation_.scalars()[scalar].awaits_memory() = true;
  if (shortage_.empty()) shortage_ = lack;
}

void GridControl::refuse_if(const std::string& lack) {
  if (!lack.empty()) throw InputError(lack);
}

void GridControl::prepare_for_stored(std::size_t scalar, Index refine) {
  refuse_if(lack_of_room(Family{scalar}, refine));
  simulation_.reallocate(scalar, refine);
}

void GridControl::prepare_for_double(std::size_t scalar) {
  refuse_if(lack_of_room_for_double(simulation_.scalars()[scalar]));
}

// The changes are made now that the last job would have made, so the run goes on as if unbroken.
void GridControl::resume() {
  const auto awaits = [&](std::size_t i) { return simulation_.scalars()[i].awaits_memory(); };
  std::vector<Family> waiting = families_;
  std::erase_if(waiting,
                [&](const Family& family) { return std::ranges::none_of(family, awaits); });
  for (Scalar& scalar : simulation_.scalars()) {
    if (!std::exchange(scalar.awaits_memory(), false)) continue;
    follow_precision(scalar);
    follow_tiles(scalar);
  }
  for (const Family& family : waiting) refine_if_needed(family, excess(family), false);
  for (const Family& family : families_) {
    const ScalarSettings& settings = settings_of(family);
    if (const std::string cause = fault(family, settings.refine, false); !cause.empty()) {
      notices_.push_back({fmt::format("scalar {} resumes at refine {}, where {}", settings.name,
                                      settings.refine, cause),
                          true});
    }
  }
  refuse_if(shortage_);
}

}  // namespace batchelor
