#pragma once

#include <fmt/format.h>

#include <string>

#include "batchelor/core/error.hpp"
#include "batchelor/scalar/settings.hpp"

namespace batchelor {

// Raises an InputError with `key` unless the two scalars have their values at the same points and
// times, so that one can `verb` the other.
inline void require_partners(const std::string& key, const ScalarSettings& first,
                             const ScalarSettings& second, const std::string& verb) {
  const auto keys = [](const ScalarSettings& scalar) {
    if (!scalar.adaptation) return fmt::format("{} has refine {}", scalar.name, scalar.refine);
    if (!scalar.adaptation->is_bounded)
      return fmt::format("{} has refine \"auto\" from {} up", scalar.name,
                         scalar.adaptation->lowest);
    return fmt::format("{} has refine \"auto\" from {} to {}", scalar.name,
                       scalar.adaptation->lowest, scalar.adaptation->highest);
  };
  const auto kind = [](const ScalarSettings& scalar) {
    if (!scalar.adaptation) return Index3{0, scalar.refine, scalar.refine};
    return Index3{1, scalar.adaptation->lowest, scalar.adaptation->highest};
  };
  if (first.scheme != second.scheme) {
    throw InputError(key, fmt::format("scalars that {} must share a scheme, but {} and {} have "
                                      "different ones",
                                      verb, first.name, second.name));
  }
  if (kind(first) != kind(second)) {
    throw InputError(key, fmt::format("scalars on different grids cannot {}: {}, and {}", verb,
                                      keys(first), keys(second)));
  }
}

}  // namespace batchelor
