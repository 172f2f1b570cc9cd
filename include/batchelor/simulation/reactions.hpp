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
  // Raises an InputError for a scalar that is missing, has a mean gradient, is on another grid, or
  // grows on a grid that adapts.
  Reactions(std::span<const Reaction> reactions, std::span<Scalar> scalars);

  bool involve(std::size_t scalar) const;
  // The scalars in sets that react with each other, directly or not, and so share a grid.
  std::vector<std::vector<std::size_t>> families() const;

  // Of a scalar that has just started, and of those that now begin to react. Collective.
  void choose_offsets(std::size_t started) const;
  // Takes the scalars' offsets through a stage, as uniform fields that react. So such fields stay
  // uniform in any flow, and the errors of one that fades do so with it.
  void advance_offsets(const Stage& stage, double dt);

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
  std::vector<double> offset_changes_;  // the Runge-Kutta register
};

}  // namespace batchelor
