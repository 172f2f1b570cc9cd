#include "rate_system.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "batchelor/numerics/formula_step.hpp"
#include "path_arguments.hpp"

namespace batchelor {
namespace {

// Appends a formula's tree, with its scalars renumbered.
void add_term(RateSystem& system, const Formula& formula, bool is_reaction) {
  std::vector<int> places;
  unsigned needs = 0;
  for (const std::string& name : formula.scalars) {
    const auto found =
        std::ranges::find(system.scalars, name, [](const Scalar* s) { return s->settings().name; });
    needs |= 1U << places.emplace_back(int(found - system.scalars.begin()));
  }
  system.windows.resize(system.scalars.size());
  const FormulaBounds bounds(formula);
  const Region anywhere = Region::of_box(system.scalars.front()->grid(), 0);
  for (int n = 0; n < std::ssize(places); ++n) {
    system.windows[places[n]].merge(
        windows_of(bounds, Region::first_scalar + n, anywhere, Landmarks::fixed));
  }
  const auto first = int(system.nodes.size());
  for (Formula::Node node : formula.nodes) {
    if (node.operation == Operation::scalar) node.a = places.at(node.a);
    if (!is_leaf(node.operation)) node = {node.operation, first + node.a, first + node.b};
    system.nodes.push_back(node);
  }
  system.terms.push_back(
      {places.front(), int(system.nodes.size()) - 1, needs, &formula, is_reaction});
}

}  // namespace

std::vector<int> RateSystem::term_nodes() const {
  std::vector<int> all(terms.size());
  std::ranges::transform(terms, all.begin(), &Term::node);
  return all;
}

unsigned RateSystem::started() const {
  unsigned bits = 0;
  for (std::size_t n = 0; n < scalars.size(); ++n) bits |= scalars[n]->started() ? 1U << n : 0;
  return bits;
}

bool RateSystem::reads_place() const {
  return std::ranges::count(nodes, Operation::coordinate, &Formula::Node::operation) > 0;
}

bool RateSystem::has_reactions() const { return std::ranges::any_of(terms, &Term::is_reaction); }

bool RateSystem::has_windows() const { return std::ranges::any_of(windows, &Windows::exist); }

bool RateSystem::changes(int scalar) const {
  return std::ranges::count(terms, scalar, &Term::scalar) > 0;
}

RateSystem RateSystem::without_place() const {
  RateSystem rest{.scalars = scalars};
  for (const Term& term : terms) {
    if (!term.formula->reads(Operation::coordinate))
      add_term(rest, *term.formula, term.is_reaction);
  }
  return rest;
}

std::vector<RateSystem> rate_systems(std::span<Scalar* const> scalars) {
  std::map<std::string, std::size_t> labels;  // which the scalars of a system come to share
  for (const Scalar* scalar : scalars) labels[scalar->settings().name] = scalar->number();
  for (const Scalar* scalar : scalars) {
    for (const Formula* law : scalar->rate_laws()) {
      for (const std::string& name : law->scalars) {
        const std::size_t joined = labels.at(name);
        const std::size_t own = labels.at(scalar->settings().name);
        for (auto& [other, label] : labels) label = label == joined ? own : label;
      }
    }
  }
  std::map<std::size_t, RateSystem> by_label;
  for (const Scalar* scalar : scalars)
    by_label[labels.at(scalar->settings().name)].scalars.push_back(scalar);

  std::vector<RateSystem> systems;
  for (auto& [label, system] : by_label) {
    if (std::ssize(system.scalars) > most_coupled_scalars) {
      throw InputError(
          "scalars." + system.scalars.back()->settings().name + ".scheme",
          fmt::format("sources and reactions may join at most {} semi-Lagrangian scalars",
                      most_coupled_scalars));
    }
    for (const Scalar* scalar : system.scalars) {
      for (const Formula& law : scalar->sources().reaction_laws) add_term(system, law, true);
      if (const auto& source = scalar->settings().source) add_term(system, *source, false);
    }
    if (!system.terms.empty()) systems.push_back(std::move(system));
  }
  return systems;
}

}  // namespace batchelor
