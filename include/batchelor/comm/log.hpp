#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <string>

#include "batchelor/comm/world.hpp"

namespace batchelor {

// Prints on the root alone, and at once: a batch log must not lag behind a job that is killed.
inline void say(const World& world, const std::string& text) {
  if (!world.is_root()) return;
  fmt::print("{}", text);
  std::fflush(stdout);
}

inline void warn(const World& world, const std::string& text) {
  if (world.is_root()) fmt::print(stderr, "warning: {}\n", text);
}

}  // namespace batchelor
