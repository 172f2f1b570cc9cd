// muParser parses a formula. It has no tree to give, so its operators and functions are replaced by
// ones that build a tree while it evaluates the formula once. A number in the text is never
// negative, since a sign is an operator, and so the negative numbers are free to stand for nodes.
#include "batchelor/deck/formulas.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <muParser.h>

#include <cctype>
#include <deque>
#include <numbers>

#include "batchelor/core/error.hpp"
#include "batchelor/deck/spelling.hpp"

namespace batchelor::deck {
namespace {

using Node = Formula::Node;

constexpr const char* name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
constexpr std::size_t longest_name = 64;

// muParser's operators take no pointer to a context.
thread_local std::vector<Node> tree;

double add_node(const Node& node) {
  tree.push_back(node);
  return -double(tree.size());
}

int node_of(double value) { return int(-(value < 0 ? value : add_node({.number = value}))) - 1; }

// Arithmetic on numbers alone is done at once.
double combine(Operation operation, double first, double second) {
  const int a = node_of(first);
  const int b = node_of(second);
  if (tree[a].operation == Operation::number && tree[b].operation == Operation::number) {
    return add_node({.number = apply(operation, tree[a].number, tree[b].number)});
  }
  return add_node({operation, a, b});
}

template <Operation Which>
double binary(double a, double b) {
  return combine(Which, a, b);
}

template <Operation Which>
double unary(double a) {
  return combine(Which, a, a);
}

double unchanged(double a) { return a; }

template <Operation Which>
void define(mu::Parser& parser, const char* name) {
  if constexpr (is_unary(Which)) {
    parser.DefineFun(name, unary<Which>, false);
  } else {
    parser.DefineFun(name, binary<Which>, false);
  }
}

void define_arithmetic(mu::Parser& parser) {
  using enum Operation;
  parser.ClearFun();
  parser.ClearConst();
  parser.ClearInfixOprt();
  parser.EnableOptimizer(false);
  parser.EnableBuiltInOprt(false);
  parser.DefineOprt("+", binary<add>, mu::prADD_SUB);
  parser.DefineOprt("-", binary<subtract>, mu::prADD_SUB);
  parser.DefineOprt("*", binary<multiply>, mu::prMUL_DIV);
  parser.DefineOprt("/", binary<divide>, mu::prMUL_DIV);
  parser.DefineOprt("^", binary<power>, mu::prPOW, mu::oaRIGHT);
  parser.DefineInfixOprt("-", unary<negate>, mu::prINFIX, false);
  parser.DefineInfixOprt("+", unchanged, mu::prINFIX, false);
  define<min>(parser, "min");
  define<max>(parser, "max");
  define<atan2>(parser, "atan2");
  define<mod>(parser, "mod");
  define<abs>(parser, "abs");
  define<sign>(parser, "sign");
  define<step>(parser, "step");
  define<floor>(parser, "floor");
  define<sqrt>(parser, "sqrt");
  define<exp>(parser, "exp");
  define<log>(parser, "log");
  define<log10>(parser, "log10");
  define<sin>(parser, "sin");
  define<cos>(parser, "cos");
  define<tan>(parser, "tan");
  define<asin>(parser, "asin");
  define<acos>(parser, "acos");
  define<atan>(parser, "atan");
  define<sinh>(parser, "sinh");
  define<cosh>(parser, "cosh");
  define<tanh>(parser, "tanh");
  define<erf>(parser, "erf");
}

// Other languages' names, in lower case, and what a formula has in their place.
const std::map<std::string, std::string> foreign_names{
    {"e", "write exp(a) for e^a, and exp(1) for e"},
    {"ln", "the natural logarithm is `log`"},
    {"alog", "the natural logarithm is `log`"},
    {"log2", "write log(a)/log(2)"},
    {"pow", "write a power with ^"},
    {"power", "write a power with ^"},
    {"square", "write a power with ^"},
    {"cbrt", "write a power with ^"},
    {"hypot", "write sqrt(a^2 + b^2)"},
    {"heaviside", "that function is `step`"},
    {"if", "write step(a - b) for a condition such as a >= b"},
    {"where", "write step(a - b) for a condition such as a >= b"},
    {"sgn", "that function is `sign`"},
    {"fabs", "that function is `abs`"},
    {"fmod", "that function is `mod`"},
    {"ceil", "write -floor(-a)"},
    {"round", "write floor(a + 0.5)"},
    {"arcsin", "that function is `asin`"},
    {"arccos", "that function is `acos`"},
    {"arctan", "that function is `atan`"},
    {"arctan2", "that function is `atan2`"},
    {"sec", "write 1/cos(a)"},
    {"cot", "write 1/tan(a)"},
    {"sech", "write 1/cosh(a)"},
    {"sinc", "write sin(a)/a"},
    {"erfc", "write 1 - erf(a)"},
    {"asinh", "write log(a + sqrt(a^2 + 1))"},
    {"acosh", "write log(a + sqrt(a^2 - 1))"},
    {"atanh", "write log((1 + a)/(1 - a))/2"},
    {"expm1", "write exp(a) - 1"},
    {"log1p", "write log(1 + a)"},
    {"time", "the time is `t`"},
};

std::string advice_on_character(char character) {
  const auto among = [&](std::string_view set) { return set.find(character) != set.npos; };
  if (among("<>=?:!&|")) return "; write step(a - b) for a condition such as a >= b";
  if (among("[]{}")) return "; group terms with ( and )";
  return character == '%' ? "; write mod(a, b) for a remainder" : "";
}

bool is_name(const std::string& word) {
  return !word.empty() && word.size() <= longest_name && std::isdigit(word.front()) == 0 &&
         word.find_first_not_of(name_characters) == std::string::npos;
}

class FormulaParser {
 public:
  // A name that is taken keeps its meaning, so the built-in ones come first.
  explicit FormulaParser(const FormulaNames& names) : names_(names) {
    tree.clear();
    define_arithmetic(parser_);
    define_name("pi", {.number = std::numbers::pi});
    for (int axis = 0; axis < 3; ++axis) define_name({"xyz"[axis]}, {Operation::coordinate, axis});
    define_name("t", {Operation::time});
    const auto own = std::ranges::find(names.scalars, names.own_scalar) - names.scalars.begin();
    if (!names.own_scalar.empty()) define_name("theta", {Operation::scalar, int(own)});
    for (const auto& [name, value] : names.constants) define_name(name, {.number = value});
    for (int i = 0; i < std::ssize(names.scalars); ++i) {
      if (knows(names.scalars[i]) && (i != own || names.scalars[i] != "theta")) {
        hidden_scalars_.push_back(names.scalars[i]);
      }
      if (is_name(names.scalars[i])) define_name(names.scalars[i], {Operation::scalar, i});
    }
  }

