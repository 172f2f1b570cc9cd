#pragma once

#include <optional>
#include <span>
#include <vector>

#include "batchelor/scalar/scalar.hpp"
#include "batchelor/simulation/settings.hpp"

namespace batchelor {

// The reactions among the scalars, whose sweeps compute them. One runs once all its scalars have
// started.
class Reactions {
 public:
  // Raises an InputError for a scalar that is missing, has a mean gradient, or is on another grid.
  Reactions(std::span<const Reaction> reactions, std::span<Scalar> scalars);

  bool involve(std::size_t scalar) const;
  // The scalars in sets that react with each other, directly or not, and so share a grid.
  std::vector<std::vector<std::size_t>> families() const;

  // Gives each scalar its kinetics. Before a step.
  void connect() const;
  // For each scalar, a bound on how fast its reactions change their own rate. Collective; waits.
  std::vector<double> stiffness() const;

 private:
  struct Entry {
    ReactionKind kind;
    double rate;
    std::vector<std::size_t> scalars;  // the reactants, then any product
  };

  bool runs(const Entry& entry) const;

  std::span<Scalar> scalars_;
  std::vector<Entry> entries_;
};

}  // namespace batchelor
