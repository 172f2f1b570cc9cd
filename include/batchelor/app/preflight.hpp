// What can be refused, and what can be told, before a field is allocated.
#pragma once

#include <string>
#include <vector>

#include "batchelor/comm/runtime.hpp"
#include "batchelor/simulation/plan.hpp"

namespace batchelor {

// The arrays that one `file` initial condition will read.
struct InputFile {
  std::string key;
  std::string path;
  std::vector<std::string> arrays;
  Index3 shape{};
  std::string advice;  // for a file that does not hold them
};

std::vector<InputFile> input_files(const SimulationSettings& settings);

// Opens each and checks the shapes of its arrays, but reads none. Collective.
void check_input_files(const World& world, const SimulationSettings& settings);

// Refuses a plan that needs more than any rank has, by the key of the largest grid. Collective.
void check_memory(const World& world, const SimulationSettings& settings, const Plan& plan,
                  Index available_bytes);

std::string describe_bytes(Index bytes);
// Lines for the log: the grids, the layout and the memory.
std::string describe_plan(const SimulationSettings& settings, const Plan& plan, int ranks);
// The same after the version, the device and the transport.
std::string heading(const SimulationSettings& settings, const Runtime& runtime, const Plan& plan);

}  // namespace batchelor
