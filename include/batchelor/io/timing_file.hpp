#pragma once

#include "batchelor/comm/runtime.hpp"
#include "batchelor/device/timers.hpp"
#include "batchelor/io/output_directory.hpp"
#include "batchelor/simulation/plan.hpp"

namespace batchelor {

// What one rank measured in one job. The times are those of the steps after the warm-up.
struct JobTiming {
  Index first_step = 0;  // the step that the job started from
  Index warm_up_steps = 0;
  Index steps = 0;
  double seconds = 0;
  double output_seconds = 0;  // the part of `seconds` spent on diagnostics and files
  PhaseSeconds phases{};
  std::string stopped_by;  // empty if the job reached the deck's end

  double seconds_per_step() const { return (seconds - output_seconds) / double(steps); }
};

// Writes timing.json from all ranks' times, after shelving the last job's. Collective.
void write_timing(const World& world, const OutputDirectory& directory, const JobTiming& timing,
                  const Runtime& runtime, const SimulationSettings& settings, const Plan& plan);

// The step at which the job that wrote this file finished.
Index last_step_of(const std::filesystem::path& timing_file);

}  // namespace batchelor
