// Ends a job when something goes wrong: promptly, with one message, and on every rank.
#pragma once

#include "batchelor/comm/world.hpp"
#include "batchelor/core/error.hpp"

namespace batchelor {

// From now on an exception that nothing catches, on any thread, is printed with its rank and ends
// the job. Nothing is unwound, so no collective destructor waits for ranks that will never come.
void abort_on_uncaught_errors();

// If the other ranks have raised the error too, this prints it once and returns the exit status. If
// they have not, it aborts the job. `spare` must be a World that nothing else uses, because the
// other ranks may be inside a collective on any other.
int report(const SharedError& error, const World& spare);

}  // namespace batchelor
