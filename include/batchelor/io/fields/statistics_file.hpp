#pragma once

#include <filesystem>
#include <vector>

#include "batchelor/comm/world.hpp"
#include "batchelor/core/results.hpp"
#include "batchelor/io/fields/field_file.hpp"
#include "batchelor/scalar/settings.hpp"

namespace batchelor {

// All that one statistics file holds. It owns its data, so it can be written while the solver goes
// on.
struct Sample {
  Index step = 0;
  double time = 0;
  Real3 length{};
  double viscosity = 0;
  std::vector<ScalarSettings> scalars;  // those that have started
  std::vector<Dataset> datasets;
  std::string deck;  // of the run, or empty if that is not known
};

// Writes a sample. The file gets its final name only once it is complete. Collective.
void write_statistics(const World& world, const std::filesystem::path& path, const Sample& sample,
                      FieldFileOptions options = {});

}  // namespace batchelor
