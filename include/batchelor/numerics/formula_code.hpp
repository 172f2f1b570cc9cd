// Writes a formula's tree as CUDA C++. The code holds nothing of a deck but numbers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "batchelor/numerics/formula_edges.hpp"

namespace batchelor {

// Returns the definition of the struct `Formulas`, which formula_on_grid.cuh describes. `results`
// are the nodes whose values are wanted, and by default that is the last.
std::string formula_code(std::span<const Formula::Node> nodes, const FormulaEdges& edges,
                         std::vector<int> results = {});

}  // namespace batchelor
