// Refines and coarsens the grids that adapt, and moves a single-precision scalar to double while it
// needs that, and a scalar in tiles to a dense array once it fills the box.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "batchelor/planning/given_fields.hpp"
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

// Decides when a scalar's grid or precision changes. A decision depends on the state and the step
// alone. If the memory does not allow it, the run must stop. Members are collective.
class GridControl final : public GridChooser {
 public:
  // A family lists, by number, scalars that change their grids together, such as those that react.
  using Family = std::vector<std::size_t>;

  // `output` says which statistics will need memory on the new grids.
  explicit GridControl(Simulation& simulation, OutputSettings output = {});

  Plan present_plan() const { return plan_of(simulation_.settings()); }

  // Says for each scalar which grids hold its fields. It passes over the others.
  void keep_to(std::vector<GridNeeds> needs) { needs_ = std::move(needs); }

  // These raise an InputError if what they need does not fit in memory.

  // Refines the grids until the initial fields are resolved. An initial condition that is a formula
  // is evaluated again on each new grid.
  void fit_initial_conditions() override;
  // Puts a scalar on the grid of its stored field.
  void prepare_for_stored(std::size_t scalar, Index refine) override;
  void prepare_for_double(std::size_t scalar) override;
  void prepare_for_dense(std::size_t scalar) override;
  void resume() override;

  // Refines a scalar that is about to start as a copy towards its original's `refine`, as far as
  // its limits and the memory allow.
  void prepare_for_copy(std::size_t copy, Index refine) override;
  void fit_precision(std::size_t scalar, const std::function<void()>& write) override;

  // The run loop calls this after each step. It adapts the grids, and then starts the scalars that
  // are due.
  void after_step();

  // If this is not empty, the run cannot go on, and it says what the next step would need.
  const std::string& shortage() const { return shortage_; }

  std::vector<GridNotice> take_notices() { return std::exchange(notices_, {}); }

 private:
  void fit(const Family& family);
  void adapt(const Family& family);
  const ScalarSettings& settings_of(const Family& family) const;
  std::string fault(const Family& family, Index refine, bool remake) const;
  Index sound_refine(const Family& family, Index wanted, bool remake) const;
  double excess(const Family& family);
  bool first_grid_will_do(const Family& family, double found);
  bool has_front(const Family& family) const;
  bool refine_if_needed(const Family& family, double found, bool remake);
  void move(const Family& family, Index refine, const std::string& reason, bool remake);
  void warn_once(const Family& family, const std::string& cause);

  void follow_precision(Scalar& scalar);
  void note_precision(const Scalar& scalar);

  void follow_tiles(const Scalar& scalar);
  Index tiles_under_source(const Scalar& scalar);
  Index bytes_for_tiles();
  std::string lack_of_room_for_tiles(const Scalar& scalar);
  std::string lack_of_room_for_dense(const Scalar& scalar, Index in_passing) const;

  Plan plan_of(SimulationSettings trial) const;
  // These say why there is no room for a change, or nothing if there is.
  std::string lack_of_room(const SimulationSettings& trial, const std::string& need,
                           Index in_passing = 0) const;
  std::string lack_of_room(const Family& family, Index refine) const;
  std::string lack_of_room_for_double(const Scalar& scalar) const;
  void await_memory(std::size_t scalar, const std::string& lack);
  static void refuse_if(const std::string& lack);

  Simulation& simulation_;
  std::vector<Family> families_;  // those that adapt
  std::vector<GridNeeds> needs_;  // for each scalar
  OutputSettings output_;
  std::vector<GridNotice> notices_;
  std::string shortage_;
  // The first scalar of each family that has been warned that it cannot be refined further.
  std::vector<std::size_t> warned_;
  // By scalar, the tiles that its source reaches during some times. They take long to count.
  struct Reach {
    std::array<double, 2> times;
    Index tiles;
  };
  std::map<std::size_t, Reach> reaches_;
};

}  // namespace batchelor
