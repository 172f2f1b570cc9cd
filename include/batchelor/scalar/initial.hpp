#pragma once

#include "batchelor/scalar/scalar.hpp"

namespace batchelor {

// Where a scalar's initial condition is made.
struct ScalarSite {
  Runtime& runtime;
  const Decomposition& decomposition;
  Stream& stream;
};

// Fills theta. A `copy` is left zero, since it is made when the scalar starts. Collective.
void set_initial(Scalar& scalar, const ScalarSite& site, const ArchiveOpener& open);
void copy_scalar(const Scalar& from, Scalar& to, const ScalarSite& site);

// Raises an InputError if the scalar's grid cannot hold its initial condition.
void check_initial(const Scalar& scalar);

// Takes, for a moment, as much memory as making the initial condition can. For planning.
void rehearse_initial(const Scalar& scalar, const ScalarSite& site, Index finest_refine);

}  // namespace batchelor
