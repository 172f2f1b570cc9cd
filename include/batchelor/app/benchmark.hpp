// The measurements behind `batchelor bench`. All times are medians, in seconds.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "batchelor/comm/runtime.hpp"

namespace batchelor {

struct BenchCase {
  Index points = 0;  // of the scalar's cube, along each side
  Index refine = 0;
  DeviceChoice device = DeviceChoice::automatic;
  ParallelSettings parallel;  // the transport, and the axes to loop back, if any
  int repeats = 0;
  bool diagnostics = false;  // whether to time the budgets and the statistics too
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
};

struct DiagnosticsTimes {
  double budgets_over_none = 0;  // a step with budgets over a step without
  double series_row = 0;
  // One sample of each group alone, of spectra, moments and PDFs together, and of all.
  std::vector<std::pair<std::string, double>> samples;
  Index bytes = 0;  // of device memory that all the groups add
};

struct BenchResult {
  std::string device;
  double copy = 0;            // of one field
  double scalar = 0;          // the three sweeps of a stage, alone
  double flow = 0;            // the flow's stage, alone
  StageTimes stage;           // everything together
  std::optional<double> fft;  // one inverse and three forward transforms, if there is room
  Index bytes = 0;            // of device memory that the solver took
  std::optional<LoopbackTimes> loopback;
  std::optional<DiagnosticsTimes> diagnostics;
};

// Raises an InputError if the case does not fit in the device's memory.
BenchResult run_benchmark(const World& world, const BenchCase& request);

}  // namespace batchelor
