#pragma once

#include "bounded_rates.hpp"

namespace batchelor {

// A rate may differ from its surroundings in a narrow window between two landmarks, which a step
// could jump without a trace. This adds the limits within which the scalars and the time take
// several steps to cross one. `now` has the scalars' present ranges.
void limit_by_windows(std::span<const BoundedLaw> laws, std::span<const Scalar> scalars,
                      const Ranges& now, StepSurvey& survey);

}  // namespace batchelor
