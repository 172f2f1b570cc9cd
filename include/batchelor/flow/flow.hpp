#pragma once

#include <array>
#include <memory>

#include "batchelor/core/sums.hpp"
#include "batchelor/flow/forcing.hpp"
#include "batchelor/numerics/runge_kutta.hpp"

namespace batchelor {

using VectorView = std::array<View<const double>, 3>;

// A stage's share of the injected power, the dissipation, the body force's power and the mean
// velocity, on one rank.
using FlowTally = Sums<6>;

// The incompressible flow, du/dt = P[u x curl u + f] + nu lap u, by the Fourier pseudo-spectral
// method with an integrating factor. A rank outside the flow's team holds none of it. Members
// that do work are collective, and queue it on the flow's own stream.
class Flow {
 public:
  Flow(Runtime& runtime, const Team& team, const Grid& grid, FlowSettings settings);

  const FlowSettings& settings() const { return settings_; }
  const FlowSite& site() const { return site_; }
  View<const Mode> modes() const { return modes_.view(); }

  // A force on every mode, beside the forcing, which the caller keeps up to date. Before any stage.
  void set_body_force(const View<const Mode>& force) { body_force_ = force; }

  void initialise(const ArchiveOpener& open);
  // `tally`, if given, is in pinned memory.
  void advance(const Stage& stage, double dt, FlowTally* tally = nullptr);
  void finish_step(double dt, Index step) { forcing_->finish_step(dt, step); }

  Load stage_load() const;  // what this rank sends in one stage

  double energy() const { return energy_and_enstrophy()[0]; }
  // The largest sum of |u_d| / h_d over this rank's points; infinite if one is not finite. Waits.
  double local_speed();
  // The longest step that the flow alone allows, given that speed over all ranks.
  double longest_step(double speed) const;

  // This rank's points. They last until the next stage, and the second until scratch() is called.
  VectorView velocity();
  VectorView spline_coefficients();

  // Two parts of the present state's rate, not yet projected. They last until the next transform.
  struct Rates {
    Spectrum<const Mode> nonlinear;
    View<const Mode> force;  // zero outside its box
  };
  Rates rates();

  // The transform, and room for a vector field at its points, are free between stages.
  DistributedFft& fft() { return fft_; }
  const DistributedFft& fft() const { return fft_; }
  std::array<View<double>, 3> scratch() {
    spline_is_current_ = false;
    return components(work_);
  }

  void save(ArchiveWriter& archive);
  void restore(ArchiveReader& archive);
  // From what a flow on another grid, with other settings, saved: the modes that both keep.
  void continue_from(ArchiveReader& archive, const Grid& grid, const FlowSettings& before);

 private:
  std::array<View<double>, 3> components(const Buffer<double>& points) const;
  std::array<double, 2> energy_and_enstrophy() const;
  void to_points(const Buffer<double>& points, bool take_curl, bool shifted);
  void evaluate_nonlinear(bool shifted);
  void forget_points() { velocity_is_current_ = spline_is_current_ = false; }

  FlowSettings settings_;
  std::unique_ptr<Stream> stream_;
  FlowSite site_;
  DistributedFft fft_;
  Field<Mode> modes_;
  Field<Mode> q_;
  Field<Mode> unshifted_;  // the first of the phase-shift rule's two evaluations
  Buffer<double> velocity_;
  Buffer<double> work_;  // the vorticity, then its product with the velocity
  std::array<Buffer<double>, 3> spline_factors_;  // 1 / symbol, by axis and |m|
  bool velocity_is_current_ = false;
  bool spline_is_current_ = false;
  std::unique_ptr<Forcing> forcing_;
  View<const Mode> force_;
  View<const Mode> body_force_;
  std::unique_ptr<Routine> find_velocity_ = site_.runtime.make_routine(*stream_);
  std::unique_ptr<Routine> find_spline_ = site_.runtime.make_routine(*stream_);
  std::unique_ptr<Routine> find_rates_ = site_.runtime.make_routine(*stream_);
};

}  // namespace batchelor
