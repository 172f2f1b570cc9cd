// The long cases that repeat others, and so run only if BATCHELOR_LONG_TESTS is set.
#pragma once

#include <cstdlib>

#include "support/environment.hpp"

namespace batchelor::testing {

inline bool runs_long_tests() {
  const char* const value = std::getenv("BATCHELOR_LONG_TESTS");
  return value != nullptr && *value != '\0';
}

// Whether to skip a test that shows nothing new on more ranks than these. A GPU runs it anyway.
inline bool is_covered_by(int ranks) {
  return world().size() > ranks && device_choice() == DeviceChoice::cpu && !runs_long_tests();
}

}  // namespace batchelor::testing
