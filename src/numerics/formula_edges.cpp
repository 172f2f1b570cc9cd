#include "batchelor/numerics/formula_edges.hpp"

#include <map>

#include "batchelor/numerics/formula_bounds.hpp"
#include "batchelor/numerics/formula_walk.hpp"

namespace batchelor {
namespace {

class MarkerTree {
 public:
  MarkerTree(std::span<const Formula::Node> formula, std::vector<Formula::Node>& nodes)
      : formula_(formula), nodes_(nodes) {}

  // Returns the marker of a node's edge, or -1 if it has none. Points err at a kink only as much as
  // means over cells would. The cut of atan2 is nearly always inside a sine, which heals it.
  int marker_of(int n, const Grid& grid) {
    using enum Operation;
    const auto [operation, a, b, value] = formula_[n];
    if (operation == step || operation == sign || operation == floor) return copy(n);
    if (operation == mod) return call(floor, call(divide, copy(a), copy(b)));
    if ((operation != tanh && operation != erf) || most_change_in_cell(a, grid) < sharp) return -1;
    return call(multiply, constant(1 / sharp),
                call(max, constant(-1), call(min, constant(1), copy(a))));
  }

 private:
  // A smooth step is an edge where its argument changes by this much within a cell, between -1 and
  // 1. Whether it is sampled or averaged, it then lies within a twentieth of a spacing of its
  // place.
  static constexpr double sharp = 1.6;

  double most_change_in_cell(int n, const Grid& grid) const {
    const FormulaBounds bounds({.nodes = {formula_.begin(), formula_.begin() + n + 1}});
    const Region anywhere = Region::of_box(grid, Interval::entire());
    double change = 0;
    for (int d = 0; d < 3; ++d) change += bounds.slope(anywhere, d).size() * grid.spacing(d);
    return change;
  }

  int append(const Formula::Node& node) {
    nodes_.push_back(node);
    return int(nodes_.size()) - 1;
  }
  int constant(double value) { return append({.number = value}); }
  int call(Operation operation, int a, int b = -1) { return append({operation, a, b < 0 ? a : b}); }

  int copy(int n) {
    if (!copies_.contains(n)) {
      const Formula::Node& node = formula_[n];
      copies_[n] =
          is_leaf(node.operation) ? append(node) : call(node.operation, copy(node.a), copy(node.b));
    }
    return copies_[n];
  }

  std::span<const Formula::Node> formula_;
  std::vector<Formula::Node>& nodes_;
  std::map<int, int> copies_;
};

}  // namespace

FormulaEdges::FormulaEdges(std::span<const Formula::Node> formula, const Grid& grid) {
  const std::vector<unsigned> reads = variables_read(formula);
  MarkerTree tree(formula, nodes);
  for (int n = 0; n < std::ssize(formula); ++n) {
    if ((reads[n] & reads_place) == 0 || (reads[n] & reads_scalars) != 0) continue;
    const int marker = tree.marker_of(n, grid);
    if (marker < 0) continue;
    markers.push_back(marker);
    axes |= reads[n] & reads_place;
  }
}

}  // namespace batchelor
