#pragma once

#include <array>

#include "batchelor/core/precision.hpp"
#include "batchelor/numerics/multiply_add.hpp"
#include "batchelor/scalar/noise.hpp"

namespace batchelor {

// What reactions add to one scalar's rate:
//
//   -decay theta + growth max(theta, 0) (1 - theta) + the sum of rate a b over the binary terms.
struct Kinetics {
  // The field of a reactant, which is a block like the scalar's own and may be that very block.
  struct Reactant {
    const void* theta = nullptr;
    Precision precision = Precision::fp64;
    double base = 0;  // which the array leaves out, as in a RealView
  };
  struct BinaryTerm {
    double rate = 0;  // negative for a reactant
    Reactant a;
    Reactant b;
  };
  static constexpr int most_binary_terms = 8;

  double decay = 0;
  double growth = 0;
  double noise = 0;  // below which it does not grow
  double base = 0;   // of the scalar's own array
  int binary_count = 0;
  std::array<BinaryTerm, most_binary_terms> binary_terms{};

  bool any() const { return decay != 0 || growth != 0 || binary_count > 0; }

  Kinetics times(double factor) const {
    Kinetics scaled = *this;
    scaled.decay *= factor;
    scaled.growth *= factor;
    for (BinaryTerm& term : scaled.binary_terms) term.rate *= factor;
    return scaled;
  }

  // The first two terms.
  template <class T>
  BATCHELOR_PORTABLE T alone(T theta) const {
    return multiply_add(T(growth) * above_noise(theta, T(noise)), 1 - theta, T(-decay) * theta);
  }

  // All the terms at one place of the block, where the scalar's own array holds `stored`.
  template <class T>
  [[gnu::always_inline]] T at(Index place, T stored) const {
    const auto value = [place](const Reactant& reactant) {
      return with_precision(reactant.precision, [&]<class Stored>(Stored /*zero*/) {
        return T(static_cast<const Stored*>(reactant.theta)[place]) + T(reactant.base);
      });
    };
    T sum = alone(stored + T(base));
    for (int e = 0; e < binary_count; ++e) {
      const BinaryTerm& term = binary_terms[e];
      sum = multiply_add(T(term.rate), value(term.a) * value(term.b), sum);
    }
    return sum;
  }
};

}  // namespace batchelor
