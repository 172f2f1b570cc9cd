// Finds the edges of a formula whose places do not depend on a scalar.
#pragma once

#include <span>
#include <vector>

#include "batchelor/core/formula.hpp"
#include "batchelor/core/grid.hpp"

namespace batchelor {

// Each edge has a marker, which is a function of x, y, z and t. The edge crosses a cell if its
// marker differs by 1 or more between two corners.
struct FormulaEdges {
  FormulaEdges(std::span<const Formula::Node> formula, const Grid& grid);

  std::vector<Formula::Node> nodes;  // a tree that holds only what the markers need
  std::vector<int> markers;          // their places in it
  unsigned axes = 0;                 // a bit for each that they read
};

}  // namespace batchelor
