// Times long steps, and the time to a solution under each scheme, in developed turbulence.
#pragma once

#include "batchelor/bench/measurements.hpp"

namespace batchelor {

LongStepTimes time_long_steps(const World& world, const BenchCase& request);

// The step alone, on a runtime of one rank, in a flow that has not been spun up.
StageTimes time_one_long_step(Runtime& runtime, const BenchCase& request);

}  // namespace batchelor
