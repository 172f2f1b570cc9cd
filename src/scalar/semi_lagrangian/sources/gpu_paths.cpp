#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "batchelor/numerics/formula_code.hpp"
#include "path_drivers.hpp"

namespace batchelor {
namespace {

// The build makes these two from the files that the CPU's driver includes, and path_kernel.cuh.
constexpr const char* shared_code =
#include "path_solver_code.inc"
    ;
constexpr const char* driver_code =
#include "path_kernel_code.inc"
    ;

// A thread works on several rows at once, to hide the delays of memory and of arithmetic. They must
// lie in one cell of the flow's grid, and fit in its registers.
Index rows_at_once(const RateSystem& system) {
  constexpr std::size_t most_nodes = 64;
  const bool is_small = system.scalars.size() == 1 && system.nodes.size() <= most_nodes;
  return is_small ? std::gcd(system.scalars.front()->settings().refine, 4) : 1;
}

}  // namespace

std::string path_kernel_code(const RateSystem& system) {
  const auto is_scalar = [](const Formula::Node& leaf) {
    return leaf.operation == Operation::scalar;
  };
  const auto variable = [&](const Formula::Node& leaf) -> std::string {
    if (leaf.operation == Operation::time) return "time";
    if (!is_scalar(leaf)) return fmt::format("place[{}]", leaf.a);
    if (!system.scalars.at(leaf.a)->sources().is_guarded) return fmt::format("theta[{}]", leaf.a);
    return fmt::format("a.fields[{0}].noise.hidden_from(theta[{0}])", leaf.a);
  };
  const FormulaCode code(system.nodes, variable, is_scalar);

  const std::size_t count = system.scalars.size();
  std::vector<std::string> totals(count);
  std::vector<std::string> of_reactions(count);
  for (const RateSystem::Term& term : system.terms) {
    const std::string rate =
        count == 1 ? fmt::format("v{}", term.node)
                   : fmt::format("((a.started & {0}U) == {0}U ? v{1} : 0)", term.needs, term.node);
    const auto add_to = [&](std::string& sum) { sum += (sum.empty() ? "" : " + ") + rate; };
    add_to(totals.at(term.scalar));
    if (term.is_reaction) add_to(of_reactions.at(term.scalar));
  }
  unsigned singles = 0;
  unsigned changed = 0;
  for (std::size_t n = 0; n < count; ++n) {
    singles |= system.scalars[n]->settings().precision == Precision::fp32 ? 1U << n : 0;
    changed |= system.changes(int(n)) ? 1U << n : 0;
    for (std::string* sum : {&totals[n], &of_reactions[n]}) *sum = sum->empty() ? "0" : *sum;
  }
  return fmt::format(R"cuda({}
namespace batchelor {{
using Velocity = {};
constexpr int rows_at_once = {};
struct Rates {{
  static constexpr int capacity = {};
  static constexpr int count() {{ return capacity; }}
  static constexpr bool has_reactions() {{ return {}; }}
  static constexpr bool has_windows() {{ return {}; }}
  static constexpr bool is_single(int n) {{ return {}U >> n & 1; }}
  static constexpr bool is_changed(int n) {{ return {}U >> n & 1; }}
  static __forceinline__ auto at(const double* place, double time, const PathArguments& a) {{
    {}
    return [=, &a](const double* theta) {{ {} return Slopes<capacity>{{{{{}}}, {{{}}}}}; }};
  }}
}};
}}
{})cuda",
                     shared_code, system.reads_place() ? "ColumnVelocity" : "NoVelocity",
                     rows_at_once(system), count, system.has_reactions(), system.has_windows(),
                     singles, changed, code.fixed, code.varying, fmt::join(totals, ", "),
                     fmt::join(of_reactions, ", "), driver_code);
}

}  // namespace batchelor
