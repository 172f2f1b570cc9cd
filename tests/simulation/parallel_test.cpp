#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>
#include <thread>

#include "batchelor/planning/plan.hpp"
#include "support/long_steps.hpp"
#include "support/long_tests.hpp"

namespace batchelor::testing {
namespace {

constexpr int steps = 20;

class Parallel : public ::testing::Test {
  void SetUp() override {
    if (world().size() == 1) GTEST_SKIP() << "needs several ranks";
  }
};

// The first rank runs alone, and tells the others what it found.
State on_one_rank(SimulationSettings settings, const Arrays& file = {}, int count = steps) {
  State state(3, HostField<double>(settings.grid.box()));
  for (const ScalarSettings& scalar : settings.scalars) {
    state.emplace_back(settings.grid.refined(scalar.refine).box());
  }
  if (world().is_root()) {
    const World alone(MPI_COMM_SELF);
    Runtime runtime(alone, device_choice(), {});
    settings.parallel = {};
    state = state_after(count, settings, runtime, file);
  }
  for (HostField<double>& field : state) world().all_reduce(field.values, Combine::sum);
  return state;
}

void expect_one_rank_fields(SimulationSettings settings, const std::vector<ParallelSettings>& cuts,
                            const Arrays& file = {}, int count = steps) {
  const State whole = on_one_rank(settings, file, count);
  for (const ParallelSettings& cut : cuts) {
    settings.parallel = cut;
    const Decomposition made(settings.grid.points, world().size(), cut);
    EXPECT_LT(largest_difference(state_after(count, settings, runtime(), file), whole), 1e-12)
        << fmt::format("cells {}, layout {}, flow_ranks {}", made.cells(), made.layout(),
                       cut.flow_ranks);
  }
}

// First with blocks thinner than 8 points, then with blocks thicker than 64. The cells do not
// divide evenly among more than two ranks.
TEST_F(Parallel, EachAxisCutAlone) {
  if (is_covered_by(3)) GTEST_SKIP() << "fewer ranks cover it";
  const Index ranks = world().size();
  for (int axis = 0; axis < 3; ++axis) {
    Index3 cells{4, 4, 4};
    Index3 layout{1, 1, 1};
    cells[axis] = 6 * ranks + 2;
    layout[axis] = ranks;
    expect_one_rank_fields(mixing(cells, 1, 2), {{.layout = layout}});
    cells[axis] = 34 * ranks + 2;
    expect_one_rank_fields(mixing(cells, 1, 2), {{.layout = layout}});
  }
}

TEST_F(Parallel, SeveralAxesCutTogether) {
  const std::map<int, std::vector<Index3>> layouts{{4, {{2, 2, 1}, {1, 2, 2}, {2, 1, 2}}},
                                                   {6, {{3, 2, 1}, {2, 1, 3}}},
                                                   {8, {{2, 2, 2}, {1, 4, 2}}}};
  if (!layouts.contains(world().size())) GTEST_SKIP() << "needs 4, 6 or 8 ranks";
  std::vector<ParallelSettings> cuts;
  for (const Index3& layout : layouts.at(world().size())) cuts.push_back({.layout = layout});
  expect_one_rank_fields(mixing({10, 6, 8}, 1, 4), cuts);
}

TEST_F(Parallel, TheFlowOnRanksOfItsOwn) {
  if (is_covered_by(6)) GTEST_SKIP() << "fewer ranks cover it";
  std::vector<ParallelSettings> cuts{{}, {.flow_ranks = 1}};
  if (world().size() > 2) cuts.push_back({.flow_ranks = world().size() - 2});
  SimulationSettings settings = mixing({10, 6, 8}, 1, 3);
  settings.flow.forcing = forcing::FrozenShells{};
  settings.scalars[1].initial = scalar_initial::Copy{"a"};
  settings.scalars[1].start_time = 0.3;
  expect_one_rank_fields(settings, cuts);
  settings.flow.dealias = Dealias::phase_shift;
  settings.flow.forcing = forcing::Stochastic{0.1, 0.5};
  expect_one_rank_fields(settings, {cuts.back()});
}

TEST_F(Parallel, SinglePrecisionAgreesToItsRoundOff) {
  if (is_covered_by(3)) GTEST_SKIP() << "fewer ranks cover it";
  SimulationSettings settings = mixing({10, 6, 8}, 1, 3);
  for (ScalarSettings& scalar : settings.scalars) scalar.precision = Precision::fp32;
  EXPECT_LT(largest_difference(state_after(steps, settings), on_one_rank(settings)), 2e-5);
}

// The mean flow carries the fluid over blocks that are one or two cells thick.
TEST_F(Parallel, LongStepsWithShiftsThatCrossBlocks) {
  const Index ranks = world().size();
  SimulationSettings settings = with_long_steps(mixing({10, 8, 8}, 1, 4));
  settings.flow.initial = flow_initial::File{};
  std::vector<ParallelSettings> cuts{
      {}, {.layout = Index3{ranks, 1, 1}}, {.layout = Index3{1, 1, ranks}}, {.flow_ranks = 1}};
  if (ranks % 2 == 0) cuts.push_back({.layout = Index3{1, ranks / 2, 2}});
  expect_one_rank_fields(settings, cuts, swept_flow(settings.grid), 4);
}

TEST_F(Parallel, LongStepsOnThickBlocksBesideRungeKutta) {
  if (is_covered_by(3)) GTEST_SKIP() << "fewer ranks cover it";
  const Index ranks = world().size();
  SimulationSettings settings = with_long_steps(mixing({4, 24 * ranks + 2, 4}, 1, 4));
  settings.flow.forcing = forcing::Stochastic{0.1, 0.5};
  settings.scalars[0].scheme = SchemeKind::runge_kutta;
  expect_one_rank_fields(settings, {{.layout = Index3{1, ranks, 1}}}, {}, 4);
}

class CountingTransport final : public Transport {
 public:
  CountingTransport(std::unique_ptr<Transport> inner, Index& bytes)
      : inner_(std::move(inner)), bytes_(bytes) {}

