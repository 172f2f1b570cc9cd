#include <gmock/gmock.h>

#include "support/state.hpp"

namespace batchelor::testing {
namespace {

using ::testing::HasSubstr;

ScalarSettings uniform(const std::string& name, double value, Index refine = 1) {
  return {.name = name,
          .schmidt = 1,
          .refine = refine,
          .initial = scalar_initial::Sine{0, {}, 0, value}};
}

ReactionSettings decay(const std::string& name, double rate) {
  return {"r", ReactionKind::decay, rate, {name}};
}
ReactionSettings growth(const std::string& name, double rate) {
  return {"r", ReactionKind::fisher_kpp, rate, {name}};
}
ReactionSettings binary(const std::string& a, const std::string& b, double rate,
                        std::optional<std::string> product = {}) {
  return {"r", ReactionKind::binary, rate, {a, b}, std::move(product)};
}

SimulationSettings at_rest(std::vector<ScalarSettings> scalars,
                           std::vector<ReactionSettings> reactions) {
  return {.grid = {{4, 6, 4}},
          .flow = {.viscosity = 0, .initial = flow_initial::Rest{}},
          .scalars = std::move(scalars),
          .couplings = {.reactions = std::move(reactions)}};
}

// The spline of a turbulent flow is not quite solenoidal, which they must not feel.
TEST(Reactions, UniformFieldsFollowTheirExactSolutionsInTurbulence) {
  SimulationSettings settings = mixing({8, 6, 6}, 1, 1);
  settings.scalars = {uniform("fading", 2), uniform("growing", 0.1), uniform("a", 1.5, 3),
                      uniform("b", 0.5, 3), uniform("p", 0.25, 3)};
  settings.couplings.reactions = {decay("fading", 1), decay("fading", 0.5), growth("growing", 3),
                                  binary("a", "b", 2, "p")};
  constexpr double t = 0.25;
  const double b = 0.5 / (1.5 * std::exp(2 * t) - 0.5);  // since a - b stays 1
  const std::array exact{2 * std::exp(-1.5 * t), 1 / (1 + 9 * std::exp(-3 * t)), b + 1, b,
                         0.75 - b};
  settings.stepping.dt = t / 25;
  for (const bool mixed : {false, true}) {
    if (mixed) settings.scalars[0].precision = settings.scalars[2].precision = Precision::fp32;
    const State state = state_after(25, settings);
    for (std::size_t s = 0; s < exact.size(); ++s) {
      const auto& theta = state[3 + s];
      EXPECT_LT(worst(theta.box, [&](const Index3& i) { return theta[i] - exact.at(s); }),
                mixed ? 2e-6 : 5e-9)
          << settings.scalars[s].name;
    }
  }
}

// It must not fall back on the law of another kind.
TEST(Reactions, AKindWithoutARateLawIsRefused) {
  ReactionSettings unknown = decay("a", 1);
  unknown.kind = ReactionKind(200);
  EXPECT_THROW(Simulation(runtime(), at_rest({uniform("a", 1)}, {unknown})), Error);
}

// This goes through every kind that has a law, so it covers one that is added later.
TEST(Reactions, TheOffsetOfAUniformFieldFollowsTheFieldUnderEveryKind) {
  int kinds = 0;
  for (int kind = 0; kind < 200; ++kind) {
    SimulationSettings settings =
        at_rest({uniform("a", 0.3), uniform("b", 0.6)}, {{"r", ReactionKind(kind), 2, {"a", "b"}}});
    settings.stepping.dt = 0.05;
    std::optional<Simulation> simulation;
    try {
      simulation.emplace(runtime(), settings);
    } catch (const Error&) {
      break;
    }
    ++kinds;
    simulation->initialise({});
    run_until(*simulation, 0.2);
    Scalar& a = simulation->scalars()[0];
    EXPECT_GT(std::abs(a.mean() - 0.3), 0.05) << "kind " << kind;
    EXPECT_NEAR(a.offset(), a.mean(), 1e-15) << "kind " << kind;
  }
  EXPECT_GE(kinds, 3);
}

TEST(Reactions, ANegativeFieldDoesNotGrow) {
  SimulationSettings settings = at_rest({uniform("negative", -0.1)}, {growth("negative", 3)});
  settings.stepping.dt = 0.01;
  EXPECT_NEAR(state_after(25, settings)[3].values[0], -0.1, 1e-15);
}

// Two reactants and their product in turbulence.
SimulationSettings stirred(const Index3& cells, Index refine) {
  SimulationSettings settings = mixing(cells, 1, 1);
  const auto wave = [&](const std::string& name, double amplitude, double mean) {
    return ScalarSettings{
        name, 2, refine, {}, scalar_initial::Sine{amplitude, {1, 1, 1}, 0.3, mean}};
  };
  settings.scalars = {wave("a", 0.5, 0.75), wave("b", -0.25, 0.5), wave("p", 0, 0),
                      wave("a-b", 0.75, 0.25)};
  settings.couplings.reactions = {binary("a", "b", 3, "p")};
  return settings;
}

// The lines along y are shorter than a chunk of the GPU's sweep, a few chunks, and neither.
TEST(Reactions, TheDifferenceOfTheReactantsIsPassive) {
  for (const auto& [cells, refine] : {std::pair{Index3{8, 6, 4}, 1},
                                      {{4, 24, 4}, 8},
                                      {{4, 50, 4}, 3},
                                      {{6, 70, 4}, 2},
                                      {{4, 18, 4}, 4}}) {
    const State state = state_after(2, stirred(cells, refine));
    const auto &a = state[3], &b = state[4], &p = state[5], &difference = state[6];
    EXPECT_GT(worst(p.box, [&](const Index3& i) { return p[i]; }), 0.01);
    EXPECT_LT(worst(a.box, [&](const Index3& i) { return a[i] - b[i] - difference[i]; }), 1e-14);
  }
}

TEST(Reactions, BudgetsCloseAtFourthOrder) {
  SimulationSettings settings = stirred({8, 6, 6}, 2);
  settings.scalars.pop_back();
  settings.couplings.reactions.push_back(decay("p", 1));
  settings.couplings.reactions.push_back(growth("a", 2));
  const auto residuals = [&](int steps) {
    settings.stepping.dt = 0.2 / steps;
    Simulation simulation(runtime(), settings);
    simulation.initialise({});
    run_until(simulation, 0.2);
    std::array<double, 3> found{};
    for (std::size_t i = 0; i < 3; ++i) {
      const ScalarBudgets& books = simulation.current_ledger()->scalar(i);
      EXPECT_GT(std::abs(books.mean.terms[2]), 1e-2);
      EXPECT_NEAR(books.mean.residual(simulation.scalars()[i].mean()), 0, 1e-14);
      found.at(i) = books.variance.residual(simulation.scalars()[i].variance());
    }
    return found;
  };
  const auto coarse = residuals(16);
  const auto fine = residuals(32);
  for (std::size_t i = 0; i < 3; ++i)
    EXPECT_NEAR(std::log2(coarse.at(i) / fine.at(i)), 4, 0.2) << i;
}

// Bramson's speed. A slab has two fronts, so each moves at half the rate at which it thickens. They
// are 2.5 points thick, and then hardly more than one.
TEST(Reactions, AFisherFrontHasItsSpeed) {
  constexpr double rate = 2;
  constexpr double kappa = 0.5;
  constexpr double length = 80;
  for (const Index points : {400, 200}) {
    SimulationSettings settings = at_rest(
        {{"c", 1, 1, {}, scalar_initial::Slab{0, length / 2, 10, 0.25}}}, {growth("c", rate)});
    settings.grid = {{points, 4, 4}, {length, 100, 100}};
    settings.flow.viscosity = kappa;
    Simulation simulation(runtime(), settings);
    simulation.initialise({});
    const auto half_width_at = [&](double rt) {
      run_until(simulation, rt / rate);
      return simulation.scalars()[0].mean() * length / 2;
    };
    for (int rt = 15; rt <= 25; rt += 2) {
      const double before = half_width_at(rt - 0.25);
      const double speed = (half_width_at(rt + 0.25) - before) / (0.5 / rate);
      EXPECT_NEAR(speed / (2 * std::sqrt(rate * kappa) * (1 - 0.75 / rt)), 1, 0.01)
          << points << " points, rt " << rt;
    }
  }
}

// The last scalar, which grows, fills the middle of a long, stirred box and leaves its end empty.
void expect_empty_far_field(SimulationSettings settings, double time, double least_in_middle) {
  settings.grid = {{240, 6, 6}, {120, 6, 6}};
  settings.flow = {.viscosity = 0.5,
                   .initial = flow_initial::Random{.energy = 0.1, .peak_wavenumber = 1}};
  Simulation simulation(runtime(), settings);
  simulation.initialise({});
  run_until(simulation, time);
  const State state = state_of(simulation);
  const auto& theta = state.back();
  EXPECT_LT(worst({{}, {1, 6, 6}}, [&](const Index3& i) { return theta[i]; }), 1e-15);
  EXPECT_GT((theta[{120, 0, 0}]), least_in_middle);
}

TEST(Reactions, AFlowDoesNotIgniteTheFarField) {
  expect_empty_far_field(
      at_rest({{"c", 1, 1, {}, scalar_initial::Slab{0, 60, 5, 1}}}, {growth("c", 1)}), 4, 0.9);
}

// Their means would react, and the spline's divergence would then make product everywhere.
TEST(Reactions, ReactantsThatAreApartMakeNoProductFarAway) {
  expect_empty_far_field(at_rest({{"a", 1, 1, {}, scalar_initial::Slab{0, 56, 8, 1}},
                                  {"b", 1, 1, {}, scalar_initial::Slab{0, 63, 6, 1}},
                                  uniform("p", 0)},
                                 {binary("a", "b", 1, "p"), growth("p", 1)}),
                         3, 0.5);
}

// No product comes about, so the step is long, and nothing of the fast reaction may move in it.
TEST(Reactions, AChainIsStableBeforeItsReactantsMeet) {
  SimulationSettings settings =
      at_rest({{"a", 1, 1, {}, scalar_initial::Slab{0, 16, 16, 1}},
               {"b", 1, 1, {}, scalar_initial::Slab{0, 48, 16, 1}},
               uniform("p", 0),
               uniform("c", 1),
               uniform("q", 0),
               uniform("d", 0.01)},
              {binary("a", "b", 1, "p"), binary("p", "c", 1, "q"), binary("q", "d", 300)});
  settings.grid = {{128, 4, 4}, {64, 4, 4}};
  settings.flow.viscosity = 0.1;
  Simulation simulation(runtime(), settings);
  simulation.initialise({});
  run_until(simulation, 12);
  EXPECT_NEAR(simulation.scalars()[5].mean(), 0.01, 1e-9);
}

TEST(Reactions, TheStepRespectsTheirRates) {
  const auto first_step = [](const std::vector<ReactionSettings>& reactions) {
    Simulation simulation(
        runtime(),
        at_rest({uniform("a", 6), uniform("b", 2), uniform("p", 0), uniform("c", 0.5)}, reactions));
    simulation.initialise({});
    simulation.step(endless);
    return simulation.clock().dt();
  };
  // The search for the step ends on a ladder, which has eight rungs for each factor of two.
  const auto between = [](double least, double most) {
    return ::testing::AllOf(::testing::Gt(least * std::exp2(-1.0 / 8)), ::testing::Le(most));
  };
  const auto resolves = [&](double rate) { return between(0.4 / rate, 0.4 / rate); };
  EXPECT_THAT(first_step({decay("a", 100)}), resolves(100));
  EXPECT_THAT(first_step({growth("a", 100)}), resolves(100 * (2 * 6 - 1)));
  EXPECT_THAT(first_step({binary("a", "b", 100)}), resolves(100 * (6 + 2)));
  // The slope of c's rate starts from zero, and its size is 100 tanh(50 t). That is always less
  // than 100, but its product with t passes 0.4 by t = 0.0093.
  EXPECT_THAT(first_step({growth("c", 100)}), between(0.4 / 100, 0.0093));
  // The first reaction can make 12 dt of p, which is not there yet. So the slopes of p's rate add
  // up to 8 + 100 (0.5 + 12 dt), and the longest step is the root of a quadratic.
  const double root = (std::sqrt(58 * 58 + 4 * 1200 * 0.4) - 58) / (2 * 1200);
  EXPECT_THAT(first_step({binary("a", "b", 1, "p"), binary("p", "c", 100)}), between(root, root));
}

TEST(Reactions, WaitForAllTheirScalars) {
  SimulationSettings settings = at_rest({uniform("a", 1), uniform("b", 1)}, {binary("a", "b", 1)});
  settings.scalars[1].start_time = 0.05;
  settings.stepping.dt = 0.01;
  EXPECT_NEAR(state_after(15, settings)[3].values[0], 1 / 1.1, 1e-10);
}

TEST(Reactions, ImpossibleOnesAreRefused) {
  std::vector scalars{uniform("a", 1), uniform("b", 1), uniform("fine", 1, 2), uniform("sloped", 0),
                      uniform("adapts", 1)};
  scalars[3].mean_gradient = {0, 1, 0};
  scalars[4].adaptation = {1, 2};
  const auto why = [&](const std::vector<ReactionSettings>& reactions) {
    return refusal([&] {
      Runtime counting(0, 1);
      const Simulation simulation(counting, at_rest(scalars, reactions));
    });
  };
  EXPECT_EQ(why({decay("c", 1)}), "reactions.r.scalar: there is no scalar named \"c\"");
  EXPECT_THAT(
      why({binary("a", "b", 1, "fine")}),
      HasSubstr("r.product: scalars on different grids cannot react: a has refine 1, and fine"));
  EXPECT_THAT(why({binary("a", "adapts", 1)}), HasSubstr("r.reactants: scalars on different"));
  EXPECT_THAT(why({growth("sloped", 1)}), HasSubstr("sloped has a mean gradient"));
  EXPECT_THAT(why({binary("a", "a", 1)}), HasSubstr("names a twice"));
  EXPECT_EQ(why(std::vector(8, binary("a", "b", 1))), "accepted");
  EXPECT_THAT(why(std::vector(9, binary("a", "b", 1))), HasSubstr("more than 8"));
}

}  // namespace
}  // namespace batchelor::testing
