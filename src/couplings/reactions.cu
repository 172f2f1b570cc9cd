// Reactions among the scalars. This file gives each scalar its Kinetics, which its scheme then
// computes. A reaction runs once all its scalars have started.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "batchelor/core/error.hpp"
#include "partners.hpp"
#include "registry.hpp"

namespace batchelor {
namespace {

// The coefficients that a reaction of unit rate contributes to a scalar's Kinetics.
struct RateLaw {
  double decay = 0;
  double growth = 0;
  bool binary = false;
  const char* verb = "";  // for the log
};

// Nothing else in the solver looks at a reaction's kind. A kind that is missing here fails to
// compile.
RateLaw law_of(ReactionKind kind) {
  switch (kind) {
    case ReactionKind::decay:
      return {.decay = 1, .verb = "decays"};
    case ReactionKind::fisher_kpp:
      return {.growth = 1, .verb = "grows"};
    case ReactionKind::binary:
      return {.binary = true, .verb = "->"};
  }
  throw Error(fmt::format("reactions of kind {} have no rate law", int(kind)));
}

// Checks that the scalar `name` can take part in a reaction, and appends its number to `members`.
// `key` is the deck key that errors name.
void enlist(const std::string& key, const std::string& name, std::span<const Scalar> scalars,
            std::vector<std::size_t>& members) {
  const std::size_t number = number_of(scalars, name);
  if (number == scalars.size())
    throw InputError(key, fmt::format("there is no scalar named {:?}", name));
  const ScalarSettings& scalar = scalars[number].settings();
  if (scalar.mean_gradient != Real3{}) {
    throw InputError(key, fmt::format("{} has a mean gradient, so its theta is only a fluctuation "
                                      "and cannot react",
                                      name));
  }
  if (std::ranges::count(members, number) > 0) {
    throw InputError(key, fmt::format("the reaction names {} twice", name));
  }
  members.push_back(number);
  require_partners(key, scalars[members.front()].settings(), scalar, "react");
}

// Offsets react as uniform fields would. If the offsets of two reactants were their means, they
// would react even while the reactants are apart, and the product would gain an offset although
// none of it exists. So they are lowered until one is zero, or until neither exceeds its field's
// least value. Both fall by the same amount, so that their difference keeps the offset that a
// passive scalar would have.
void lower_offsets(Scalar& a, Scalar& b) {
  const double a_above_least = a.offset() - a.extremes()[0];
  const double b_above_least = b.offset() - b.extremes()[0];
  const double fall = std::min({std::max(a_above_least, b_above_least), a.offset(), b.offset()});
  if (fall <= 0) return;
  a.offset() -= fall;
  b.offset() -= fall;
}

struct Reaction {
  ReactionSettings settings;
  RateLaw law;
  std::vector<std::size_t> scalars;  // the numbers of the reactants, and then of any product

  // Adds this reaction to the kinetics of its nth scalar.
  void add_to(Kinetics& kinetics, std::size_t n, std::span<const Scalar> all) const {
    const double rate = settings.rate;
    kinetics.decay += rate * law.decay;
    kinetics.growth += rate * law.growth;
    if (!law.binary) return;
    kinetics.binary_terms.at(kinetics.binary_count++) = {
        n < 2 ? -rate : rate, all[scalars[0]].as_reactant(), all[scalars[1]].as_reactant()};
  }

  // The same rate as a formula. Two reactants that have both undershot zero would run away, so in
  // this form they do not react.
  Formula formula_for(std::size_t n, std::span<const Scalar> all) const {
    Formula formula{.key = "reactions." + settings.name, .nodes = {}};
    for (std::size_t i = 0; i < scalars.size(); ++i) {
      formula.scalars.push_back(all[scalars[(n + i) % scalars.size()]].settings().name);
    }
    using enum Operation;
    const auto node = [&](Operation operation, int a, int b, double value = 0) {
      formula.nodes.push_back({operation, a, b, value});
      return int(formula.nodes.size()) - 1;
    };
    const auto constant = [&](double value) { return node(number, 0, 0, value); };
    const auto reactant = [&](std::size_t i) {
      return node(scalar, int((i + scalars.size() - n) % scalars.size()), 0);
    };
    const int a = reactant(0);
    const int zero = constant(0);
    int rate = a;
    if (law.growth > 0) {
      const int room = node(subtract, constant(1), a);
      rate = node(multiply, node(max, a, zero), room);
    } else if (law.binary) {
      const int b = reactant(1);
      const int a_below = node(min, a, zero);
      const int both_below = node(multiply, a_below, node(min, b, zero));
      rate = node(subtract, node(multiply, a, b), both_below);
    }
    const bool is_made = law.growth > 0 || n == 2;
    node(multiply, rate, constant(is_made ? settings.rate : -settings.rate));
    return formula;
  }
};

class Reactions final : public Coupling {
 public:
  explicit Reactions(const CouplingContext& context);

