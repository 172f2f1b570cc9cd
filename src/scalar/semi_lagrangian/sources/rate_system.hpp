#pragma once

#include <span>
#include <vector>

#include "batchelor/numerics/window.hpp"
#include "batchelor/scalar/scalar.hpp"

namespace batchelor {

// Scalars that their sources and reactions join, with all those rates as one tree of arithmetic.
struct RateSystem {
  struct Term {
    int scalar = 0;      // its place among `scalars`, which is also what a leaf of the tree names
    int node = 0;        // whose value is the rate
    unsigned needs = 0;  // a bit for each scalar that must have started before it acts
    const Formula* formula = nullptr;
    bool is_reaction = false;
  };

  std::vector<const Scalar*> scalars;
  std::vector<Formula::Node> nodes;
  std::vector<Term> terms;
  std::vector<Windows> windows;  // in the values of each scalar
  bool has_one_row = false;      // whether it acts on the list of the uniform tiles

  std::vector<int> term_nodes() const;
  unsigned started() const;
  bool acts(const Term& term) const { return (started() & term.needs) == term.needs; }
  bool reads_place() const;
  bool has_reactions() const;
  bool has_windows() const;
  bool changes(int scalar) const;
  RateSystem without_place() const;  // with only the terms that do not read x, y or z
};

// Divides the scalars into systems, and leaves out those on which nothing acts. It raises an
// InputError if a system is too large.
std::vector<RateSystem> rate_systems(std::span<Scalar* const> scalars);

}  // namespace batchelor
