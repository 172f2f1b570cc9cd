// The limits on the length of a long step. docs/reference/long-steps.md gives their reasons.
#pragma once

#include <string>

#include "batchelor/scalar/semi_lagrangian/trajectories.hpp"

namespace batchelor {

// Adds the limits that the state at the start of a step sets, for one scalar.
void limit_long_step(const Scalar& scalar, StepSurvey& survey);

// These two judge a step by its shifts, before any pass is made with them. They return the limit
// that it would pass, in words, or nothing if it is sound.
std::string limit_passed(const ShiftBounds& shifts);
std::string limit_passed(const Scalar& scalar, const ShiftBounds& shifts, double dt);

}  // namespace batchelor
