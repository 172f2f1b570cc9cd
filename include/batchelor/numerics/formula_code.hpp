// Writes a formula's tree as CUDA C++. The code holds nothing of a deck but numbers.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "batchelor/core/formula.hpp"

namespace batchelor {

// The statements that give node n to the constant vN. They are divided between those that do not
// depend on the leaves that `varies` selects, which need be computed only once for a point, and the
// rest. `variable` writes a leaf that is not a number.
struct FormulaCode {
  using Node = Formula::Node;

  FormulaCode(std::span<const Node> nodes, const std::function<std::string(const Node&)>& variable,
              const std::function<bool(const Node&)>& varies);

  std::string fixed;
  std::string varying;
};

}  // namespace batchelor