  void scalar_started(Scalar& scalar) override;
  void begin_step() override;
  void add_constant_rates(StepSurvey& survey, double time) const override;
  Cost cost() const override;
  std::string description() const override;

 private:
  bool runs(const Reaction& reaction) const {
    return std::ranges::all_of(reaction.scalars,
                               [&](std::size_t i) { return scalars_[i].started(); });
  }

  std::span<Scalar> scalars_;
  std::vector<Reaction> reactions_;
};

Reactions::Reactions(const CouplingContext& context) : scalars_(context.scalars) {
  std::vector<int> binary_counts(scalars_.size());
  for (const ReactionSettings& settings : context.settings.reactions) {
    const std::string table = "reactions." + settings.name;
    Reaction& reaction = reactions_.emplace_back(Reaction{settings, law_of(settings.kind)});
    auto& [unused, law, members] = reaction;
    for (const std::string& name : settings.reactants) {
      enlist(table + (law.binary ? ".reactants" : ".scalar"), name, scalars_, members);
    }
    if (settings.product) enlist(table + ".product", *settings.product, scalars_, members);
    for (const std::size_t i : members) {
      scalars_[i].sources().reactions = Kinetics{};
      if (law.binary && ++binary_counts[i] > Kinetics::most_binary_terms) {
        throw InputError(table,
                         fmt::format("{} is in more than {} binary reactions",
                                     scalars_[i].settings().name, Kinetics::most_binary_terms));
      }
    }
    for (std::size_t n = 0; n < members.size(); ++n) {
      scalars_[members[n]].sources().reaction_laws.push_back(reaction.formula_for(n, scalars_));
    }
  }
}

void Reactions::scalar_started(Scalar& scalar) {
  for (const Reaction& reaction : reactions_) {
    if (reaction.law.binary && std::ranges::count(reaction.scalars, scalar.number()) > 0 &&
        runs(reaction)) {
      lower_offsets(scalars_[reaction.scalars[0]], scalars_[reaction.scalars[1]]);
    }
  }
}

// Rebuilds each scalar's kinetics, because since the last step a reaction may have begun, or a
// field may have moved in memory.
void Reactions::begin_step() {
  for (Scalar& scalar : scalars_) {
    if (scalar.sources().reactions) scalar.sources().reactions = {.base = scalar.base()};
  }
  for (const Reaction& reaction : reactions_) {
    if (!runs(reaction)) continue;
    for (std::size_t n = 0; n < reaction.scalars.size(); ++n) {
      reaction.add_to(*scalars_[reaction.scalars[n]].sources().reactions, n, scalars_);
    }
  }
}

// A growing scalar approaches 1 at its rate. A binary reaction's rate depends on the fields.
void Reactions::add_constant_rates(StepSurvey& survey, double /*time*/) const {
  for (const auto& [settings, law, members] : reactions_) {
    survey.reaction_rates[members.front()].least += settings.rate * (law.decay + law.growth);
  }
}

// In a binary reaction, each scalar's sweep reads the reactants other than itself.
Cost Reactions::cost() const {
  Cost cost;
  for (const Reaction& reaction : reactions_) {
    if (scalars_[reaction.scalars[0]].settings().takes_long_steps()) continue;
    for (std::size_t n = 0; reaction.law.binary && n < reaction.scalars.size(); ++n) {
      cost.copied_bytes += (n < 2 ? 0.5 : 1) * double(scalars_[reaction.scalars[n]].bytes());
    }
  }
  return cost;
}

std::string Reactions::description() const {
  std::string text;
  for (const auto& [settings, law, members] : reactions_) {
    text += fmt::format("reaction   {}: {} {}{}{}, at rate {}\n", settings.name,
                        fmt::join(settings.reactants, " + "), law.verb, law.binary ? " " : "",
                        settings.product.value_or(law.binary ? "nothing" : ""), settings.rate);
  }
  return text;
}

}  // namespace

std::unique_ptr<Coupling> make_reactions(const CouplingContext& context) {
  if (context.settings.reactions.empty()) return nullptr;
  return std::make_unique<Reactions>(context);
}

}  // namespace batchelor
