#include <cmath>

#include "batchelor/deck/formulas.hpp"
#include "cases.hpp"

namespace batchelor {
namespace {

// Ten operations, one of them a sine, that depend on the point and on theta.
constexpr const char* ten_operations = "0.3*sin(x + y - z)*(1 - theta) - 0.1*theta*theta + 0.01";

// Its radius is the Kolmogorov scale of a flow that its grid just resolves.
constexpr const char* small_source = "exp(-((x - 1)^2 + (y - pi)^2 + (z - pi)^2)/(2*radius^2))";

// The wind is so strong that it sets the step, and so the paths are as long as they can be.
SimulationSettings in_a_wind(SimulationSettings settings) {
  const auto parse = [](const char* text) { return deck::parse_formula("", text, {}); };
  settings.flow.initial = flow_initial::Formulas{{parse("4 + 0.5*sin(z) + 0.4*cos(2*y)"),
                                                  parse("0.5*sin(x + 1) + 0.4*cos(z + x)"),
                                                  parse("0.5*sin(y + 2) + 0.4*cos(x - y)")}};
  return settings;
}

// Scalars that react have no mean gradient.
SimulationSettings reacting(const SimulationSettings& plain, const ReactionSettings& reaction) {
  SimulationSettings settings = plain;
  settings.couplings.reactions = {reaction};
  settings.scalars.clear();
  std::vector<std::string> names = reaction.reactants;
  if (reaction.product) names.push_back(*reaction.product);
  for (const std::string& name : names) {
    ScalarSettings& scalar = settings.scalars.emplace_back(plain.scalars[0]);
    scalar.name = name;
    scalar.mean_gradient = {};
    scalar.initial = scalar_initial::Sine{0.4, {1, 1, 1}, double(settings.scalars.size()), 0.5};
  }
  return settings;
}

}  // namespace

std::vector<CoupledCase> coupled_cases(const SimulationSettings& plain) {
  std::vector<CoupledCase> cases;
  // Adds a case, and returns the settings that are to be given its coupling.
  const auto add = [&](const std::string& name,
                       const SimulationSettings& without) -> SimulationSettings& {
    return cases.emplace_back(CoupledCase{name, without, without}).with;
  };
  add("buoyancy", plain).scalars[0].buoyancy = {0, 0, 1};
  for (const ReactionSettings& reaction :
       {ReactionSettings{"decay", ReactionKind::decay, 1, {"a"}},
        ReactionSettings{"fisher-kpp", ReactionKind::fisher_kpp, 1, {"a"}},
        ReactionSettings{"binary", ReactionKind::binary, 1, {"a", "b"}, "p"}}) {
    add(reaction.name, reacting(plain, reaction));
    cases.back().without.couplings = {};
  }

  const ScalarSettings& dye = plain.scalars[0];
  constexpr double per_point = 1e7 / (1 << 30);  // ten million on 1024^3
  const Index count =
      std::max<Index>(1, std::llround(per_point * double(plain.grid.refined(dye.refine).size())));
  add("tracers", plain).couplings.tracers = {count};
  add("particles", plain).couplings.particles = {
      {.count = count, .name = "drops", .response_time = 0.3, .gravity = {0, 0, -1}}};

  const auto add_sources = [&](const std::string& suffix, const SimulationSettings& without) {
    add("source" + suffix, without).scalars[0].source =
        deck::parse_formula("", ten_operations, {.own_scalar = dye.name, .scalars = {dye.name}});
    add("forcing" + suffix, without).scalars[0].forcing = {.injection = 0.2,
                                                           .correlation_time = 0.05};
  };
  add_sources("", plain);
  if (dye.refine <= most_long_step_refine) {
    SimulationSettings long_steps = plain;
    long_steps.scalars[0].scheme = SchemeKind::semi_lagrangian;
    long_steps.stepping.cfl = default_substep_cfl;
    add_sources("-long", long_steps);
    // A random field has a gradient everywhere. Thin fronts between the bounds make ripples.
    ScalarSettings released = long_steps.scalars[0];
    released.mean_gradient = {};
    released.initial = scalar_initial::Random{.mean = 0.5};
    add("mass-long", long_steps).scalars[0] = released;
    ScalarSettings& bounded = add("bounds-long", long_steps).scalars[0] = released;
    bounded.initial = scalar_initial::DoubleDelta{
        .amplitude = 0.5, .smoothing = 4 * plain.grid.refined(dye.refine).spacing(0), .mean = 0.5};
    bounded.bounds = {0, 1};
    ScalarSettings& blob = add("blob-long", long_steps).scalars[0] = released;
    blob.initial = scalar_initial::Blob{{3, 3, 3}, plain.grid.spacing(0)};
    const SimulationSettings windy = in_a_wind(long_steps);
    add("small-source-long", windy).scalars[0].source =
        deck::parse_formula("", small_source,
                            {.constants = {{"radius", 0.62 * plain.grid.spacing(0)}},
                             .own_scalar = dye.name,
                             .scalars = {dye.name}});
    add("binary-long",
        reacting(long_steps, {"binary", ReactionKind::binary, 100, {"a", "b"}, "p"}));
    cases.back().without.couplings = {};
  }
  if (dye.refine > 1 || dye.precision != Precision::fp64) return cases;

  SimulationSettings spectral = plain;
  spectral.scalars[0].scheme = SchemeKind::spectral;
  add("spectral", spectral);
  cases.back().without.scalars.clear();
  Radiation& radiation = add("radiation", spectral).scalars[0].radiation.emplace(Radiation{1});
  for (int term = 0; term < 16; ++term) {
    radiation.weights.push_back(1.0 / 16);
    radiation.absorption.push_back(std::exp2(term - 6));
  }
  return cases;
}

}  // namespace batchelor
