// How a job ends when something goes wrong: soon, with one message, and on every rank.
#pragma once

#include "batchelor/comm/world.hpp"
#include "batchelor/core/error.hpp"

namespace batchelor {

// From now on an exception that nothing catches, on any thread, is printed with its rank and ends
// the job. Nothing is unwound, so no collective destructor waits for ranks that will never come.
void abort_on_uncaught_errors();

// Prints the error once and returns the exit status, if the other ranks have raised it too. If
// they have not, ends the job. `spare` is a World that nothing else uses, because they may be
// inside a collective on any other.
int report(const SharedError& error, const World& spare);

}  // namespace batchelor