  bool knows(const std::string& name) const {
    return parser_.GetFunDef().contains(name) || parser_.GetVar().contains(name);
  }

  Formula parse(const std::string& key, const std::string& text) {
    formula_ = {key, text, {}};
    check_characters();
    if (!names_.own_scalar.empty()) formula_.scalars = {names_.own_scalar};
    try {
      parser_.SetExpr(text);
      const double whole = parser_.Eval();
      if (parser_.GetNumResults() != 1) refuse("a comma may only separate a function's arguments");
      copy(node_of(whole));
      for (const std::string& name : hidden_scalars_) {
        if (!parser_.GetUsedVar().contains(name)) continue;
        refuse(
            fmt::format("`{}` has its own meaning in a formula, and is also the name of a scalar; "
                        "rename that scalar",
                        name));
      }
    } catch (const mu::ParserError& error) {
      explain(error);
    }
    const auto is_operation = [](const Node& node) { return !is_leaf(node.operation); };
    if (std::ranges::count_if(formula_.nodes, is_operation) > Formula::most_operations) {
      refuse(fmt::format("a formula may have at most {} operations", Formula::most_operations));
    }
    if (std::ssize(formula_.scalars) > Formula::most_scalars) {
      refuse(fmt::format("a source may use at most {} other scalars", Formula::most_scalars - 1));
    }
    return formula_;
  }

 private:
  void define_name(const std::string& name, const Node& leaf) {
    if (!knows(name)) parser_.DefineVar(name, &values_.emplace_back(add_node(leaf)));
  }

  // Copies a node and all below it into the formula, and returns its place there.
  int copy(int place) {
    Node node = tree[place];
    if (node.operation == Operation::scalar) {
      std::vector<std::string>& read = formula_.scalars;
      const std::string& name = names_.scalars.at(node.a);
      node.a = int(std::ranges::find(read, name) - read.begin());
      if (node.a == std::ssize(read)) read.push_back(name);
    } else if (!is_leaf(node.operation)) {
      node.a = copy(node.a);
      node.b = is_unary(node.operation) ? node.a : copy(node.b);
    }
    formula_.nodes.push_back(node);
    return int(formula_.nodes.size()) - 1;
  }

