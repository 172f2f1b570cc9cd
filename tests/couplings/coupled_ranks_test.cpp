// All the couplings, with adapting grids, give the same on any ranks and on either device.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "support/adapting.hpp"

namespace batchelor::testing {
namespace {

std::vector<ParallelSettings> cuts() {
  const Index ranks = world().size();
  if (ranks == 1) return {{}, {.loopback = {false, true, false}}};
  return {{}, {.layout = Index3{ranks, 1, 1}}, {.layout = Index3{1, ranks, 1}}, {.flow_ranks = 1}};
}

// This rank's rows of a table, and the same rows of the whole.
void expect_rows(const std::vector<double>& found, const std::vector<double>& whole,
                 const Box& rows) {
  ASSERT_EQ(std::ssize(found), rows.volume());
  EXPECT_LT(worst({{}, {rows.volume(), 1, 1}},
                  [&](const Index3& i) {
                    return found[i[0]] - whole[rows.first[1] * rows.count[0] + i[0]];
                  }),
            1e-12);
}

struct Outcome {
  State fields;
  Box rows;
  std::vector<double> positions;
  std::vector<double> velocities;
  std::vector<double> values;
  std::size_t regriddings = 0;
};

Outcome outcome_of(const SimulationSettings& settings, Runtime& on) {
  Adapting run(settings, {}, on);
  run.grids.take_notices();
  for (int n = 0; n < 12; ++n) run.step();
  const Dataset positions = particle_data(run.simulation, "/tracers/position");
  return {state_of(run.simulation),
          positions.local,
          positions.values,
          particle_data(run.simulation, "/tracers/velocity").values,
          particle_data(run.simulation, "/tracers/scalars/c").values,
          run.grids.take_notices().size()};
}

TEST(CoupledRanks, EverythingTogetherAgreesWithOneCpu) {
  SimulationSettings settings = mixing({10, 6, 8}, 1, 2);
  settings.flow.forcing = forcing::FrozenShells{};
  settings.scalars[0].buoyancy = {0.2, 0, -0.4};
  settings.scalars[1].buoyancy = {0, 0.5, 1};
  for (const char* name : {"c", "d"}) {
    settings.scalars.push_back({.name = name,
                                .schmidt = 4,
                                .initial = scalar_initial::Sine{0.4, {1, name[0] - 'c', 0}, 1, 0.5},
                                .buoyancy = {0, 0, 0.3},
                                .adaptation = Adaptation{1, 3}});
  }
  settings.couplings.reactions = {{"r", ReactionKind::binary, 2, {"c", "d"}}};
  settings.couplings.tracers = {301};
  settings.couplings.rotation = {0.3, -0.2, 0.5};
  const World alone(MPI_COMM_SELF);
  Runtime one_cpu(alone, DeviceChoice::cpu, {});
  const Outcome whole = outcome_of(settings, one_cpu);
  EXPECT_GE(whole.regriddings, 2);
  for (const ParallelSettings& cut : cuts()) {
    SCOPED_TRACE(
        fmt::format("layout {}, flow_ranks {}", cut.layout.value_or(Index3{}), cut.flow_ranks));
    settings.parallel = cut;
    const Outcome part = outcome_of(settings, runtime());
    ASSERT_EQ(part.regriddings, whole.regriddings);
    EXPECT_LT(largest_difference(part.fields, whole.fields), 1e-12);
    expect_rows(part.positions, whole.positions, part.rows);
    expect_rows(part.velocities, whole.velocities, part.rows);
    expect_rows(part.values, whole.values, part.rows.with(0, 0, 1));
  }
}

// A swarm that starts in one corner, so that the ranks' room for it has to grow, in a uniform wind.
struct Swarm {
  static constexpr Index count = 3000;
  static constexpr Real3 wind{1.9, -1.3, 1.1};
  static double start(const Index3& i) { return 0.3 * scramble(i); }

  Simulation simulation;

  Swarm(const ParallelSettings& cut, double dt)
      : simulation(runtime(),
                   {.grid = {{8, 8, 4}, {8, 8, 4}},
                    .flow = {.viscosity = 0, .initial = flow_initial::File{}},
                    .stepping = {.dt = dt},
                    .parallel = cut,
                    .couplings = {.tracers = ParticleSettings{count, tracer_initial::File{}}}}) {
    Arrays file{{"/tracers/position", start}};
    for (int d = 0; d < 3; ++d)
      file[std::string("/velocity/") + "uvw"[d]] = [d](const Index3&) { return wind.at(d); };
    simulation.initialise(open_arrays(file));
  }
};

TEST(CoupledRanks, NoTracerIsLostOrDoubledInManyCrossings) {
  for (const ParallelSettings& cut : cuts()) {
    Swarm swarm(cut, 1.5);
    run_until(swarm.simulation, 36);  // six times round the box or more
    const Dataset found = particle_data(swarm.simulation, "/tracers/position");
    EXPECT_EQ(swarm.simulation.particles().columns().front().value, Swarm::count);
    const View<const double> rows(found.values.data(), found.local);
    EXPECT_LT(worst(rows.box,
                    [&](const Index3& i) {
                      return rows[i] - Swarm::start(i) - 36 * Swarm::wind.at(i[0]);
                    }),
              1e-11);
  }
}

TEST(CoupledRanks, ATracerThatOutrunsTheHaloIsAnError) {
  if (world().size() == 1) GTEST_SKIP() << "needs several ranks";
  SimulationSettings settings{.grid = {{16 * Index{world().size()}, 4, 4}},
                              .flow = {.viscosity = 0, .initial = flow_initial::File{}},
                              .stepping = {.dt = 1},
                              .parallel = {.layout = Index3{world().size(), 1, 1}},
                              .couplings = {.tracers = ParticleSettings{100}}};
  Simulation simulation(runtime(), settings);
  const auto wind = [](const Index3&) { return 1.0; };
  simulation.initialise(
      open_arrays({{"/velocity/u", wind}, {"/velocity/v", wind}, {"/velocity/w", wind}}));
  // A step that is watched for instability settles the tracers itself. Any other leaves it to the
  // next use of them.
  const auto step_and_settle = [&] {
    simulation.step(endless);
    simulation.synchronise();
  };
  const auto names_the_cause = ::testing::HasSubstr("a tracer moved more than");
  EXPECT_THAT(step_and_settle, ::testing::ThrowsMessage<SharedError>(names_the_cause));
}

}  // namespace
}  // namespace batchelor::testing
