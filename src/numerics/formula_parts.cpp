// Rewrites a formula's tree into the few operations that FormulaBounds knows how to bound.
#include <numbers>

#include "batchelor/numerics/formula_bounds.hpp"

namespace batchelor {

// A polynomial inside a function is judged through that function, and a sum through its terms.
FormulaBounds::FormulaBounds(const Formula& formula) {
  std::vector<int> places;
  places.reserve(formula.nodes.size());
  for (const Formula::Node& node : formula.nodes) places.push_back(rewrite(node, places));
  const Part whole = parts_.at(places.back());
  parts_.push_back(whole);
  std::vector<bool> is_outermost(parts_.size());
  is_outermost.back() = true;
  for (auto n = parts_.size(); n-- > 0;) {
    Part& part = parts_[n];
    if (is_leaf(part.operation)) continue;
    const bool is_arithmetic = part.operation <= Operation::multiply;
    if (is_arithmetic && is_outermost[n]) is_outermost[part.a] = is_outermost[part.b] = true;
    part.is_judged = part.is_polynomial ? bool(is_outermost[n]) : !is_arithmetic;
  }
}

// Equal parts are stored once, so a product of two is known to be a square, which is never
// negative.
int FormulaBounds::add(Operation operation, int a, int b, double number) {
  if (operation == Operation::multiply) {
    if (a == b) return add(Operation::power, a, a, 2);
    const Part first = parts_[a];
    if (first.operation == Operation::multiply && first.b == b)
      return add(operation, first.a, add(operation, b, b));
  }
  Part part{{operation, a, b, number}};
  if (operation == Operation::coordinate) part.variables = 1U << a;
  if (operation == Operation::time) part.variables = 1U << Region::time;
  if (operation == Operation::scalar) part.variables = 1U << (Region::first_scalar + a);
  if (!is_leaf(operation)) {
    part.variables = parts_[a].variables | parts_[b].variables;
    const bool keeps_polynomials =
        operation <= Operation::multiply ||
        (operation == Operation::power && (part.variables == 0 || number == 2 || number == 3));
    part.is_polynomial = keeps_polynomials && parts_[a].is_polynomial && parts_[b].is_polynomial;
  }
  const auto same = std::ranges::find_if(parts_, [&](const Part& other) {
    return other.operation == operation && other.a == a && other.b == b && other.number == number;
  });
  if (same != parts_.end()) return int(same - parts_.begin());
  parts_.push_back(part);
  return int(parts_.size()) - 1;
}

// Returns the place of a node's equivalent, given those of the nodes before it.
int FormulaBounds::rewrite(const Formula::Node& node, const std::vector<int>& places) {
  using Op = Operation;
  if (is_leaf(node.operation)) return add(node.operation, node.a, 0, node.number);
  const int a = places[node.a];
  const int b = places[node.b];
  const auto number = [&](double value) { return add(Op::number, 0, 0, value); };
  const auto call = [&](Op function, int x) { return add(function, x, x); };
  const auto raise = [&](int x, double exponent) { return add(Op::power, x, x, exponent); };
  const auto times = [&](double factor, int x) { return add(Op::multiply, number(factor), x); };
  const auto plus = [&](int x, int y) { return add(Op::add, x, y); };
  const auto minus = [&](int x, int y) { return plus(x, times(-1, y)); };
  const auto over = [&](int x, int y) { return add(Op::multiply, x, raise(y, -1)); };
  const auto cosine = [&](int x) { return call(Op::sin, plus(x, number(two_pi / 4))); };
  // clang-format off
  switch (node.operation) {
    case Op::subtract: return minus(a, b);
    case Op::negate: return times(-1, a);
    case Op::divide: return over(a, b);
    case Op::square: return raise(a, 2);
    case Op::sqrt: return raise(a, 0.5);
    case Op::power: return parts_[b].operation == Op::number
        ? raise(a, parts_[b].number) : call(Op::exp, add(Op::multiply, b, call(Op::log, a)));
    case Op::min: return times(-1, add(Op::max, times(-1, a), times(-1, b)));
    case Op::sign: return minus(call(Op::step, a), call(Op::step, times(-1, a)));
    case Op::log10: return times(std::numbers::log10e, call(Op::log, a));
    case Op::cos: return cosine(a);
    case Op::tan: return over(call(Op::sin, a), cosine(a));
    case Op::acos: return minus(number(two_pi / 4), call(Op::asin, a));
    case Op::sinh: return times(0.5, minus(call(Op::exp, a), call(Op::exp, times(-1, a))));
    // A quarter of a turn with the sign of a, less the angle from there.
    case Op::atan2: return minus(times(two_pi / 2, plus(call(Op::step, a), number(-0.5))),
                                 call(Op::atan, over(b, a)));
    default: return add(node.operation, a, b);
  }
  // clang-format on
}

}  // namespace batchelor
