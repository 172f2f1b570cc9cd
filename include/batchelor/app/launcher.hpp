#pragma once

#include "batchelor/comm/world.hpp"

namespace batchelor {

// Under a launcher that its MPI library does not know, each process takes itself for the only one.
// This raises an InputError if the launcher's own count of processes shows that.
void check_launcher(const World& world);

}  // namespace batchelor
