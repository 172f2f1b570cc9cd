#include "batchelor/numerics/formula_walk.hpp"

#include <array>
#include <map>
#include <utility>

namespace batchelor {
namespace {

template <Operation Kind, bool IsAlone>
void apply_to_row(const double* a, const double* b, double* __restrict result, int count) {
  for (int i = 0; i < (IsAlone ? 1 : count); ++i) result[i] = apply(Kind, a[i], b[i]);
}

// There is a loop for each operation, and a function without the loop for a value that is alone.
template <bool IsAlone, int... Kinds>
constexpr auto functions_of(std::integer_sequence<int, Kinds...> /*kinds*/) {
  return std::array{&apply_to_row<Operation(Kinds), IsAlone>...};
}
template <bool IsAlone>
constexpr auto functions =
    functions_of<IsAlone>(std::make_integer_sequence<int, operation_count>());

}  // namespace

std::vector<unsigned> variables_read(std::span<const Formula::Node> nodes) {
  std::vector<unsigned> reads;
  for (const auto& [operation, a, b, number] : nodes) {
    reads.push_back(operation == Operation::number       ? 0
                    : operation == Operation::coordinate ? 1U << a
                    : operation == Operation::time       ? reads_time
                    : operation == Operation::scalar     ? reads_scalars
                                                         : reads[a] | reads[b]);
  }
  return reads;
}

FormulaWalk::FormulaWalk(std::span<const Formula::Node> nodes, int longest, unsigned axes) {
  const std::vector<unsigned> reads = variables_read(nodes);
  std::map<std::pair<Operation, int>, int> variables;  // each is stored once
  values_.reserve(nodes.size() * longest);
  for (auto [operation, a, b, number] : nodes) {
    const unsigned read = reads[starts_.size()];
    const int start = int(values_.size());
    if (is_leaf(operation) && operation != Operation::number) {
      const auto [variable, is_new] = variables.try_emplace({operation, a}, start);
      starts_.push_back(variable->second);
      if (!is_new) continue;
    } else {
      starts_.push_back(start);
    }
    values_.insert(values_.end(), longest, number);
    if (operation == Operation::coordinate) coordinates_.emplace_back(a, start);
    if (operation == Operation::scalar) scalars_.emplace_back(a, start);
    if (operation == Operation::time) time_ = start;
    if (is_leaf(operation)) continue;

    if (operation == Operation::power && nodes[b].operation == Operation::number &&
        nodes[b].number == 2)
      operation = Operation::square;
    const bool is_uniform = longest > 1 && (read & (axes | reads_scalars)) == 0;
    const auto& table = longest == 1 || is_uniform ? functions<true> : functions<false>;
    ((read & reads_scalars) != 0 ? of_scalars_ : of_place_)
        .push_back({table.at(int(operation)), starts_[a], starts_[b], start, is_uniform});
  }
}

}  // namespace batchelor
