#pragma once

#include "batchelor/scalar/scalar.hpp"

namespace batchelor::tiled {

// Does what SplineAdjoint does, for a scalar in tiles. `coefficients` covers the whole of the
// flow's grid, and gets this rank's part of each. The ranks' parts must then be added up.
void coarsen(const Scalar& scalar, const View<double>& coefficients);

}  // namespace batchelor::tiled
