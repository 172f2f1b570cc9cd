// The memory, the files and the work of a job, found by building the solver itself on a device that
// only counts. That needs no GPU and allocates no field.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "batchelor/deck/deck.hpp"
#include "batchelor/diagnostics/statistics.hpp"
#include "batchelor/io/fields/archive_size.hpp"
#include "batchelor/numerics/cost.hpp"

namespace batchelor {

// The sizes are those of the fullest rank of each team.
struct Plan {
  int ranks = 1;
  Index3 layout{};       // ranks along x, y, z on the scalar grids
  Index3 flow_layout{};  // and on the flow's grid
  int flow_ranks = 0;    // the ranks that compute the flow, whether shared or its own
  Index bytes = 0;       // of device memory, apart from cuFFT's work areas
  Index flow_points = 0;
  Index scalar_points = 0;  // of all the scalars together
  Cost cost;

  ArchiveSize checkpoint;
  ArchiveSize snapshot;
  Index particle_file_bytes = 0;
  std::map<std::string, SampleCost> samples;  // by group, for the first rank

  // What the couplings say of themselves.
  std::string description;
  std::vector<InputFile> input_files;
};

// The memory includes that of the statistics which `output` asks for. Raises an InputError, with
// its key, for what only the solver can judge, such as a layout, or a forcing that the grid cannot
// hold.
Plan plan_simulation(const SimulationSettings& settings, int ranks,
                     const OutputSettings& output = {});

// If a deck's expected grids do not fit in `bytes`, what it leaves to the program gives way: first
// the default PDFs, and then the fused transforms. If even that is not enough, nothing changes.
void economise(Deck& deck, int ranks, Index bytes);

// The ranks with which one rank will exchange messages.
std::set<int> planned_peers(const SimulationSettings& settings, int rank, int ranks,
                            const OutputSettings& output);

// The fewest ranks on which the default layout needs no more than `bytes` each, if any were found.
std::optional<int> fewest_ranks(SimulationSettings settings, Index bytes,
                                const OutputSettings& output = {});

// The most that grids which adapt may grow into, of `free` bytes on a rank.
double memory_limit(double free, const ParallelSettings& parallel);
// The same if the run has such grids, and otherwise all of them.
Index usable_bytes(const SimulationSettings& settings, double free);

}  // namespace batchelor
