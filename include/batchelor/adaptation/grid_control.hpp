// Refines and coarsens the grids of the scalars that have refine = "auto".
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "batchelor/planning/plan.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// An adapting grid's `refine` is one of the rungs 1, 2, 3, 4, 6, 8, 12, 16 and so on, or one of its
// limits. These return the next such value up or down.
Index next_finer(Index refine, const Adaptation& limits);
Index next_coarser(Index refine, const Adaptation& limits);

struct GridNotice {
  std::string text;
  bool is_warning = false;
};

// Decides when a scalar's grid is refined or coarsened. A decision depends on the state, the step
// and the memory alone. Members are collective.
class GridControl final : public GridChooser {
 public:
  // A family lists, by number, scalars that change their grids together, such as those that react.
  using Family = std::vector<std::size_t>;

  // `output` says which statistics will need memory on the new grids.
  explicit GridControl(Simulation& simulation, OutputSettings output = {});

  Plan present_plan() const { return plan_with({}, 0); }

  // Refines the grids until the initial fields are resolved. An initial condition that is a formula
  // is evaluated again on each new grid.
  void fit_initial_conditions() override;
  // Puts a scalar on the grid of its stored field. Raises an InputError if that does not fit in
  // memory.
  void prepare_for_stored(std::size_t scalar, Index refine) override;
  // Refines a scalar that is about to start as a copy towards its original's `refine`, as far as
  // its limits and the memory allow.
  void prepare_for_copy(std::size_t copy, Index refine) override;

  // The run loop calls this after each step. It adapts the grids, and then starts the scalars that
  // are due.
  void after_step();

  std::vector<GridNotice> take_notices() { return std::exchange(notices_, {}); }

 private:
  void adapt(const Family& family);
  const ScalarSettings& settings_of(const Family& family) const;
  double excess(const Family& family);
  Plan plan_with(const Family& family, Index refine) const;
  double bytes_free() const;
  void require_room(const Family& family, Index refine) const;
  bool can_refine(const Family& family, Index refine);
  bool refine_if_needed(const Family& family, double found, bool remake);
  void move(const Family& family, Index refine, const std::string& reason, bool remake);
  void warn_once(const Family& family, const std::string& cause);

  Simulation& simulation_;
  std::vector<Family> families_;  // those that adapt
  OutputSettings output_;
  std::vector<GridNotice> notices_;
  // The first scalar of each family that has been warned that it cannot be refined further.
  std::vector<std::size_t> warned_;
};

}  // namespace batchelor
