#pragma once

#include <array>
#include <optional>

#include "batchelor/scalar/sweeps/face_exchange.hpp"

namespace batchelor {

// Orders the sweeps of one block and the exchanges that they need, so that the faces of one axis
// travel while another is swept. Every member is collective over the scalars' team.
// A `budget` that is not null, in device or pinned memory, gets the block's sums.
class Sweeper {
 public:
  Sweeper(Runtime& runtime, const Decomposition& decomposition, Index refine, Precision precision,
          Stream& stream);

  Load stage_load() const;  // what this rank sends in one update

  // Together these two make one update with the terms of all three axes and the reactions. Only
  // begin_update reads other scalars, and only finish_update changes theta. So scalars that react
  // must all begin before any of them finishes.
  void begin_update(const ScalarArrays& arrays, const SplineVelocity& velocity,
                    const std::array<AdvectionDiffusion, 3>& terms, const Kinetics& kinetics,
                    const Update& update, BudgetSums* budget);
  void finish_update();

  // Makes one update with the derivative along one axis.
  void differentiate(const ScalarArrays& arrays, int axis, const Derivative& terms,
                     const Update& update, BudgetSums* budget);
  // Exchanges all that the derivatives of this block need to know of the other blocks.
  void exchange_faces(const ScalarArrays& arrays);
  // After that, this takes a derivative on a slab of the block's planes normal to z, and is not
  // collective. The array q holds only the slab. `ends` has room for the face sums of one plane.
  void differentiate_slab(const ScalarArrays& arrays, const Box& slab, const Faces& ends, int axis,
                          const Derivative& terms, const Update& update, BudgetSums* budget);
  // Makes one update with the terms of one axis.
  void advect(const ScalarArrays& arrays, int axis, const Knots& velocity,
              const AdvectionDiffusion& terms, const Update& update);
  // Pinned memory for the sums of three derivatives, one along each axis, on each of the slabs.
  BudgetSums* sums_by_axis() const { return sums_by_axis_.data(); }

  // The slabs need room for this many planes. A block that has fewer gets an array of them here.
  static constexpr Index fewest_planes = 10;
  const RealView& room_for_thin_block() const { return room_for_thin_block_.view(); }

 private:
  struct LastSweep {
    Sweep sweep;
    AdvectionDiffusion terms{};
    Index earlier_parts = 0;
    BudgetSums* budget = nullptr;
  };

  Sweep describe(const ScalarArrays& arrays, int axis) const;
  template <class Terms>
  void send_faces(int axis, Sweep sweep, Timers* timers);
  template <class Terms>
  Index sweep_slabs(int axis, Sweep sweep, const Terms& terms, Timers* timers);
  void merge_budget_parts(Index parts, BudgetSums* budget);

  Timers& timers_;
  Stream& stream_;
  Box block_;
  Buffer<BudgetSums> budget_parts_;
  Buffer<BudgetSums> sums_by_axis_;
  RealField room_for_thin_block_;
  LastSweep last_;
  std::array<int, 3> order_{0, 1, 2};
  // An axis has no exchange if the sweep can handle its periodicity within the block.
  std::array<std::optional<FaceExchange>, 3> faces_;
};

}  // namespace batchelor
