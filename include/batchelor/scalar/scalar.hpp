#pragma once

#include "batchelor/core/archive.hpp"
#include "batchelor/numerics/runge_kutta.hpp"
#include "batchelor/scalar/settings.hpp"
#include "batchelor/scalar/sweeper.hpp"

namespace batchelor {

// One scalar on its own grid, of which this rank holds a block, or nothing. With phi = theta minus
// its initial mean,
//
//   d theta / dt = -(u . D1 phi + D1 . (u phi)) / 2 + kappa D2 phi - G . u.
//
// Members that do work are collective, and queue it on the stream.
class Scalar {
 public:
  Scalar(Runtime& runtime, const Decomposition& decomposition, const Grid& flow_grid,
         double viscosity, ScalarSettings settings, Stream& stream);

  const ScalarSettings& settings() const { return settings_; }
  const Grid& grid() const { return grid_; }
  double diffusivity() const { return diffusivity_; }
  RealView theta() const { return theta_.view(); }
  // The Runge-Kutta register, which is free between steps.
  RealView scratch() const { return q_.view(); }

  bool started() const { return started_; }
  // Takes what theta now holds as the initial condition.
  void start();

  // The sum of 1 / (the longest stable step) for advection and for diffusion, given the largest
  // sum of |u_d| / h_d on this grid.
  double stiffness(double speed) const;
  // `tally`, if given, is in pinned memory and gets this rank's sums of dt times the terms.
  void advance(const Stage& stage, double dt, const SplineVelocity& velocity, Index step,
               ScalarTally* tally = nullptr);
  // The first step known to have left this rank's block not finite, or zero. It does not wait.
  Index failed_step() const;

  Load stage_load() const { return sweeper_.stage_load(); }

  double initial_mean() const { return offset_; }
  double mean();
  double variance();
  // -2 kappa <theta D2 theta>: the rate at which the scheme's diffusion destroys variance.
  double variance_sink();
  // These overwrite the scratch array, and return it.
  ConstRealView derivative(int axis);
  ConstRealView squared_gradient();

  void save(ArchiveWriter& archive) const;
  void restore(ArchiveReader& archive);

 private:
  ScalarArrays arrays() const { return {theta_.data(), q_.data(), offset_, settings_.precision}; }
  void begin_advancing();

  Courier& courier_;
  Stream& stream_;
  ScalarSettings settings_;
  Grid grid_;
  double diffusivity_;
  double offset_ = 0;  // without it a uniform field would feel the spline's divergence
  bool started_ = false;
  RealField theta_;
  RealField q_;
  Buffer<Index> failed_step_;
  Buffer<Index> failed_step_on_host_;
  Buffer<ScalarTally> sink_by_axis_;
  Sweeper sweeper_;
};

}  // namespace batchelor
