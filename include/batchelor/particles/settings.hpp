// The deck's settings of the tracers.
#pragma once

#include <string>
#include <variant>

#include "batchelor/core/box.hpp"

namespace batchelor {

namespace tracer_initial {

// Places the tracers uniformly in the box. A position depends only on the seed and the tracer's
// identity.
struct Random {
  Index seed = 1;
};

// Reads the positions from the rows of a file's /tracers/position.
struct File {
  std::string path;
};

}  // namespace tracer_initial

using TracerInitial = std::variant<tracer_initial::Random, tracer_initial::File>;

struct TracerSettings {
  Index count = 0;
  TracerInitial initial;
  double start_time = 0;
};

inline constexpr const char* tracer_position_path = "/tracers/position";

}  // namespace batchelor
