// The JSON files of an output directory: timing.json, origin.json and criteria.json.
#pragma once

#include "batchelor/comm/runtime.hpp"
#include "batchelor/device/timers.hpp"
#include "batchelor/io/output_directory.hpp"
#include "batchelor/planning/plan.hpp"
#include "batchelor/simulation/ledger.hpp"

namespace batchelor {

struct CheckpointTiming {
  Index step = 0;
  Index bytes = 0;
  double write_seconds = 0;
  double stall_seconds = 0;
  bool in_background = false;
};

// What one rank measured in one job. The times are those of the steps after the warm-up.
struct JobTiming {
  Index first_step = 0;  // the step that the job started from
  Index warm_up_steps = 0;
  Index steps = 0;
  double scalar_point_steps = 0;
  double seconds = 0;
  double output_seconds = 0;  // the part of `seconds` spent on diagnostics and files
  PhaseSeconds phases{};
  std::map<std::string, Index> step_limits;  // how many steps each cause set, the warm-up included
  std::string stopped_by;                    // empty if the job reached the deck's end
  std::vector<CheckpointTiming> checkpoints;
  std::vector<DeckChange> changes;  // since the checkpoint that the job started from

  double seconds_per_step() const { return (seconds - output_seconds) / double(steps); }
};

// Writes timing.json from all ranks' times, after moving the last job's into timing/. Collective.
void write_timing(const World& world, const OutputDirectory& directory, const JobTiming& timing,
                  const Runtime& runtime, const SimulationSettings& settings, const Plan& plan);

// What a later job needs of timing.json.
struct EarlierJob {
  Index last_step = 0;
  bool stopped_early = false;
  double last_write_seconds = 0;
};

// Returns nothing if the file is missing or damaged.
std::optional<EarlierJob> read_timing(const std::filesystem::path& path);

// The checkpoint of another run that a run continues.
struct Origin {
  std::string file;
  Index step = 0;
  double time = 0;
  std::vector<DeckChange> changes;
};

void write_origin(const std::filesystem::path& path, const Origin& origin);
// These return nothing if the file is missing or damaged.
std::optional<Index> origin_step(const std::filesystem::path& path);
std::optional<Origin> read_origin(const std::filesystem::path& path);

// Writes the limits of resolution and the terms of the budgets, which the report reads.
void write_criteria(const std::filesystem::path& path, const SimulationSettings& settings,
                    const Ledger& ledger);

// These return what is wrong with a file that exists, or an empty string.
std::string timing_damage(const std::filesystem::path& path);
std::string origin_damage(const std::filesystem::path& path);

}  // namespace batchelor
