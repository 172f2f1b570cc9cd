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
  return is_small && !system.has_one_row ? std::gcd(system.scalars.front()->settings().refine, 4)
                                         : 1;
}

}  // namespace

std::string path_kernel_code(const RateSystem& system) {
  const std::size_t count = system.scalars.size();
  std::vector<std::string> totals(count);
  std::vector<std::string> of_reactions(count);
  for (int n = 0; const RateSystem::Term& term : system.terms) {
    std::string rate = fmt::format("terms.of[{}]", n++);
    if (count > 1) rate = fmt::format("((a.started & {0}U) == {0}U ? {1} : 0)", term.needs, rate);
    const auto add_to = [&](std::string& sum) { sum += (sum.empty() ? "" : " + ") + rate; };
    add_to(totals.at(term.scalar));
    if (term.is_reaction) add_to(of_reactions.at(term.scalar));
  }
  unsigned singles = 0;
  unsigned changed = 0;
  unsigned guarded = 0;
  for (std::size_t n = 0; n < count; ++n) {
    singles |= system.scalars[n]->settings().precision == Precision::fp32 ? 1U << n : 0;
    changed |= system.changes(int(n)) ? 1U << n : 0;
    guarded |= system.scalars[n]->sources().is_guarded ? 1U << n : 0;
    for (std::string* sum : {&totals[n], &of_reactions[n]}) *sum = sum->empty() ? "0" : *sum;
  }
  return fmt::format(
      R"cuda({}{}
namespace batchelor {{
using Velocity = {};
constexpr int rows_at_once = {}, system_size = {};
constexpr bool system_has_reactions = {}, system_has_windows = {};
constexpr unsigned single_scalars = {}U, changed_scalars = {}U, guarded_scalars = {}U;
__forceinline__ Slopes<system_size> sum_terms(const PathArguments& a, const Formulas::Values& terms) {{
  return {{{{{}}}, {{{}}}}};
}}
}}
{})cuda",
      shared_code,
      formula_code(system.nodes, {system.nodes, system.scalars.front()->grid()},
                   system.term_nodes()),
      system.reads_place() ? "ColumnVelocity" : "NoVelocity", rows_at_once(system), count,
      system.has_reactions(), system.has_windows(), singles, changed, guarded,
      fmt::join(totals, ", "), fmt::join(of_reactions, ", "), driver_code);
}

}  // namespace batchelor
