// The JSON that `bench --calibrate` prints and `check --machine` reads.
#pragma once

#include <filesystem>
#include <string>

#include "batchelor/planning/time_model.hpp"

namespace batchelor {

std::string machine_as_json(const Machine& machine);
// A key that the file leaves out keeps its default. Raises an InputError that names the file.
Machine read_machine(const std::filesystem::path& path);

}  // namespace batchelor
