#include "batchelor/app/launcher.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "batchelor/core/error.hpp"

namespace batchelor {

// An mpiexec may start its own helpers through srun, so its count comes before Slurm's.
void check_launcher(const World& world) {
  if (world.size() > 1) return;
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* count = std::getenv(variable);
    if (count == nullptr) continue;
    const long tasks = std::strtol(count, nullptr, 10);
    if (tasks <= 1) return;
    throw InputError(fmt::format(
        "the launcher started {} tasks, but MPI has 1 rank, so the launcher does not match this "
        "build's MPI ({}). Use that MPI's own mpiexec, or srun --mpi=pmi2 or --mpi=pmix. If each "
        "task is meant to run alone, unset {}",
        tasks, mpi_version(), variable));
  }
}

}  // namespace batchelor
