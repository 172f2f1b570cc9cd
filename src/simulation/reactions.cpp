#include "batchelor/simulation/reactions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "batchelor/core/error.hpp"

namespace batchelor {
namespace {

// Growth counts as this much faster than it is. At r dt above 0.1 the scheme's errors run ahead of
// a front that is a point or two thick, and speed it up.
constexpr double least_growth_factor = 8;

std::string grid_keys(const ScalarSettings& scalar) {
  if (!scalar.adaptation) return fmt::format("{} has refine {}", scalar.name, scalar.refine);
  return fmt::format("{} has refine \"auto\" from {} to {}", scalar.name, scalar.adaptation->lowest,
                     scalar.adaptation->highest);
}

std::array<Index, 3> grid_kind(const ScalarSettings& scalar) {
  if (!scalar.adaptation) return {0, scalar.refine, scalar.refine};
  return {1, scalar.adaptation->lowest, scalar.adaptation->highest};
}

// Adds the scalar that `key` names to those of a reaction.
void enlist(const std::string& key, const std::string& name, std::span<const Scalar> scalars,
            std::vector<std::size_t>& members) {
  const auto found =
      std::ranges::find(scalars, name, [](const Scalar& s) { return s.settings().name; });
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
  const ScalarSettings& first = scalars[members.front()].settings();
  if (grid_kind(first) != grid_kind(scalar)) {
    throw InputError(key, fmt::format("scalars on different grids cannot react: {}, and {}",
                                      grid_keys(first), grid_keys(scalar)));
  }
}

// Means would react even where the reactants are apart, and give an absent product an offset. So
// they are lowered until one is zero, or neither exceeds its field's least value. Both fall alike,
// which leaves A - B the offset that a passive scalar would have.
void lower_offsets(Scalar& a, Scalar& b) {
  const double a_above_least = a.offset() - a.extremes()[0];
  const double b_above_least = b.offset() - b.extremes()[0];
  const double fall = std::min({std::max(a_above_least, b_above_least), a.offset(), b.offset()});
  if (fall <= 0) return;
  a.offset() -= fall;
  b.offset() -= fall;
}

}  // namespace

Reactions::Reactions(std::span<const Reaction> reactions, std::span<Scalar> scalars)
    : scalars_(scalars), offset_changes_(scalars.size()) {
  std::vector<int> encounters(scalars.size());
  for (const Reaction& reaction : reactions) {
    const std::string table = "reactions." + reaction.name;
    const bool binary = reaction.kind == ReactionKind::binary;
    Entry& entry = entries_.emplace_back(Entry{reaction.kind, reaction.rate});
    for (const std::string& name : reaction.reactants) {
      enlist(table + (binary ? ".reactants" : ".scalar"), name, scalars, entry.scalars);
    }
    if (reaction.product) enlist(table + ".product", *reaction.product, scalars, entry.scalars);
    if (reaction.kind == ReactionKind::fisher_kpp &&
        scalars[entry.scalars[0]].settings().adaptation) {
      throw InputError(table + ".scalar",
                       fmt::format("{} needs a fixed refine: a change of grid leaves ripples where "
                                   "theta is 0, and they would grow",
                                   reaction.reactants[0]));
    }
    for (const std::size_t i : entry.scalars) {
      if (binary && ++encounters[i] > Kinetics::most_encounters) {
        throw InputError(table, fmt::format("{} is in more than {} binary reactions",
                                            scalars[i].settings().name, Kinetics::most_encounters));
      }
    }
  }
}

bool Reactions::involve(std::size_t scalar) const {
  return std::ranges::any_of(
      entries_, [&](const Entry& entry) { return std::ranges::count(entry.scalars, scalar) > 0; });
}

std::vector<std::vector<std::size_t>> Reactions::families() const {
  std::vector<std::size_t> head(scalars_.size());
  std::iota(head.begin(), head.end(), 0);
  for (const Entry& entry : entries_) {
    for (const std::size_t i : entry.scalars) {
      std::ranges::replace(head, std::size_t{head[i]}, std::size_t{head[entry.scalars.front()]});
    }
  }
  std::vector<std::vector<std::size_t>> sets(head.size());
  for (std::size_t i = 0; i < head.size(); ++i) sets[head[i]].push_back(i);
  std::erase_if(sets, [](const auto& set) { return set.empty(); });
  return sets;
}

bool Reactions::runs(const Entry& entry) const {
  return std::ranges::all_of(entry.scalars, [&](std::size_t i) { return scalars_[i].started(); });
}

// Where theta differs from the offset, the spline's divergence is a source. Growth would amplify
// that in the emptiest places, so the offset is their value.
void Reactions::choose_offsets(std::size_t started) const {
  const auto grows = [&](const Entry& entry) {
    return entry.kind == ReactionKind::fisher_kpp && entry.scalars[0] == started;
  };
  if (std::ranges::any_of(entries_, grows)) {
    scalars_[started].offset() = std::max(0.0, scalars_[started].extremes()[0]);
  }
  for (const Entry& entry : entries_) {
    if (entry.kind == ReactionKind::binary && std::ranges::count(entry.scalars, started) > 0 &&
        runs(entry)) {
      lower_offsets(scalars_[entry.scalars[0]], scalars_[entry.scalars[1]]);
    }
  }
}

void Reactions::advance_offsets(const Stage& stage, double dt) {
  if (entries_.empty()) return;
  for (double& change : offset_changes_) change = stage.is_first() ? 0 : stage.a * change;
  for (const Entry& entry : entries_) {
    if (!runs(entry)) continue;
    const double a = scalars_[entry.scalars[0]].offset();
    double gain = -a;
    if (entry.kind == ReactionKind::fisher_kpp) gain = std::max(a, 0.0) * (1 - a);
    if (entry.kind == ReactionKind::binary) gain = -a * scalars_[entry.scalars[1]].offset();
    for (std::size_t n = 0; n < entry.scalars.size(); ++n) {
      offset_changes_[entry.scalars[n]] += dt * entry.rate * (n < 2 ? gain : -gain);
    }
  }
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    scalars_[i].offset() += stage.b * offset_changes_[i];
  }
}

