#pragma once

#include <filesystem>
#include <vector>

#include "batchelor/comm/world.hpp"
#include "batchelor/core/results.hpp"
#include "batchelor/io/field_file.hpp"
#include "batchelor/scalar/settings.hpp"

namespace batchelor {

// All that one statistics file holds. It refers to nothing in the solver.
struct Sample {
  Index step = 0;
  double time = 0;
  Real3 length{};
  double viscosity = 0;
  std::vector<ScalarSettings> scalars;  // those that have started
  std::vector<Dataset> datasets;
};

// Collective. The file gets its name once it is complete.
void write_statistics(const World& world, const std::filesystem::path& path, const Sample& sample,
                      const FieldFileOptions& options = {});

}  // namespace batchelor
