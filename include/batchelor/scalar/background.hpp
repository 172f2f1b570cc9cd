#pragma once

#include "batchelor/scalar/scalar.hpp"

namespace batchelor {

// Returns the value of the uniform fluid round a cloud, in a scalar of that mean. It is the `usual`
// one if much of the fluid still has that value, and also once the cloud has left none of it
// uniform. Were it then taken from the values, it would jump about as the cloud mixed. Collective.
double find_background(const Scalar& scalar, Stream& stream, double mean, double usual);

}  // namespace batchelor
