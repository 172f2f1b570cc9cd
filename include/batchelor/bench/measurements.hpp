// The measurements behind `batchelor bench`. All times are medians, in seconds.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "batchelor/comm/runtime.hpp"
#include "batchelor/planning/time_model.hpp"

namespace batchelor {

struct BenchCase {
  Index points = 0;       // of the scalar's cube, along each side
  Index3 cubes{1, 1, 1};  // how many of them the box has along each axis
  Index refine = 0;
  Precision precision = Precision::fp64;
  Precision flow_precision = Precision::fp64;
  DeviceChoice device = DeviceChoice::automatic;
  ParallelSettings parallel;  // the transport, and the axes to loop back, if any
  Machine machine;            // for the model
  int repeats = 5;
  bool diagnostics = false;  // whether to time the budgets and the statistics too
  bool couplings = false;    // and the couplings
  bool long_steps = false;   // and the semi-Lagrangian scheme

  double volume() const { return double(Box{{}, cubes}.scaled({points, points, points}).volume()); }
};

// Per stage: a fifth of a step.
struct StageTimes {
  double whole = 0;
  PhaseSeconds phases{};  // means; those on different streams overlap

  double phase(Phase which) const { return phases.at(std::size_t(which)); }
};

struct LoopbackTimes {
  std::string transport;
  StageTimes overlapped;
  StageTimes in_line;
  std::optional<double> flow;  // its stage alone, overlapped, if any of its transposes is looped
};

struct DiagnosticsTimes {
  double budgets_over_none = 0;  // a step with budgets over a step without
  double series_row = 0;
  // One sample of each group alone, of spectra, moments and PDFs together, and of all.
  std::vector<std::pair<std::string, double>> samples;
  Index bytes = 0;  // of device memory that all the groups add
};

// A fifth of a step with one coupling, and of the same run without it.
struct CouplingTimes {
  std::string name;
  double with = 0;
  double without = 0;
  double modelled = 0;  // the first over the second, by the model
};

// The wall time for a unit of simulated time, with each scheme's largest usual step.
struct Paces {
  double semi_lagrangian = 0;
  double runge_kutta = 0;

  double times_sooner() const { return runge_kutta / semi_lagrangian; }
};

// Unlike the other times, these are of whole steps.
struct LongStepTimes {
  StageTimes step;
  double substeps = 0;  // the mean number in a step
  Index bytes = 0;      // of device memory that the solver took
  Index planned_bytes = 0;
  double modelled = 0;
  std::optional<StageTimes> loopback;
  Paces paces;
  // The same scalar, made buoyant.
  StageTimes buoyant_step;
  double buoyant_substeps = 0;
  double modelled_buoyant = 0;
  Paces buoyant_paces;
};

struct BenchResult {
  std::string device;
  double copy = 0;                 // of one field
  double scalar = 0;               // the three sweeps of a stage, alone
  double flow = 0;                 // the flow's stage, alone
  StageTimes stage;                // everything together
  double queueing = 0;             // the time in which the host queues such a stage for an idle GPU
  std::optional<double> fft;       // one inverse and three forward transforms, if there is room
  std::optional<double> flow_fft;  // six inverse and three forward, on the flow's grid
  Index bytes = 0;                 // of device memory that the solver took
  Index planned_bytes = 0;         // what `check` expects of those, and of the whole stage
  std::optional<double> modelled;  // if the model is of this kind of device
  double interpolation = 0;        // of the velocity, as far as it comes before the sweeps
  bool is_fused = false;           // whether the flow's transforms are
  std::optional<LoopbackTimes> loopback;
  std::optional<DiagnosticsTimes> diagnostics;
  std::optional<LongStepTimes> long_steps;
  std::vector<CouplingTimes> couplings;  // those that fit in memory
};

// Raises an InputError if the case does not fit in the device's memory.
BenchResult run_benchmark(const World& world, const BenchCase& request);
// The same, for the copy, the stages and the bytes alone. The runtime has one rank.
BenchResult time_solver(Runtime& runtime, const BenchCase& request);

}  // namespace batchelor