  // muParser knows strings, conditions and more, none of which a formula has.
  void check_characters() const {
    const std::string& text = formula_.text;
    if (text.size() > Formula::most_characters) {
      throw InputError(formula_.key, fmt::format("a formula may have at most {} characters",
                                                 Formula::most_characters));
    }
    const std::size_t other =
        text.find_first_not_of(std::string(name_characters) + "+-*/^(),. \t\n\r");
    if (other != std::string::npos) {
      refuse_at(other, "this character is no part of a formula" + advice_on_character(text[other]));
    }
    if (text.find("**") != std::string::npos) refuse_at(text.find("**"), "write a power with ^");
    int depth = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
      depth += text[i] == '(' ? 1 : text[i] == ')' ? -1 : 0;
      if (depth <= Formula::most_parentheses) continue;
      refuse_at(i, fmt::format("parentheses may be at most {} deep", Formula::most_parentheses));
    }
  }

  // Short names are all a letter or two apart, so the nearest is offered only if it is much alike.
  std::string advice_on_name(const std::string& word, bool is_called) const {
    std::vector<std::string> valid;
    if (is_called) {
      for (const auto& [name, function] : parser_.GetFunDef()) valid.push_back(name);
    } else {
      for (const auto& [name, value] : parser_.GetVar()) valid.push_back(name);
    }
    const std::string likely = nearest(word, valid);
    for (const auto& [name, advice] : foreign_names) {
      if (same_but_for_case(word, name) && !same_but_for_case(word, likely)) return advice;
    }
    if (is_misspelling(word, likely)) return fmt::format("the nearest valid one is `{}`", likely);
    if (is_called) return fmt::format("the functions are {}", fmt::join(valid, ", "));
    return "a number can be given a name under [constants]";
  }

  [[noreturn]] void explain(const mu::ParserError& error) const {
    const std::string& token = error.GetToken();
    const std::size_t size = formula_.text.size();
    std::size_t place = std::min(size, std::size_t(std::max(0, error.GetPos())));
    // muParser's position may be that of the token's start or of its end.
    if (!token.empty()) place = std::min(place, formula_.text.rfind(token, place));
    const std::string word = token.substr(0, token.find_first_not_of(name_characters));
    if (is_name(word) && !knows(word)) {
      const std::size_t next = formula_.text.find_first_not_of(' ', place + word.size());
      const bool is_called = next < size && formula_.text[next] == '(';
      refuse_at(place, fmt::format("unknown name `{}`; {}", word, advice_on_name(word, is_called)));
    }
    switch (error.GetCode()) {
      case mu::ecMISSING_PARENS:
        refuse_at(size, "a parenthesis is not closed");
      case mu::ecUNEXPECTED_EOF:
      case mu::ecEMPTY_EXPRESSION:
        refuse_at(size, "the formula ends too soon");
      case mu::ecTOO_FEW_PARAMS:
      case mu::ecTOO_MANY_PARAMS:
        refuse_at(place, fmt::format("`{}` has the wrong number of arguments", token));
      case mu::ecUNASSIGNABLE_TOKEN:
        if (knows(word)) refuse_at(place, fmt::format("`{}` must be followed directly by (", word));
        [[fallthrough]];
      default:
        refuse_at(place, "syntax error");
    }
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(formula_.key, fmt::format("in {}: {}", in_quotes(formula_.text), cause));
  }

  [[noreturn]] void refuse_at(std::size_t place, const std::string& cause) const {
    throw InputError(formula_.key, fmt::format("at character {} of {}: {}", place + 1,
                                               in_quotes(formula_.text), cause));
  }

  const FormulaNames& names_;
  mu::Parser parser_;
  std::deque<double> values_;                // of muParser's variables, which it holds by address
  std::vector<std::string> hidden_scalars_;  // whose names were taken
  Formula formula_;
};

}  // namespace

Formula parse_formula(const std::string& key, const std::string& text, const FormulaNames& names) {
  return FormulaParser(names).parse(key, text);
}

Formula read_formula(Table& table, const std::string& name, const FormulaNames& names) {
  std::string text = "0";
  if (table.has_number(name)) {
    double number = 0;
    table.read(name, number);
    text = fmt::format("{}", number);
  } else {
    table.read(name, text);
  }
  return parse_formula(table.key_of(name), text, names);
}

std::map<std::string, double> read_constants(Table table) {
  std::map<std::string, double> constants;
  if (table.names().empty()) return constants;
  const FormulaNames of_a_source{.own_scalar = "theta", .scalars = {"theta"}};
  const FormulaParser built_in(of_a_source);
  for (const std::string& name : table.names()) {
    if (!is_name(name)) {
      table.refuse(name, fmt::format("a constant's name is at most {} letters, digits and _, and "
                                     "does not begin with a digit",
                                     longest_name));
    }
    if (built_in.knows(name)) table.refuse(name, "formulas already give this name a meaning");
    table.read(name, constants[name]);
  }
  return constants;
}

}  // namespace batchelor::deck