  void prepare(const Messages& messages) override { inner_->prepare(messages); }
  void exchange(const Messages& messages, Stream& stream) override {
    for (const Message& message : messages.sends) bytes_ += message.bytes;
    inner_->exchange(messages, stream);
  }

 private:
  std::unique_ptr<Transport> inner_;
  Index& bytes_;
};

TEST_F(Parallel, ThePlanKnowsTheBytesSent) {
  Index bytes = 0;
  Runtime counted(world(), device_choice(), {.transport = transport_choice(), .overlap = false},
                  [&](std::unique_ptr<Transport> inner) {
                    return std::make_unique<CountingTransport>(std::move(inner), bytes);
                  });
  using enum TransformChoice;
  for (const auto& [refine, transforms] :
       {std::pair(1, library), {3, library}, {1, fused}, {3, fused}}) {
    SimulationSettings settings = mixing({10, 6, 8}, 1, refine);
    settings.parallel.transforms = transforms;
    settings.scalars[1].precision = Precision::fp32;
    if (refine == 3) settings.scalars[0].buoyancy = {1, 0, 1};
    if (refine == 1) settings.flow.dealias = Dealias::phase_shift;
    Simulation simulation(counted, settings);
    simulation.initialise({});
    bytes = 0;
    simulation.step(endless);
    const Plan plan = plan_simulation(settings, world().size());
    if (world().is_root()) {
      EXPECT_EQ(bytes, 5 * (plan.cost.faces.bytes + plan.cost.flow.bytes));
    }
    simulation.synchronise();
  }

  // The plan of a long step is for shifts of up to 1.5 cells along each axis. On these grids,
  // those of 1.15 cells span as many points.
  SimulationSettings settings = with_long_steps(mixing({10, 6, 8}, 1, 2));
  settings.flow = {.initial = flow_initial::File{}};
  settings.stepping.dt = 1;
  const Grid& grid = settings.grid;
  Simulation simulation(counted, settings);
  simulation.initialise(open_arrays(velocity_file(grid, [&](const Real3& /*x*/) {
    return Real3{1.15 * grid.spacing(0), 1.15 * grid.spacing(1), -1.15 * grid.spacing(2)};
  })));
  for (int step = 0; step < 2; ++step) {
    bytes = 0;
    simulation.step(endless);
    simulation.synchronise();
  }
  const Cost cost = plan_simulation(settings, world().size()).cost;
  if (world().is_root()) {
    EXPECT_EQ(bytes,
              10 * cost.flow.bytes + cost.long_step.ghosts.bytes + cost.long_step.flow.bytes);
  }
}

// Holds each exchange back, before and after, for a time that differs from rank to rank.
class DelayingTransport final : public Transport {
 public:
  explicit DelayingTransport(std::unique_ptr<Transport> inner) : inner_(std::move(inner)) {}

