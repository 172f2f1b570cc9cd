// The files that a run from time zero writes: their size, and the time that it waits for them.
#pragma once

#include <optional>

#include "batchelor/planning/time_model.hpp"

namespace batchelor {

// `steps` is the length of the run, if that is known.
Index statistics_bytes(const Deck& deck, const Plan& plan, std::optional<double> steps);
// The checkpoints, the snapshots and the files of particles, when there are most.
Index field_bytes(const Deck& deck, const Plan& plan, std::optional<double> steps);

// The bytes a second at which that many ranks write together: as measured, or else as assumed.
double write_bandwidth(const Machine& machine, int ranks);

// The time that files add to a run whose steps and statistics take `busy_seconds`.
double file_seconds(const Deck& deck, const Plan& plan, const Machine& machine, double steps,
                    double busy_seconds);

}  // namespace batchelor
