// A scalar's constants, as the kernels of its mass take them.
#pragma once

#include <limits>

#include "batchelor/scalar/semi_lagrangian/mass_keeper.hpp"
#include "batchelor/scalar/semi_lagrangian/passes.hpp"
#include "weights.hpp"

namespace batchelor::mass {

// The bounds as the array holds them. Floats are rounded inwards.
template <class T>
Range<T> range_of(const Scalar& scalar) {
  const auto held = [&](double bound, T inwards) {
    const T value = T(bound - scalar.base());
    const double error = scalar.base() + value - bound;
    return error * inwards < 0 ? std::nextafter(value, inwards) : value;
  };
  constexpr T infinity = std::numeric_limits<T>::infinity();
  const ScalarBounds& bounds = scalar.settings().bounds;
  return {held(bounds.lower, infinity), held(bounds.upper, -infinity)};
}

// A point that is no further than this beyond a bound claims nothing.
template <class T>
T round_off_of(const Scalar& scalar) {
  return 100 * std::numeric_limits<T>::epsilon() * std::abs(T(offset_of_passes(scalar)));
}

template <class T>
Addition<T> addition_of(const Scalar& scalar, const MassKeeper::Correction& correction) {
  return {range_of<T>(scalar),   correction.upwards,     T(correction.of_weight),
          T(correction.of_room), T(correction.constant), T(correction.negligible)};
}

}  // namespace batchelor::mass