  void prepare(const Messages& messages) override { inner_->prepare(messages); }
  void exchange(const Messages& messages, Stream& stream) override {
    dawdle();
    inner_->exchange(messages, stream);
    dawdle();
  }

 private:
  void dawdle() {
    if (random_() % 8 == 0)
      std::this_thread::sleep_for(std::chrono::microseconds(random_() % 1500));
  }

  std::unique_ptr<Transport> inner_;
  std::minstd_rand random_{unsigned(world().rank() + 1)};
};

// More than four ranks add only their layouts, which a few steps exercise.
TEST_F(Parallel, OverlapAndDelaysChangeNoBit) {
  const int count = is_covered_by(4) ? 4 : steps;
  const ParallelSettings chosen{.transport = transport_choice()};
  Runtime in_line(world(), device_choice(), {.transport = chosen.transport, .overlap = false});
  Runtime delayed(world(), device_choice(), chosen, [](std::unique_ptr<Transport> inner) {
    return std::make_unique<DelayingTransport>(std::move(inner));
  });
  SimulationSettings settings = mixing({10, 6, 8}, 1, 3);
  for (const int flow_ranks : {0, 1}) {
    settings.parallel.flow_ranks = flow_ranks;
    if (flow_ranks == 0 && world().size() == 8) settings.parallel.layout = Index3{2, 2, 2};
    if (flow_ranks == 1) settings.parallel.layout.reset();
    const State overlapped = state_after(count, settings);
    EXPECT_EQ(largest_difference(state_after(count, settings, in_line), overlapped), 0);
    EXPECT_EQ(largest_difference(state_after(count, settings, delayed), overlapped), 0);
  }
}

// The seventeenth step begins by reading the single-precision scalar, whose passes are then due.
TEST_F(Parallel, PassesThatArePutOffChangeNoBit) {
  if (is_covered_by(3)) GTEST_SKIP() << "fewer ranks cover it";
  Runtime in_line(world(), device_choice(), {.transport = transport_choice(), .overlap = false});
  SimulationSettings settings = with_long_steps(mixing({10, 8, 8}, 1, 2));
  settings.scalars[1].precision = Precision::fp32;
  settings.scalars.push_back({"c", 8, 2, {}, scalar_initial::Copy{"b"}});
  settings.scalars[2].start_time = 0.3;
  EXPECT_EQ(largest_difference(state_after(18, settings, in_line), state_after(18, settings)), 0);
}

TEST_F(Parallel, TheFlowOnSlabsOrPencilsAsTheDeckSays) {
  if (world().size() != 4) GTEST_SKIP() << "needs 4 ranks";
  const auto layout_for = [](FlowLayoutChoice choice) {
    SimulationSettings settings = mixing({12, 12, 12}, 1, 1);
    settings.parallel.flow_layout = choice;
    return plan_simulation(settings, 4).flow_layout;
  };
  EXPECT_EQ(layout_for(FlowLayoutChoice::slabs), (Index3{1, 1, 4}));
  EXPECT_EQ(layout_for(FlowLayoutChoice::pencils), (Index3{1, 2, 2}));
  std::vector<ParallelSettings> cuts;
  for (const TransformChoice transforms : {TransformChoice::fused, TransformChoice::library}) {
    for (const FlowLayoutChoice choice : {FlowLayoutChoice::slabs, FlowLayoutChoice::pencils})
      cuts.push_back({.transforms = transforms, .flow_layout = choice});
  }
  expect_one_rank_fields(mixing({12, 12, 12}, 1, 1), cuts, {}, 2);
}

}  // namespace
}  // namespace batchelor::testing
