#pragma once

#include <array>

#include "batchelor/core/precision.hpp"
#include "batchelor/numerics/multiply_add.hpp"

namespace batchelor {

// What reactions add to one scalar's rate:
//
//   -decay theta + growth max(theta, 0) (1 - theta) + the sum of rate a b over the encounters.
struct Kinetics {
  // A block like the scalar's own, which it may be.
  struct Reactant {
    const void* theta = nullptr;
    Precision precision = Precision::fp64;
  };
  struct Encounter {
    double rate = 0;  // negative for a reactant
    Reactant a;
    Reactant b;
  };
  static constexpr int most_encounters = 8;

  double decay = 0;
  double growth = 0;
  int encounter_count = 0;
  std::array<Encounter, most_encounters> encounters{};

  bool any() const { return decay != 0 || growth != 0 || encounter_count > 0; }

  Kinetics times(double factor) const {
    Kinetics scaled = *this;
    scaled.decay *= factor;
    scaled.growth *= factor;
    for (Encounter& encounter : scaled.encounters) encounter.rate *= factor;
    return scaled;
  }

  // The first two terms.
  template <class T>
  BATCHELOR_PORTABLE T alone(T theta) const {
    return multiply_add(T(growth) * (theta > 0 ? theta : 0), 1 - theta, T(-decay) * theta);
  }
};

}  // namespace batchelor
