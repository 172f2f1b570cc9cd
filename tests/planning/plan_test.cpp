#include "batchelor/planning/time_model.hpp"
#include "support/long_steps.hpp"

namespace batchelor::testing {
namespace {

SimulationSettings cube(Index cells, Precision precision = Precision::fp64) {
  return {.grid = {{cells, cells, cells}},
          .flow = {.initial = flow_initial::Random{}},
          .scalars = {{.schmidt = 64, .refine = 8, .precision = precision}}};
}

TEST(Plan, CountsWhatTheSolverAllocates) {
  SimulationSettings settings = mixing({12, 10, 8}, 2, 3);
  settings.scalars[0].initial = scalar_initial::Zero{};
  Runtime cpu(world(), DeviceChoice::cpu, {});
  state_after(1, settings, cpu);
  EXPECT_EQ(plan_simulation(settings, 1).bytes, cpu.device().peak_bytes());
}

TEST(Plan, MemoryFallsWithTheRanksAndStaysNearTwoFields) {
  for (const Index cells : {128, 1024, 4096}) {
    const SimulationSettings settings{
        .grid = {{cells, cells, cells}},
        .flow = {.initial = flow_initial::Random{}, .forcing = forcing::ConstantPower{1}},
        .scalars = {{.schmidt = 64, .refine = 8}}};
    const auto ranks = int(cells * cells * cells >> 21);  // 1024^3 points each
    const double per_point = double(plan_simulation(settings, ranks).bytes) / double(1 << 30);
    EXPECT_GT(per_point, 16);
    EXPECT_LT(per_point, 18);
  }
}

TEST(Plan, MemoryHardlyDependsOnWhichAxisIsThin) {
  for (const int ranks : {32, 37, 48, 101, 128, 512}) {
    std::array<std::vector<double>, 2> bytes;  // without a scalar, and with one
    for (const Index3& points : {Index3{8, 1024, 1024}, {1024, 8, 1024}, {1024, 1024, 8}}) {
      SimulationSettings settings{.grid = {points}};
      bytes[0].push_back(double(plan_simulation(settings, ranks).bytes));
      settings.scalars.push_back({.name = "dye", .refine = 2});
      bytes[1].push_back(double(plan_simulation(settings, ranks).bytes));
    }
    for (const std::vector<double>& axes : bytes) {
      EXPECT_LE(std::ranges::max(axes), 1.5 * std::ranges::min(axes)) << ranks << " ranks";
    }
  }
}

TEST(Plan, FindsTheFewestRanksThatFit) {
  const SimulationSettings settings = cube(50);
  for (const Index bytes : {Index{40} << 20, Index{100} << 20, Index{400} << 20, Index{2} << 30}) {
    const int fewest = fewest_ranks(settings, bytes).value_or(0);
    for (int ranks = 1; ranks <= fewest; ++ranks) {
      EXPECT_EQ(plan_simulation(settings, ranks).bytes <= bytes, ranks == fewest) << ranks;
    }
    EXPECT_GT(fewest, 0);
  }
  EXPECT_FALSE(fewest_ranks(cube(4), 1000));
}

// Each cut axis sends six sums a line through each of two faces.
TEST(Plan, CountsTheFacesInTheScalarsPrecision) {
  EXPECT_EQ(plan_simulation(cube(32), 8).cost.faces.bytes, 3 * 2 * 6 * 128 * 128 * 8);
  EXPECT_EQ(plan_simulation(cube(32, Precision::fp32), 8).cost.faces.bytes,
            3 * 2 * 6 * 128 * 128 * 4);
  EXPECT_EQ(plan_simulation(cube(32), 1).cost.faces.bytes, 0);
}

// A job measures its checkpoint on some ranks only, so that must not be collective.
TEST(Plan, MeasuresACheckpointWithoutAReduction) {
  SimulationSettings settings = mixing({12, 10, 8}, 1, 2);
  settings.couplings.tracers = {10};
  Simulation simulation(runtime(), settings);
  simulation.initialise({});
  simulation.step(endless);
  const Index before = runtime().comm().collectives();
  measure_archive([&](ArchiveWriter& archive) { simulation.save(archive); });
  EXPECT_EQ(runtime().comm().collectives(), before);
  simulation.synchronise();
}

// The plan is of a typical step, which advection sets. Every eighth one also reads the variance of
// each of the two scalars, and the plan leaves that out.
TEST(Plan, CountsTheReductionsOfAStep) {
  const auto expect_counted = [](const SimulationSettings& settings, Index expected) {
    Simulation simulation(runtime(), settings);
    simulation.initialise({});
    const auto reductions_in = [&](int steps) {
      const Index before = runtime().comm().collectives();
      for (int n = 0; n < steps; ++n) simulation.step(endless);
      return runtime().comm().collectives() - before;
    };
    reductions_in(3);  // which pass the start
    EXPECT_EQ(reductions_in(1), expected);
    EXPECT_EQ(reductions_in(8), 8 * expected + 2);
    EXPECT_EQ(plan_simulation(settings, 1).cost.collectives, expected);
  };
  SimulationSettings settings = mixing({8, 6, 6}, 1, 1);
  settings.stepping.cfl = 0.1;  // so that the error sets no step, even on so coarse a grid
  expect_counted(settings, 4);
  // The waves and the reaction are too slow to set the step.
  settings.scalars[0].buoyancy = {0, 0, 0.01};
  settings.scalars[1].mean_gradient = {};
  settings.couplings = {.reactions = {{"r", ReactionKind::fisher_kpp, 0.1, {"b"}}},
                        .tracers = ParticleSettings{10}};
  expect_counted(settings, 8);
  settings.stepping.dt = 0.01;
  settings.budgets = false;
  expect_counted(settings, 8);  // the budgets are kept all the same, to judge the step by
  settings.stepping.dt.reset();
  expect_counted(settings, 8);
}

TEST(Model, AddsOrHidesTheLinkAsStated) {
  SimulationSettings settings = cube(16);
  Machine machine{.memory_bandwidth = 16,
                  .double_copies = 6,
                  .flow_copies = 30,
                  .hand_over_copies = 10,
                  .stage_latency = 7,
                  .link_bandwidth = 1,
                  .link_latency = 0};
  // At this bandwidth a copy takes a second for each point.
  const double sweeps = (6 + 3.0 / 64 + 3 * (64.0 / 128 - 64.0 / 512)) * 128 * 128 * 128;
  Plan plan = plan_simulation(settings, 1);
  const auto stage = [&] { return expected_step_seconds(settings, plan, machine) / 5 - 7; };
  EXPECT_DOUBLE_EQ(stage(), sweeps + 40 * 4096);

  plan.cost.flow.bytes = 8000;
  const double flow = 40 * 4096 + 2000;
  EXPECT_DOUBLE_EQ(stage(), sweeps + flow);
  settings.parallel.overlap = false;
  EXPECT_DOUBLE_EQ(stage(), sweeps + flow + 8000);
  settings.parallel.overlap = true;
  machine.link_bandwidth = 1e-4;
  EXPECT_DOUBLE_EQ(stage(), flow + 8e7);
}

// Slabs send 127/128 of the modes once. Pencils also send the lines along y, which are half as many
// again, but to far fewer ranks.
TEST(Plan, ChoosesSlabsOrPencilsByTheirCost) {
  SimulationSettings settings{.grid = {{1024, 1024, 1024}}};
  const Plan plan = plan_simulation(settings, 128);
  EXPECT_EQ(plan.flow_layout, (Index3{1, 1, 128}));
  EXPECT_EQ(plan.cost.flow.bytes, Index{127} * 8 * 6 * 344 * 8 * 16);
  EXPECT_EQ(plan.cost.flow.messages, 127 * plan.cost.flow.exchanges);
  EXPECT_GT(plan_simulation({.grid = {{512, 512, 512}}}, 512).flow_layout[1], 1);
  settings.flow.precision = Precision::fp32;
  EXPECT_EQ(plan_simulation(settings, 128).cost.flow.bytes, plan.cost.flow.bytes / 2);
  settings.parallel.link.latency = 1e-3;
  const Plan slow = plan_simulation(settings, 128);
  EXPECT_GT(slow.flow_layout[1], 1);
  const Link& link = settings.parallel.link;
  EXPECT_LT(link.seconds(slow.cost.flow), link.seconds(plan.cost.flow));
  settings.parallel.flow_layout = FlowLayoutChoice::slabs;
  EXPECT_EQ(plan_simulation(settings, 128).flow_layout, (Index3{1, 1, 128}));
  EXPECT_EQ(plan_simulation(settings, 2048).flow_layout, (Index3{1, 2, 1024}));
}

// At this bandwidth, and with no other costs, the passes take 600 s and a message a second a byte.
TEST(Model, HidesTheFlowsMessagesBehindPassiveScalarsOnly) {
  SimulationSettings settings = with_long_steps(cube(16));
  Plan plan{.cost = {.flow = {.bytes = 30}, .long_step = {.double_pass_bytes = 6e14}}};
  Machine machine{
      .memory_bandwidth = 2e12, .double_pass_copies = 1, .stage_latency = 0, .link_bandwidth = 1};
  const auto step = [&] { return expected_step_seconds(settings, plan, machine, 2); };
  EXPECT_NEAR(step(), 600 + 300 / 16.0, 1e-6);
  plan.cost.long_step.ghosts.bytes = 400;
  EXPECT_NEAR(step(), 700 + 200 / 16.0, 1e-6);
  settings.scalars[0].buoyancy = {0, 0, 1};
  EXPECT_NEAR(step(), 900, 1e-6);
  settings.parallel.overlap = false;
  EXPECT_NEAR(step(), 1300, 1e-6);
}

// Notes which exchanges are of the flow's transposes, and which of ghosts, in their order.
class ListingTransport final : public Transport {
 public:
  ListingTransport(std::unique_ptr<Transport> inner, std::string& kinds)
      : inner_(std::move(inner)), kinds_(kinds) {}

