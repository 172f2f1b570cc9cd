#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "batchelor/core/archive.hpp"
#include "batchelor/simulation/plan.hpp"

namespace batchelor {

// The rungs on which an adapting grid stands: 1, 2, 3, 4, 6, 8, 12, 16 and so on, and its limits.
Index next_finer(Index refine, const Adaptation& limits);
Index next_coarser(Index refine, const Adaptation& limits);

// The most that a grid may be refined into, of `free` bytes on a rank.
double memory_limit(double free, const ParallelSettings& parallel);

struct GridNotice {
  std::string text;
  bool is_warning = false;
};

// Decides when a scalar's grid is refined or coarsened. Scalars that react change grids together.
// A decision depends on the state, the step and the memory alone. Members are collective.
class GridControl {
 public:
  using Family = std::vector<std::size_t>;

  GridControl(Simulation& simulation, std::vector<Family> families);

  // What else will need memory on the new grids.
  void allow_for(MakeCompanion companion) { companion_ = std::move(companion); }

  Plan present_plan() const { return plan_with({}, 0); }

  // Refines until the fields are resolved. Initial conditions that are formulas are made again.
  void fit_initial_conditions();
  // Gives a scalar the grid of the one that it is about to copy, as far as it can.
  void match(std::size_t copy, Index refine);
  // For a stored field. Raises an InputError if that grid does not fit.
  void impose(std::size_t scalar, Index refine);
  void after_step();

  std::vector<GridNotice> take_notices() { return std::exchange(notices_, {}); }

 private:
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
  MakeCompanion companion_;
  std::vector<GridNotice> notices_;
  std::vector<std::size_t> warned_;  // the first scalars of families that are held back
};

}  // namespace batchelor
