// The terms that a filter leaves unclosed, against which the closures of large-eddy simulation are
// tested. A bar over a quantity is written here as bar(...). All the functions are collective.
#pragma once

#include "filtering.hpp"

namespace batchelor::extraction {

// bar(a b) - bar(a) bar(b), with the product a b formed on a grid of `points`.
Slabs subgrid_covariance(const Site& site, const FilteredField& a, const FilteredField& b,
                         const Index3& points, const Filter& filter, const Target& target);

// bar(2 kappa |grad theta|^2), with Fourier derivatives, and the squares formed on a grid of
// `points`. It uses up theta, whose memory takes the derivative along z.
Slabs filtered_dissipation(const Site& site, HeldField theta, double diffusivity,
                           const Index3& points, const Filter& filter, const Target& target);

}  // namespace batchelor::extraction
