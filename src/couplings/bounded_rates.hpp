#pragma once

#include <span>
#include <vector>

#include "batchelor/numerics/formula_step.hpp"
#include "batchelor/scalar/scalar.hpp"

namespace batchelor {

// An interval for each scalar, by its number.
using Ranges = std::vector<Interval>;

// Bounds on one of a scalar's reactions, or on its source.
struct BoundedLaw {
  BoundedLaw(const Formula& formula, bool of_reaction, std::span<const Scalar> all);

  const Scalar& scalar() const { return *reads.front(); }
  bool acts() const { return std::ranges::all_of(reads, &Scalar::started); }
  double start_time() const;
  // What names it in the list of limits.
  std::string cause() const;
  Region region(const Interval& times, const Ranges& ranges) const;

  FormulaBounds bounds;
  bool is_reaction;
  std::vector<const Scalar*> reads;  // with its own scalar first
};

std::vector<BoundedLaw> bounded_laws(std::span<const Scalar> scalars);

// The values that each scalar can reach in a step of dt, from those that it has now.
Ranges reachable(std::span<const BoundedLaw> laws, std::span<const Scalar> scalars,
                 const Ranges& now, const StepSurvey& survey, double dt);

}  // namespace batchelor
