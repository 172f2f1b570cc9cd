#include "batchelor/numerics/formula_code.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cstdint>

#include "batchelor/numerics/formula_walk.hpp"

namespace batchelor {
namespace {

std::string value_of(const Formula::Node& node) {
  const auto [operation, a, b, number] = node;
  if (operation == Operation::number)
    return fmt::format("__longlong_as_double({:#x}ULL)", std::bit_cast<std::uint64_t>(number));
  if (operation == Operation::coordinate) return fmt::format("place[{}]", a);
  if (operation == Operation::time) return fmt::format("times[{}]", a);
  if (operation == Operation::scalar) return fmt::format("scalars[{}]", a);
  return fmt::format("apply(Operation({}), v{}, v{})", int(operation), a, b);
}

// The statements that give node n to the constant vN, for the nodes that read scalars or the rest.
std::string statements(std::span<const Formula::Node> nodes, bool of_scalars) {
  const std::vector<unsigned> reads = variables_read(nodes);
  std::string code;
  for (std::size_t n = 0; n < nodes.size(); ++n) {
    if (((reads[n] & reads_scalars) != 0) == of_scalars)
      code += fmt::format("const double v{} = {};\n", n, value_of(nodes[n]));
  }
  return code;
}

std::string list_of(const std::vector<int>& nodes) {
  return nodes.empty() ? "0" : fmt::format("v{}", fmt::join(nodes, ", v"));
}

}  // namespace

std::string formula_code(std::span<const Formula::Node> nodes, const FormulaEdges& edges,
                         std::vector<int> results) {
  if (results.empty()) results.push_back(int(nodes.size()) - 1);
  return fmt::format(R"cuda(
namespace batchelor {{
struct Formulas {{
  using Values = Numbers<{}>;
  using Markers = Numbers<{}>;
  static constexpr unsigned edge_axes = {};
  static __forceinline__ auto at(const double* place, const double* times) {{
    {} return [=](const double* scalars) {{ {} return Values{{{{{}}}}}; }};
  }}
  static __forceinline__ Markers markers_at(const double* place, const double* times) {{
    {} return {{{{{}}}}};
  }}
}};
}}
)cuda",
                     results.size(), std::max<std::size_t>(1, edges.markers.size()), edges.axes,
                     statements(nodes, false), statements(nodes, true), list_of(results),
                     statements(edges.nodes, false), list_of(edges.markers));
}

}  // namespace batchelor