void Reactions::connect() const {
  if (entries_.empty()) return;
  std::vector<Kinetics> all(scalars_.size());
  for (const Entry& entry : entries_) {
    if (!runs(entry)) continue;
    if (entry.kind != ReactionKind::binary) {
      Kinetics& own = all[entry.scalars[0]];
      (entry.kind == ReactionKind::decay ? own.decay : own.growth) += entry.rate;
      continue;
    }
    const auto reactant = [&](int n) {
      const RealView theta = scalars_[entry.scalars[n]].theta();
      return Kinetics::Reactant{theta.data, theta.precision};
    };
    for (std::size_t n = 0; n < entry.scalars.size(); ++n) {
      Kinetics& own = all[entry.scalars[n]];
      own.encounters.at(own.encounter_count++) = {n < 2 ? -entry.rate : entry.rate, reactant(0),
                                                  reactant(1)};
    }
  }
  for (std::size_t i = 0; i < all.size(); ++i) scalars_[i].set_kinetics(all[i]);
}

// The Jacobian's eigenvalue is -rate for decay, rate (1 - 2 theta) for growth and -rate (A + B) for
// an encounter. A reactant that another reaction makes may gain all that this can make in a step.
std::vector<double> Reactions::stiffness() const {
  std::map<std::size_t, double> largest;
  for (const Entry& entry : entries_) {
    if (!runs(entry) || entry.kind == ReactionKind::decay) continue;
    for (std::size_t n = 0; n < std::min<std::size_t>(2, entry.scalars.size()); ++n) {
      if (largest.contains(entry.scalars[n])) continue;
      const auto [lowest, highest] = scalars_[entry.scalars[n]].extremes();
      largest[entry.scalars[n]] = std::max(-lowest, highest);
    }
  }
  std::map<std::size_t, double> ceiling = largest;
  for (const Entry& entry : entries_) {
    if (!runs(entry) || entry.scalars.size() < 3) continue;
    ceiling[entry.scalars[2]] += std::min(largest[entry.scalars[0]], largest[entry.scalars[1]]);
  }
  std::vector<double> rates(scalars_.size());
  for (const Entry& entry : entries_) {
    if (!runs(entry)) continue;
    double factor = 1;
    if (entry.kind == ReactionKind::fisher_kpp)
      factor = std::max(least_growth_factor, 2 * ceiling[entry.scalars[0]] - 1);
    if (entry.kind == ReactionKind::binary)
      factor = ceiling[entry.scalars[0]] + ceiling[entry.scalars[1]];
    for (const std::size_t i : entry.scalars) rates[i] += entry.rate * factor;
  }
  return rates;
}

}  // namespace batchelor
