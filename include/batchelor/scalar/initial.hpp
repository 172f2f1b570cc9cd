#pragma once

#include "batchelor/scalar/scalar.hpp"

namespace batchelor {

// Fills theta. A `copy` is left zero, since it is made when the scalar starts. Collective.
void set_initial(Scalar& scalar, const ArchiveOpener& open);

// Returns the refine of the grid on which a random field is drawn, and 1 for any other kind.
Index drawing_refine(const Scalar& scalar);

// Raises an InputError if the scalar's grid cannot hold its initial condition.
void check_initial(const Scalar& scalar);

// Allocates and frees as much memory as making the initial condition does, so that a plan counts
// it. `source_refine` is that of the grid from which a copy is resampled.
void count_initial_memory(const Scalar& scalar, Index source_refine);

}  // namespace batchelor
