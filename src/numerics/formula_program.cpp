// Turns a formula's tree into a program.
#include "batchelor/numerics/formula_program.hpp"

#include <optional>
#include <vector>

namespace batchelor {

class FormulaCompiler {
 public:
  FormulaCompiler(FormulaProgram& program, const Formula& formula, const Grid& grid, double time)
      : program_(program), grid_(grid), nodes_(formula.nodes), depths_(nodes_.size()) {
    for (int n = 0; n < std::ssize(nodes_); ++n) {
      simplify(nodes_[n], time);
      survey(n);
    }
  }

  void compile() { emit(int(nodes_.size()) - 1, 0); }

 private:
  using Node = Formula::Node;
  using Code = FormulaProgram::Code;

  bool is_number(int n) const { return nodes_[n].operation == Operation::number; }
  bool is_theta(int n) const {
    return nodes_[n].operation == Operation::scalar && nodes_[n].a == 0;
  }

  // Works out all that depends on the time alone. A square is far faster than a power.
  void simplify(Node& node, double time) const {
    if (node.operation == Operation::time) node = {.number = time};
    if (is_leaf(node.operation) || !is_number(node.b)) return;
    const double b = nodes_[node.b].number;
    if (is_number(node.a)) {
      node = {.number = apply(node.operation, nodes_[node.a].number, b)};
    } else if (node.operation == Operation::power && b == 2) {
      node = {Operation::square, node.a, node.a};
    }
  }

  void survey(int n) {
    const Node& node = nodes_[n];
    if (is_leaf(node.operation)) return;
    const int a = depths_[node.a];
    const int b = is_unary(node.operation) ? -1 : depths_[node.b];
    depths_[n] = a == b ? a + 1 : std::max(a, b);
  }

  // Leaves the node's value in the accumulator. The stored results below `slot` are in use.
  void emit(int n, int slot) {
    const auto& [operation, a, b, number] = nodes_[n];
    if (is_number(n)) return add(Code::load_number, number);
    if (operation == Operation::coordinate) return add(Code::load_coordinate, grid_.spacing(a), a);
    if (operation == Operation::scalar)
      return add(a == 0 ? Code::load_theta : Code::load_scalar, 0, a);
    if (is_unary(operation)) {
      emit(a, slot);
      return emit_function(operation);
    }
    if (operation == Operation::power && is_number(b) && nodes_[b].number == 3) {
      emit(a, slot);
      for (const Code code : {Code::set_spare, Code::square, Code::times_spare}) add(code);
      return;
    }
    for (const bool reversed : {false, true}) {
      if (const auto last = shortcut(operation, reversed ? a : b, reversed)) {
        emit(reversed ? b : a, slot);
        return add(*last);
      }
    }
    emit_in_general(nodes_[n], slot);
  }

  void emit_function(Operation operation) {
    if (operation == Operation::negate) return add(Code::times_number, -1);
    if (operation == Operation::square) return add(Code::square);
    if (operation == Operation::exp) return add(Code::exp);
    if (operation == Operation::sin) return add(Code::sin);
    if (operation == Operation::cos) return add(Code::cos);
    add({0, Code::apply, 1, operation});
  }

  // Returns the one instruction, if there is one, that combines the accumulator with this operand.
  std::optional<FormulaProgram::Instruction> shortcut(Operation operation, int operand,
                                                      bool reversed) const {
    const Node& node = nodes_[operand];
    if (operation == Operation::multiply) {
      if (is_number(operand)) return {{node.number, Code::times_number}};
      if (is_theta(operand)) return {{0, Code::times_theta}};
    }
    if (operation == Operation::subtract && reversed && is_number(operand))
      return {{node.number, Code::from_number}};
    if (operation != Operation::add && (operation != Operation::subtract || reversed)) return {};
    const double sign = operation == Operation::add ? 1 : -1;
    if (is_number(operand)) return {{sign * node.number, Code::add_number}};
    if (is_theta(operand)) return {{sign, Code::add_theta}};
    if (node.operation != Operation::coordinate) return {};
    return {{sign * grid_.spacing(node.a), Code::add_coordinate, std::uint8_t(node.a)}};
  }

  // The first result waits in the spare register, unless the second argument needs that itself.
  void emit_in_general(const Node& node, int slot) {
    const bool a_first = depths_[node.a] >= depths_[node.b];
    emit(a_first ? node.a : node.b, slot);
    const int waiting = program_.length_;
    add(Code::set_spare);
    emit(a_first ? node.b : node.a, slot + 1);
    const auto second =
        std::span(program_.instructions_).first(program_.length_).subspan(waiting + 1);
    if (std::ranges::count(second, Code::set_spare, &FormulaProgram::Instruction::code) > 0) {
      program_.instructions_.at(waiting) = {0, Code::store, std::uint8_t(slot)};
      add(Code::fetch_spare, 0, slot);
    }
    if (node.operation == Operation::multiply) return add(Code::times_spare);
    if (node.operation > Operation::multiply) {
      return add({0, Code::apply, std::uint8_t(a_first ? 0 : 1), node.operation});
    }
    const bool subtracts = node.operation == Operation::subtract;
    add(Code::add_spare, subtracts ? -1 : 1);
    if (subtracts && !a_first) add(Code::from_number, 0);
  }

  void add(Code code, double number = 0, int slot = 0) { add({number, code, std::uint8_t(slot)}); }
  void add(const FormulaProgram::Instruction& instruction) {
    program_.instructions_.at(program_.length_++) = instruction;
  }

  FormulaProgram& program_;
  const Grid& grid_;
  std::vector<Node> nodes_;
  std::vector<int> depths_;  // these bound the results that each node stores at once
};

FormulaProgram::FormulaProgram(const Formula& formula, const Grid& grid, double time,
                               std::span<const ConstRealView> scalars) {
  std::ranges::copy(scalars, scalars_.begin());
  FormulaCompiler(*this, formula, grid, time).compile();
}

}  // namespace batchelor
