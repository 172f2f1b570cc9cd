#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "batchelor/comm/redistribution.hpp"
#include "batchelor/scalar/scheme.hpp"

namespace batchelor {

// No fluid may travel further than this along an axis in one step, in cells of the flow's grid. It
// sets the width of the halos there.
inline constexpr double longest_travel = 3.5;

// The axes in the order of their passes.
using PassOrder = std::array<int, 3>;

// The extremes of a set of shifts over all the ranks. A value that could not be found is infinite.
struct ShiftBounds {
  double travel = 0;  // of the fluid along any axis, in cells
  // For the pass along each axis, bounds on the size of the shift in cells, and on the factor J by
  // which it stretches a line.
  Real3 shift{};
  Real3 least_stretch{};
  Real3 most_stretch{};
};

template <class T>
struct MovingVelocity;

// Finds where the fluid at each point of the flow's grid came from during a step, and factors that
// map into three shifts, each along one axis. They serve all the scalars. The work is done on the
// scalars' blocks but on the flow's stream, so it does not wait for the passes of the step before.
// Members that do work are collective.
class Trajectories {
 public:
  enum class Moment : std::uint8_t { start, middle, end };

  // The straight paths along which sources act, in the first half of a step and in the second.
  struct Paths {
    // The coefficients of their velocities' splines on spline::support of this rank's block, with
    // the three components in the first three of every four numbers.
    std::array<const float*, 2> velocities{};
    Real3 fastest{};  // bounds each component on all the ranks
  };

  Trajectories(const ScalarSite& site, Flow& flow, Precision precision, bool has_paths);

  Precision precision() const { return precision_; }  // of all its arrays and arithmetic

  // Keeps the flow's present velocity as that of one moment of the step.
  void take_velocity(Moment moment);
  // Makes the velocity at the end of one step that at the start of the next.
  void carry_velocity_over();
  // The largest |du_i / dx_j| at the start of the step. Waits.
  double largest_gradient();

  // Makes the shifts for the part of a step of length dt that lies between the fractions `from` and
  // `to`. Between the three moments, the velocity is taken as quadratic in time. Waits.
  ShiftBounds make_shifts(double dt, double from, double to, const PassOrder& order);
  // The coefficients of their splines, in cells, on spline::support of this rank's block. Work on
  // the scalars' stream may read them until release_shifts is called.
  const RealVectorView& shifts() const { return shifts_; }
  void release_shifts() { site_.stream.record(*shifts_released_); }
  // Makes the paths for the same part of the step, if there are any. The scalars' stream must be
  // done with the last ones. Waits.
  Paths aim_paths(double dt, double from, double to);

  Load load() const;  // of a step

 private:
  template <class T>
  using Components = std::array<View<T>, 3>;

  RealView velocity(Moment moment, int component) const;
  template <class T>
  MovingVelocity<T> moving_velocity() const;
  template <class T>
  void depart(double dt, double from, double to, const Components<T>& displacement);
  template <class T>
  void factor(const PassOrder& order, Components<T>& values, Components<T>& spare);
  template <class T>
  void make_splines(const Components<T>& values, const Components<T>& spare);
  template <class T>
  ShiftBounds survey(const Components<T>& coefficients);

  ScalarSite site_;
  Flow& flow_;
  const Grid& grid_;  // the flow's
  Stream& stream_;    // the flow's too
  Precision precision_;
  Box cells_;
  std::array<RealField, 3> velocities_;  // the three components of its spline at each moment
  Redistribution velocity_to_blocks_;
  Redistribution velocity_halos_;
  std::array<RealField, 6> work_;
  Redistribution shift_halos_;
  bool has_paths_;
  Buffer<double> travel_;  // in pinned memory
  std::array<Field<std::array<float, 4>>, 2> paths_;
  RealVectorView shifts_;
  std::unique_ptr<Event> shifts_released_;
};

}  // namespace batchelor
