// Reactions among the scalars. This file gives each scalar its Kinetics, which its scheme then
// computes. A reaction runs once all its scalars have started.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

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

// The limit on the step treats growth as at least this many times faster than its rate. When the
// rate times dt is above 0.1, the scheme's errors run ahead of a front that is a point or two
// thick, and speed it up.
constexpr double least_growth_factor = 8;

// Checks that the scalar `name` can take part in a reaction, and appends its number to `members`.
// `key` is the deck key that errors name.
void enlist(const std::string& key, const std::string& name, std::span<const Scalar> scalars,
            std::vector<std::size_t>& members) {
  const auto found =
      std::ranges::find_if(scalars, [&](const Scalar& s) { return s.settings().name == name; });
  if (found == scalars.end())
    throw InputError(key, fmt::format("there is no scalar named {:?}", name));
  const ScalarSettings& scalar = found->settings();
  if (scalar.mean_gradient != Real3{}) {
    throw InputError(key, fmt::format("{} has a mean gradient, so its theta is only a fluctuation "
                                      "and cannot react",
                                      name));
  }
  const auto number = std::size_t(found - scalars.begin());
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

  // Adds this reaction, at some rate, to the kinetics of its nth scalar. field_of(number) says
  // where the values of a reactant are.
  template <class FieldOf>
  void add_to(Kinetics& kinetics, std::size_t n, double rate, const FieldOf& field_of) const {
    kinetics.decay += rate * law.decay;
    kinetics.growth += rate * law.growth;
    if (!law.binary) return;
    kinetics.binary_terms.at(kinetics.binary_count++) = {n < 2 ? -rate : rate, field_of(scalars[0]),
                                                         field_of(scalars[1])};
  }

  // The scalars on whose size the speed of the reaction depends.
  std::span<const std::size_t> nonlinear_in() const {
    return std::span(scalars).first(law.binary ? 2 : law.growth > 0 ? 1 : 0);
  }
};

class Reactions final : public Coupling {
 public:
  explicit Reactions(const CouplingContext& context);

  std::string name() const override { return "reactions"; }
  void scalar_started(Scalar& scalar) override;
  std::vector<std::vector<std::size_t>> scalars_sharing_a_grid() const override;
  void begin_step() override;
  void limit_step(StepSurvey& survey) override;
  void add_constant_rates(StepSurvey& survey, double time) const override;
  void advance(const Stage& stage, const Substep& substep) override;
  Cost cost() const override;
  std::string description() const override;

 private:
  bool runs(const Reaction& reaction) const {
    return std::ranges::all_of(reaction.scalars,
                               [&](std::size_t i) { return scalars_[i].started(); });
  }

  std::span<Scalar> scalars_;
  std::vector<Reaction> reactions_;
  std::vector<double> offset_changes_;  // the Runge-Kutta register of the offsets
};

Reactions::Reactions(const CouplingContext& context)
    : scalars_(context.scalars), offset_changes_(scalars_.size()) {
  std::vector<int> binary_counts(scalars_.size());
  std::set<std::size_t> split;  // the semi-Lagrangian scalars in binary reactions
  for (const ReactionSettings& settings : context.settings.reactions) {
    const std::string table = "reactions." + settings.name;
    auto& [unused, law, members] =
        reactions_.emplace_back(Reaction{settings, law_of(settings.kind)});
    for (const std::string& name : settings.reactants) {
      enlist(table + (law.binary ? ".reactants" : ".scalar"), name, scalars_, members);
    }
    if (settings.product) enlist(table + ".product", *settings.product, scalars_, members);
    if (law.growth > 0 && scalars_[members[0]].settings().adaptation) {
      throw InputError(table + ".scalar",
                       fmt::format("{} needs a fixed refine: a change of grid leaves ripples where "
                                   "theta is 0, and they would grow",
                                   settings.reactants[0]));
    }
    for (const std::size_t i : members) {
      scalars_[i].sources().reactions = Kinetics{};
      if (law.binary && ++binary_counts[i] > Kinetics::most_binary_terms) {
        throw InputError(table,
                         fmt::format("{} is in more than {} binary reactions",
                                     scalars_[i].settings().name, Kinetics::most_binary_terms));
      }
      if (law.binary && scalars_[i].settings().takes_long_steps()) split.insert(i);
    }
    if (std::ssize(split) > Kinetics::most_split_scalars) {
      throw InputError(table,
                       fmt::format("at most {} semi-Lagrangian scalars may be in binary reactions",
                                   Kinetics::most_split_scalars));
    }
  }
}

std::vector<std::vector<std::size_t>> Reactions::scalars_sharing_a_grid() const {
  std::vector<std::vector<std::size_t>> sets(reactions_.size());
  std::ranges::transform(reactions_, sets.begin(), &Reaction::scalars);
  return sets;
}

