#pragma once

#include <array>
#include <memory>

#include "batchelor/core/archive.hpp"
#include "batchelor/numerics/runge_kutta.hpp"
#include "batchelor/scalar/settings.hpp"
#include "batchelor/scalar/sweeper.hpp"

namespace batchelor {

// One scalar on its own grid, of which this rank holds a block, or nothing. With phi = theta minus
// an offset, which is at first its mean,
//
//   d theta / dt = -(u . D1 phi + D1 . (u phi)) / 2 + kappa D2 phi - G . u + reactions.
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
  // Raises an InputError if the field is too small or too large for its precision.
  void require_range();
  // Moves theta to another grid by Fourier padding or truncation. It holds little more than the
  // finer grid needs meanwhile. No exchange may be in flight.
  void regrid(Index refine);
  // The same, but theta is lost.
  void change_grid(Index refine);

  void set_kinetics(const Kinetics& kinetics) { kinetics_ = kinetics; }

  // The sum of 1 / (the longest stable step) for advection and for diffusion, given the largest
  // sum of |u_d| / h_d on this grid.
  double stiffness(double speed) const;
  // A stage has two halves, and theta moves in the second. `tally`, if given, is in pinned memory
  // and gets this rank's sums of dt times the terms.
  void begin_stage(const Stage& stage, double dt, const SplineVelocity& velocity, Index step,
                   ScalarTally* tally = nullptr);
  void finish_stage(const Stage& stage);
  // The first step known to have left this rank's block not finite, or zero. It does not wait.
  Index failed_step() const;

  Load stage_load() const { return sweeper_->stage_load(); }

  // Without it a uniform field would feel the spline's divergence. It may move between stages.
  double& offset() { return offset_; }
  double swept_offset() const {
    return settings_.precision == Precision::fp32 ? double(float(offset_)) : offset_;
  }
  double mean();
  double variance();
  std::array<double, 2> extremes();
  // -2 kappa <theta D2 theta>: the rate at which the scheme's diffusion destroys variance.
  double variance_sink();
  // The share by which that exceeds 2 kappa <|D1 theta|^2>, beyond round-off. The two agree on what
  // the grid resolves, and their difference falls as h^8. It overwrites the scratch array.
  double grid_error();
  // The same from what has been measured already, for a scalar that diffuses.
  double grid_error(double sink, double chi, double mean, double variance) const;
  // These overwrite the scratch array, and return it.
  ConstRealView derivative(int axis);
  ConstRealView squared_gradient();

  void save(ArchiveWriter& archive) const;
  void restore(ArchiveReader& archive);

 private:
  ScalarArrays arrays() const {
    return {theta_.data(), q_.data(), swept_offset(), settings_.precision};
  }
  void begin_advancing();
  void allocate_for(Index refine);
  double summed_sink();
  double error_of_means(double sink, double gradient, double theta_squared,
                        double phi_squared) const;

  Runtime& runtime_;
  const Decomposition& decomposition_;
  Courier& courier_;
  Stream& stream_;
  ScalarSettings settings_;
  Grid grid_;
  double diffusivity_;
  double offset_ = 0;
  bool started_ = false;
  RealField theta_;
  RealField q_;
  Buffer<Index> failed_step_;
  Buffer<Index> failed_step_on_host_;
  Buffer<ScalarTally> sink_by_axis_;
  Kinetics kinetics_;
  std::unique_ptr<Sweeper> sweeper_;
};

// The `refine` at which a scalar with these settings was saved.
Index stored_refine(ArchiveReader& archive, const ScalarSettings& settings);

// Whether single precision has the range for a field.
bool fits_single(double mean, double variance);

}  // namespace batchelor
