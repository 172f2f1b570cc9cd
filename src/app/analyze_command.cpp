#include <fmt/format.h>

#include "batchelor/app/commands.hpp"

namespace batchelor {

void analyze_command(const World& world, const AnalyzeOptions& options) {
  AnalyzeOptions checked = options;
  try {
    checked.statistics = choose_statistics(options.statistics, "");
  } catch (const InputError& error) {
    throw InputError(fmt::format("--statistics: {}", error.what()));
  }
  analyze_file(world, checked);
}

}  // namespace batchelor
