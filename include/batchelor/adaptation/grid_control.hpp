#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "batchelor/planning/plan.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// The rungs on which an adapting grid stands: 1, 2, 3, 4, 6, 8, 12, 16 and so on, and its limits.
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
  // The numbers of scalars that change their grids together, such as those that react.
  using Family = std::vector<std::size_t>;

  // `output` says which statistics will need memory on the new grids.
  explicit GridControl(Simulation& simulation, OutputSettings output = {});

  Plan present_plan() const { return plan_with({}, 0); }

  // Refines until the fields are resolved. Initial conditions that are formulas are made again.
  void fit_initial_conditions() override;
  // Raises an InputError if that grid does not fit in memory.
  void prepare_for_stored(std::size_t scalar, Index refine) override;
  // Refines the copy towards that grid, as far as its limits and the memory allow.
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
  std::vector<std::size_t> warned_;  // the first scalars of families that are held back
};

}  // namespace batchelor