  void prepare(const Messages& messages) override { inner_->prepare(messages); }
  void exchange(const Messages& messages, Stream& stream) override {
    kinds_ += messages.sends.size() == 1 ? 'f' : 'g';  // ghosts leave through two faces
    inner_->exchange(messages, stream);
  }

 private:
  std::unique_ptr<Transport> inner_;
  std::string& kinds_;
};

// The model rests on this order. With pencils a stage has four exchanges and a hand-over two, and
// the ghosts of a pass travel in four slabs.
TEST(Model, IsRightThatEachPassHasMessagesOfTheFlowToHide) {
  SimulationSettings settings = with_long_steps(cube(8, Precision::fp32));
  settings.scalars[0].refine = 2;
  settings.stepping.dt = 0.01;
  settings.parallel = {.transforms = TransformChoice::fused, .loopback = {true, true, true}};
  std::string kinds;
  Runtime listed(world(), DeviceChoice::cpu, settings.parallel,
                 [&](std::unique_ptr<Transport> inner) {
                   return std::make_unique<ListingTransport>(std::move(inner), kinds);
                 });
  Simulation simulation(listed, settings);
  simulation.initialise({});
  for (int n = 0; n < 3; ++n) simulation.step(endless);
  kinds.clear();
  simulation.step(endless);
  measure_archive([&](ArchiveWriter& archive) { simulation.save(archive); });  // as a job does
  const auto flow = [](std::size_t stages, std::size_t hand_overs) {
    return std::string(4 * stages + 2 * hand_overs, 'f');
  };
  EXPECT_EQ(kinds, flow(4, 0) + "gggg" + flow(3, 1) + "gggg" + flow(3, 1) + "gggg");
  simulation.synchronise();
}

}  // namespace
}  // namespace batchelor::testing
