// A plan in a few lines, for the log.
#pragma once

#include <string>

#include "batchelor/comm/runtime.hpp"
#include "batchelor/planning/plan.hpp"

namespace batchelor {

std::string describe_bytes(Index bytes);
// The grids, the couplings, the layout and the memory.
std::string describe_plan(const SimulationSettings& settings, const Plan& plan);
// The same, after the version, the device and the transport.
std::string heading(const SimulationSettings& settings, const Runtime& runtime, const Plan& plan);
// A line for each scalar whose scheme is "auto", with the one that it has.
std::string describe_automatic_schemes(const Deck& deck);

}  // namespace batchelor
