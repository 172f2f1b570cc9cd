// The settings that this program gives to its libraries, unless the user has chosen others.
#pragma once

#include <string>
#include <vector>

namespace batchelor {

// Sets environment variables, and lets new threads run on all of this rank's cores. Call it first
// of all: MPI_Init may start CUDA and threads, and no other thread may be reading the environment.
void set_library_defaults();

// Returns NAME=VALUE for each variable that was given its default and whose name has this prefix.
std::vector<std::string> library_defaults(const std::string& prefix);

}  // namespace batchelor
