#include "batchelor/numerics/formula_code.hpp"

#include <fmt/format.h>

#include <bit>
#include <vector>

#include "batchelor/core/error.hpp"

namespace batchelor {
namespace {

// The same arithmetic as `apply`, with {0} and {1} for the arguments.
// clang-format off
const char* code_of(Operation operation) {
  switch (operation) {
    case Operation::add: return "{0} + {1}";
    case Operation::subtract: return "{0} - {1}";
    case Operation::multiply: return "{0} * {1}";
    case Operation::divide: return "{0} / {1}";
    case Operation::power: return "{1} == 2 ? {0} * {0} : {1} == 3 ? {0} * {0} * {0} : pow({0}, {1})";
    case Operation::min: return "{0} < {1} || isnan({0}) ? {0} : {1}";
    case Operation::max: return "{0} > {1} || isnan({0}) ? {0} : {1}";
    case Operation::atan2: return "atan2({0}, {1})";
    case Operation::mod: return "{0} - {1} * floor({0} / {1})";
    case Operation::negate: return "-{0}";
    case Operation::square: return "{0} * {0}";
    case Operation::abs: return "fabs({0})";
    case Operation::sign: return "{0} > 0 ? 1 : {0} < 0 ? -1 : {0}";
    case Operation::step: return "{0} >= 0 ? 1 : {0} < 0 ? 0 : {0}";
    case Operation::floor: return "floor({0})";
    case Operation::sqrt: return "sqrt({0})";
    case Operation::exp: return "exp({0})";
    case Operation::log: return "log({0})";
    case Operation::log10: return "log10({0})";
    case Operation::sin: return "sin({0})";
    case Operation::cos: return "cos({0})";
    case Operation::tan: return "tan({0})";
    case Operation::asin: return "asin({0})";
    case Operation::acos: return "acos({0})";
    case Operation::atan: return "atan({0})";
    case Operation::sinh: return "sinh({0})";
    case Operation::cosh: return "cosh({0})";
    case Operation::tanh: return "tanh({0})";
    case Operation::erf: return "erf({0})";
    case Operation::number: case Operation::coordinate: case Operation::time: case Operation::scalar:
      break;
  }
  throw Error("a leaf of a formula is no operation");
}
// clang-format on

}  // namespace

FormulaCode::FormulaCode(std::span<const Node> nodes,
                         const std::function<std::string(const Node&)>& variable,
                         const std::function<bool(const Node&)>& varies) {
  std::vector<bool> is_varying;
  for (const Node& node : nodes) {
    std::string value;
    if (node.operation == Operation::number) {
      value =
          fmt::format("__longlong_as_double({:#x}ULL)", std::bit_cast<std::uint64_t>(node.number));
    } else if (is_leaf(node.operation)) {
      value = variable(node);
    } else {
      value = fmt::format(fmt::runtime(code_of(node.operation)), fmt::format("v{}", node.a),
                          fmt::format("v{}", node.b));
    }
    const bool is =
        is_leaf(node.operation) ? varies(node) : is_varying[node.a] || is_varying[node.b];
    (is ? varying : fixed) += fmt::format("const double v{} = {};\n", is_varying.size(), value);
    is_varying.push_back(is);
  }
}

}  // namespace batchelor