// Where theta differs from its offset, the slight divergence of the interpolated velocity acts as a
// spurious source. Growth would amplify that error most where theta is smallest, so a growing
// scalar takes its least value as its offset, or zero if that is negative.
void Reactions::scalar_started(Scalar& scalar) {
  const auto grows = [&](const Reaction& reaction) {
    return reaction.law.growth > 0 && reaction.scalars[0] == scalar.number();
  };
  if (std::ranges::any_of(reactions_, grows)) scalar.offset() = std::max(0.0, scalar.extremes()[0]);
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
  const auto field_of = [&](std::size_t i) {
    const RealView theta = scalars_[i].theta();
    return Kinetics::Reactant{theta.data, theta.precision, theta.base};
  };
  for (Scalar& scalar : scalars_) {
    if (scalar.sources().reactions) scalar.sources().reactions = {.base = scalar.theta().base};
  }
  for (const Reaction& reaction : reactions_) {
    if (!runs(reaction)) continue;
    for (std::size_t n = 0; n < reaction.scalars.size(); ++n) {
      reaction.add_to(*scalars_[reaction.scalars[n]].sources().reactions, n, reaction.settings.rate,
                      field_of);
    }
  }
}

// The offsets react as uniform fields would. So a uniform field stays uniform in any flow, and the
// errors of a field that fades away fade with it.
void Reactions::advance(const Stage& stage, const Substep& substep) {
  const auto offset_of = [&](std::size_t i) { return Kinetics::Reactant{&scalars_[i].offset()}; };
  for (double& change : offset_changes_) change = stage.is_first() ? 0 : stage.a * change;
  for (const Reaction& reaction : reactions_) {
    if (!runs(reaction)) continue;
    for (std::size_t n = 0; n < reaction.scalars.size(); ++n) {
      const std::size_t i = reaction.scalars[n];
      Kinetics at_unit_rate;
      reaction.add_to(at_unit_rate, n, 1, offset_of);
      offset_changes_[i] +=
          substep.dt * reaction.settings.rate * at_unit_rate.at(0, scalars_[i].offset());
    }
  }
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    scalars_[i].offset() += stage.b * offset_changes_[i];
  }
}

// The eigenvalue of the Jacobian is -rate for decay, rate (1 - 2 theta) for growth, and
// -rate (A + B) for a binary reaction. A reactant that is the product of another reaction is taken
// to gain, within the step, all that the other can make.
void Reactions::limit_step(StepSurvey& survey) {
  std::map<std::size_t, double> smallest;
  std::map<std::size_t, double> largest;
  for (const Reaction& reaction : reactions_) {
    if (!runs(reaction)) continue;
    for (const std::size_t i : reaction.nonlinear_in()) {
      if (largest.contains(i)) continue;
      const auto [lowest, highest] = scalars_[i].extremes();
      smallest[i] = lowest;
      largest[i] = std::max(-lowest, highest);
    }
  }
  std::map<std::size_t, double> ceiling = largest;
  for (const Reaction& reaction : reactions_) {
    const std::vector<std::size_t>& members = reaction.scalars;
    if (!runs(reaction) || members.size() < 3) continue;
    ceiling[members[2]] += std::min(largest[members[0]], largest[members[1]]);
  }
  for (const Reaction& reaction : reactions_) {
    if (!runs(reaction)) continue;
    const auto& [settings, law, members] = reaction;
    const double factor = law.decay +
                          law.growth * std::max(least_growth_factor, 2 * ceiling[members[0]] - 1) +
                          (law.binary ? ceiling[members[0]] + ceiling[members[1]] : 0);
    for (const std::size_t i : members) survey.reaction_rates[i].most += settings.rate * factor;
    // The largest values of two reactants may lie apart, but each meets at least the other's least.
    const std::size_t a = members[0];
    const std::size_t b = members[law.binary ? 1 : 0];
    const double least = law.binary ? std::max(largest[a] + smallest[b], smallest[a] + largest[b])
                                    : law.decay + law.growth * (2 * largest[a] - 1);
    survey.reaction_rates[a].least =
        std::max(survey.reaction_rates[a].least, settings.rate * least);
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
  std::set<std::size_t> measured;
  for (const Reaction& reaction : reactions_) {
    for (const std::size_t i : reaction.nonlinear_in()) {
      if (measured.insert(i).second) cost += scalars_[i].cost_of_extremes();
    }
    if (scalars_[reaction.scalars[0]].settings().takes_long_steps()) continue;
    for (std::size_t n = 0; reaction.law.binary && n < reaction.scalars.size(); ++n) {
      cost.copied_bytes +=
          (n < 2 ? 0.5 : 1) * double(scalars_[reaction.scalars[n]].theta().bytes());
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
