#pragma once

#include "batchelor/comm/transport.hpp"

namespace batchelor {

// The work that the semi-Lagrangian scheme does once in each step, on one rank.
struct LongStepCost {
  double double_pass_bytes = 0;  // of the scalars that are moved in double precision
  double single_pass_bytes = 0;
  double copied_bytes = 0;      // other work on the fine grids, as a copy of this many bytes
  double formula_bytes = 0;     // the same, but with a formula at every point
  double trajectory_bytes = 0;  // of one of the trajectories' arrays
  double hand_overs = 0;        // of the velocity's spline
  bool holds_up_flow = false;   // whether the next step's flow waits for the passes

  Load ghosts;  // what is sent for the passes
  Load flow;    // what is sent on the flow's grid, apart from the transposes

  LongStepCost& operator+=(const LongStepCost& other) {
    double_pass_bytes += other.double_pass_bytes;
    single_pass_bytes += other.single_pass_bytes;
    copied_bytes += other.copied_bytes;
    formula_bytes += other.formula_bytes;
    trajectory_bytes += other.trajectory_bytes;
    hand_overs += other.hand_overs;
    holds_up_flow = holds_up_flow || other.holds_up_flow;
    ghosts += other.ghosts;
    flow += other.flow;
    return *this;
  }
};

// The work of one Runge-Kutta stage on one rank, once every scalar has started. Each part of the
// solver counts its own. The time model turns the sum into seconds, and has all the fitted numbers.
struct Cost {
  // Work on the scalars' stream, in bytes of the fields that it passes over.
  double double_sweep_bytes = 0;  // of the scalars that are swept in double precision
  double single_sweep_bytes = 0;
  double copied_bytes = 0;      // other work, which takes as long as copying this many bytes
  double gpu_copied_bytes = 0;  // like copied_bytes, but only a GPU has to do it
  double formula_bytes = 0;     // like copied_bytes, but with a formula at every point
  double tracers = 0;
  double inertial_particles = 0;

  // Work on the flow's stream, in units that do not depend on the size of its grid.
  double forces = 0;
  double advecting_transforms =
      0;                       // of one component, in each evaluation of the scalars' advection
  double flow_transforms = 0;  // any others of one component, beside those of the flow's own stage
  double hand_overs = 0;       // transforms of a vector field, each sent to or from the blocks
  double flow_copies = 0;      // other work, in copies of one component of the velocity
  bool reads_spline = false;
  bool is_phase_shifted = false;
  bool is_fused = false;   // whether the flow's transforms are
  bool is_single = false;  // whether they are in single precision

  Load faces;  // what is sent between the blocks of the scalars
  Load flow;   // what is sent to and from the flow's pencils

  Index collectives = 0;  // the reductions and swaps of a whole step
  LongStepCost long_step;

  Cost& operator+=(const Cost& other) {
    double_sweep_bytes += other.double_sweep_bytes;
    single_sweep_bytes += other.single_sweep_bytes;
    copied_bytes += other.copied_bytes;
    gpu_copied_bytes += other.gpu_copied_bytes;
    formula_bytes += other.formula_bytes;
    tracers += other.tracers;
    inertial_particles += other.inertial_particles;
    forces += other.forces;
    advecting_transforms += other.advecting_transforms;
    flow_transforms += other.flow_transforms;
    hand_overs += other.hand_overs;
    flow_copies += other.flow_copies;
    reads_spline = reads_spline || other.reads_spline;
    is_phase_shifted = is_phase_shifted || other.is_phase_shifted;
    is_fused = is_fused || other.is_fused;
    is_single = is_single || other.is_single;
    faces += other.faces;
    flow += other.flow;
    collectives += other.collectives;
    long_step += other.long_step;
    return *this;
  }
};

}  // namespace batchelor
