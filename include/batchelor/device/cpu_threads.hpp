// How many threads a loop on the CPU takes. Every loop ends by waiting for all its threads, and a
// step has about a thousand loops. A thread that must share its core with another program makes
// each of them wait for its turn, which takes far longer than the loop itself. So the loops leave
// alone the cores that other programs use. No result depends on the number of threads.
#pragma once

#include <vector>

namespace batchelor {

// Returns the numbers of the cores on which this rank may run, in order.
std::vector<int> allowed_cores();

// Lets the calling thread run on all those cores again, if OpenMP has bound it to one. The threads
// that it starts inherit its mask, and so do those of MPI, CUDA and NCCL. OpenMP still binds its
// own workers.
void widen_affinity();

// What has lately happened on this rank's cores.
struct CoreUse {
  int cores = 0;
  double taken = 0;         // by other processes, in cores
  double loop_seconds = 0;  // the processor time of an average loop, summed over its threads
};

// Returns the most threads that are worth using.
int useful_threads(const CoreUse& use);

// Returns the number of threads for the next loop, which is at most omp_get_max_threads(). It is
// always that many if OMP_DYNAMIC is false.
int loop_threads();

}  // namespace batchelor
