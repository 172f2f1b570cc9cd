#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <string>

#include "batchelor/comm/world.hpp"

namespace batchelor {

// Prints on the root rank only. It flushes at once, so that the log is up to date if the job is
// killed.
inline void say(const World& world, const std::string& text) {
  if (!world.is_root()) return;
  fmt::print("{}", text);
  std::fflush(stdout);
}

inline void warn(const World& world, const std::string& text) {
  if (world.is_root()) fmt::print(stderr, "warning: {}\n", text);
}

}  // namespace batchelor
