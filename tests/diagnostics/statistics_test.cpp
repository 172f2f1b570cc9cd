// What holds for all groups alike: they repeat, agree everywhere, and leave the solution alone.
#include <bit>
#include <numeric>

#include "batchelor/diagnostics/probes.hpp"
#include "sample.hpp"
#include "support/long_tests.hpp"

namespace batchelor::testing {
namespace {

// Odd moments cancel, so each is held to the size of the even ones on either side of it.
void expect_agreement(const Results& found, const Results& expected) {
  ASSERT_EQ(found.size(), expected.size());
  for (const auto& [name, values] : expected) {
    const Values& other = found.at(name);
    if (!name.ends_with("moments") && !name.ends_with("longitudinal") &&
        !name.ends_with("transverse")) {
      expect_close(other, values, name, name.ends_with("/spectrum") ? 1e-6 : 1);
      continue;
    }
    for (std::size_t j = 0; j < values.size(); ++j) {
      const double size = j % 9 % 2 == 0 ? values[j] : std::sqrt(values[j - 1] * values[j + 1]);
      ASSERT_NEAR(other.at(j), values[j], 1e-12 * size) << name << "[" << j << "]";
    }
  }
}

void expect_same_bits(const Results& found, const Results& expected) {
  const auto bits = [](double x) { return std::bit_cast<std::uint64_t>(x); };
  for (const auto& [name, values] : found) {
    EXPECT_TRUE(std::ranges::equal(values, expected.at(name), {}, bits, bits)) << name;
  }
}

Results on_one_rank(DeviceChoice device, const SimulationSettings& settings) {
  const World alone(MPI_COMM_SELF);
  Runtime runtime(alone, device, {});
  return results_of(settings, runtime);
}

TEST(Statistics, AgreeAcrossRankCounts) {
  const Index n = world().size();
  if (n == 1) GTEST_SKIP() << "needs several ranks";
  std::vector<ParallelSettings> cuts{{.layout = Index3{n, 1, 1}},
                                     {.layout = Index3{1, n, 1}},
                                     {.layout = Index3{1, 1, n}},
                                     {.flow_ranks = 1},
                                     {.flow_ranks = int(n) - 1}};
  if (is_covered_by(3)) cuts.erase(cuts.begin(), cuts.end() - 1);
  if (n == 4) cuts.insert(cuts.end(), {{.layout = Index3{2, 2, 1}}, {.layout = Index3{1, 2, 2}}});
  const Results expected = on_one_rank(device_choice(), waves_settings());
  for (const ParallelSettings& cut : cuts) {
    expect_agreement(results_of(waves_settings(cut)), expected);
  }
}

TEST(Statistics, AgreeBetweenGpuAndCpu) {
  if (device_choice() != DeviceChoice::gpu) GTEST_SKIP() << "needs a GPU";
  SimulationSettings settings = waves_settings();
  settings.scalars[2].refine = 16;  // enough points for each thread to take several
  expect_agreement(results_of(settings), on_one_rank(DeviceChoice::cpu, settings));
}

// The cuts pass through cells, differ between the scalars, and leave some pieces one point thick.
TEST(Statistics, DoNotDependOnThePieces) {
  if (is_covered_by(3)) GTEST_SKIP() << "fewer ranks cover it";
  Simulation simulation(runtime(), waves_settings());
  Statistics statistics(simulation, statistics_groups());
  Probes probes(simulation, {{1, 2, 3}, {4.9, 0, 0.1}});
  simulation.initialise(open_arrays(waves_file()));
  const auto measure = [&] {
    Results results = results_of(simulation, statistics);
    for (const Column& column : probes.measure()) results[column.name] = {column.value};
    return results;
  };
  const Results whole = measure();
  simulation.scalars()[0].cut_into({2, 5, 4});
  simulation.scalars()[1].cut_into({5, 1, 7});
  simulation.scalars()[2].cut_into({1, 7, 3});
  const Pieces pieces = simulation.scalars()[0].pieces();
  EXPECT_GT(std::distance(pieces.begin(), pieces.end()), 1);
  expect_agreement(measure(), whole);
}

// Two scalars on a grid that is tall enough for long steps to lend only a part of a block. A float
// holds their values exactly, even about their large mean.
Results of_tall_scalars(SchemeKind scheme, Precision precision, const Index3& layout,
                        const std::vector<std::string>& groups, bool expects_parts) {
  SimulationSettings settings{.grid = {{4, 4, 160}, {1, 2, 9}},
                              .flow = {.viscosity = 0.1, .initial = flow_initial::Random{0.3, 1.5}},
                              .parallel = {.layout = layout}};
  for (const char* name : {"a", "b"}) {
    settings.scalars.push_back({.name = name,
                                .schmidt = 1,
                                .refine = 3,
                                .mean_gradient = mean_gradient,
                                .initial = scalar_initial::File{"", name},
                                .precision = precision,
                                .scheme = scheme});
  }
  Simulation simulation(runtime(), settings);
  Statistics statistics(simulation, groups);
  const auto noise = [](Index salt) {
    return [salt](const Index3& i) {
      return 2 + std::round(1024 * (scramble(i) + scramble(i, salt))) / 1024;
    };
  };
  simulation.initialise(
      open_arrays({{"/scalars/a/theta", noise(1)}, {"/scalars/b/theta", noise(2)}}));
  EXPECT_EQ(simulation.derivatives(simulation.scalars()[0]).workspace().parts > 1, expects_parts);
  Results results = results_of(simulation, statistics);
  std::erase_if(results, [](const auto& entry) { return !entry.first.starts_with("/"); });
  return results;
}

TEST(Statistics, DoNotDependOnTheSizeOfTheWorkspace) {
  const Index n = world().size();
  std::vector<std::string> groups = default_statistics_groups();
  groups.insert(groups.end(),
                {"line_spectra", "axisymmetric_spectra", "joint_pdfs", "conditional_diffusion"});
  const Results expected =
      of_tall_scalars(SchemeKind::runge_kutta, Precision::fp64, {1, n, 1}, groups, false);
  const Index3 layout = n == 4 ? Index3{2, 1, 2} : Index3{n, 1, 1};
  expect_agreement(
      of_tall_scalars(SchemeKind::semi_lagrangian, Precision::fp64, layout, groups, true),
      expected);

  const Results single = of_tall_scalars(SchemeKind::semi_lagrangian, Precision::fp32, layout,
                                         {"spectra", "moments", "pairs"}, true);
  for (const char* name :
       {"/scalars/a/spectrum", "/scalars/a/absolute_gradient_moments", "/pairs/a/b/covariance"}) {
    for (std::size_t j = 0; j < expected.at(name).size(); ++j)
      ASSERT_NEAR(single.at(name).at(j), expected.at(name)[j], 2e-6 * expected.at(name)[j])
          << name << j;
  }
}

TEST(Statistics, ReserveAWholeWorkspaceIfAGroupNeedsOne) {
  const Index3 layout{world().size(), 1, 1};
  expect_agreement(
      of_tall_scalars(SchemeKind::semi_lagrangian, Precision::fp64, layout, {"transfer"}, false),
      of_tall_scalars(SchemeKind::runge_kutta, Precision::fp64, layout, {"transfer"}, false));
}

// The stride divides neither the grid nor the blocks, and leaves some ranks without a line.
TEST(Statistics, TakeIncrementsOnTheLinesOfTheStride) {
  constexpr Index stride = 7;
  const Index n = world().size();
  const Grid grid = Waves::grid.refined(fine);
  for (const Index3& layout : {Index3{n, 1, 1}, Index3{1, n, 1}}) {
    const Results results =
        results_of(waves_settings({.layout = layout}), runtime(),
                   {"structure_functions", "increment_pdfs", "velocity_structure_functions"},
                   {.line_stride = stride});
    for (int axis = 0; axis < 3; ++axis) {
      const std::string name{char('x' + axis)};
      const std::string group = "/scalars/a/structure_functions_" + name;
      const auto means = [&](const Grid& on, const auto& term) {
        double sum = 0;
        double points = 0;
        for_points(on.box(), [&](const Index3& i) {
          if (i.at((axis + 1) % 3) % stride != 0 || i.at((axis + 2) % 3) % stride != 0) return;
          Index3 j = i;
          j.at(axis) = (i.at(axis) + 3) % on.points.at(axis);  // the third separation
          sum += term(i, j);
          points += 1;
        });
        return std::array{sum / points, points};
      };
      const auto square = [](const Index3& i, const Index3& j) {
        return std::pow(theta_a(j) - theta_a(i), 2);
      };
      const auto mixed = [&](const Index3& i, const Index3& j) {
        return square(i, j) * (Waves::spline(axis, Waves::no_slope, j, fine) -
                               Waves::spline(axis, Waves::no_slope, i, fine));
      };
      const auto of_flow = [&](const Index3& i, const Index3& j) {
        return std::pow(
            Waves::exact(axis, Waves::no_slope, j) - Waves::exact(axis, Waves::no_slope, i), 2);
      };
      const std::string pdf = "/scalars/a/increment_" + name + "_pdf";
      const Values& counts = results.at(pdf + "/counts");
      const double counted = std::accumulate(counts.begin(), counts.end(), 0.0) /
                             double(results.at(pdf + "/scale").size());
      expect_close(
          {results.at(group + "/moments").at(2 * 9 + 2), results.at(group + "/yaglom").at(2),
           results.at("/velocity/structure_functions_" + name + "/longitudinal").at(2 * 9 + 2),
           counted, results.at(group + "/line_stride").at(0),
           results.at(pdf + "/line_stride").at(0)},
          {means(grid, square)[0], means(grid, mixed)[0], means(Waves::grid, of_flow)[0],
           means(grid, square)[1], stride, stride},
          group);
    }
  }
}

TEST(Statistics, RepeatBitForBitWhicheverGroupsAreChosen) {
  if (is_covered_by(3)) GTEST_SKIP() << "fewer ranks cover it";
  Simulation simulation(runtime(), waves_settings());
  Statistics statistics(simulation, statistics_groups());
  simulation.initialise(open_arrays(waves_file()));
  const Results first = results_of(simulation, statistics);
  expect_same_bits(results_of(simulation, statistics), first);

  Results together;
  for (const std::string& group : statistics_groups()) {
    together.merge(results_of(waves_settings(), runtime(), {group}));
  }
  EXPECT_EQ(together.size(), first.size());
  expect_same_bits(together, first);
}

TEST(Statistics, LeaveTheFieldsBitIdentical) {
  if (is_covered_by(3)) GTEST_SKIP() << "fewer ranks cover it";
  for (const Dealias rule : {Dealias::two_thirds, Dealias::phase_shift}) {
    SimulationSettings settings = mixing({8, 6, 10}, 1, 2);
    settings.flow.dealias = rule;
    if (rule == Dealias::phase_shift) {
      settings.flow.forcing = forcing::Stochastic{0.1, 0.5};
      settings.parallel.flow_ranks = world().size() / 2;
    }
    constexpr int steps = 4;
    const State unobserved = state_after(steps, settings);
    for (const int every : {1, 3}) {
      Simulation simulation(runtime(), settings);
      Statistics statistics(simulation, statistics_groups());
      simulation.initialise({});
      for (int n = 0; n < steps; ++n) {
        if (n % every == 0) {
          statistics.sample();
          measure_series(simulation);
        }
        simulation.step(endless);
      }
      EXPECT_EQ(largest_difference(state_of(simulation), unobserved), 0);
    }
  }
}

TEST(Statistics, AreNanWhereUndefinedAndAbsentBeforeAScalarStarts) {
  const Results results = results_of(
      {.grid = Waves::grid,
       .flow = {.viscosity = 0.1},
       .scalars = {{"a", 1, 2}, {"b", 1, 2}, {"late", 1, 2, {}, scalar_initial::Sine{}, 1}}});
  for (const char* name :
       {"taylor_reynolds", "kmax_eta", "a.time_scale_ratio", "/velocity/enstrophy_pdf/counts",
        "/scalars/a/gradient_skewness", "/scalars/a/mixed_skewness", "/scalars/a/theta_pdf/counts",
        "/scalars/a/conditional_dissipation/means", "/scalars/a/alignment/mean_squared_cosine",
        "/scalars/a/resolution_map", "/pairs/a/b/correlation"}) {
    EXPECT_TRUE(std::ranges::all_of(results.at(name), [](double x) { return std::isnan(x); }))
        << name;
  }
  EXPECT_EQ(results.at("/scalars/a/moments"), (Values{1, 0, 0, 0, 0, 0, 0, 0, 0}));
  for (const auto& [name, values] : results) {
    if (name.find("late") == std::string::npos) continue;
    EXPECT_TRUE(name.starts_with("late.") && values == Values{0}) << name;
  }
}

TEST(Statistics, KeepAFaintShellBesideAStrongOne) {
  SimulationSettings settings{.grid = {{8, 8, 8}},
                              .flow = {.viscosity = 0.1},
                              .scalars = {{"a", 1, 2, {}, scalar_initial::File{"", "a"}}}};
  Simulation simulation(runtime(), settings);
  Statistics statistics(simulation, {"spectra"});
  simulation.initialise(open_arrays({{"/scalars/a/theta", [](const Index3& i) {
                                        return std::sin(two_pi * double(i[0]) / 16) +
                                               1e-12 * std::cos(two_pi * double(7 * i[2]) / 16);
                                      }}}));
  const Values spectrum = results_of(simulation, statistics).at("/scalars/a/spectrum");
  EXPECT_NEAR(spectrum[1], 0.5, 1e-15);
  EXPECT_NEAR(spectrum[7], 0.5e-24, 1e-27);  // the field's own round-off is 1e-4 of this wave
}

// Lines longer than a warp, and more than the map's 32 tiles of 8 points.
TEST(Statistics, MatchASineOnLongLines) {
  const Results results =
      results_of({.grid = {{4, 6, 150}, {1, 2, 3}},
                  .flow = {.viscosity = 0.1},
                  .scalars = {{"a", 1, 2, {}, scalar_initial::Sine{2, {0, 0, 75}, two_pi / 4}},
                              {"b", 1, 2, {}, scalar_initial::Sine{2, {0, 0, 7}, 0.3}}}});
  expect_close(results.at("/scalars/a/resolution_map"), Values(32, std::sqrt(2.0) / 16), "map");
  const Values& separation = results.at("/scalars/b/structure_functions_z/separation");
  expect_close(separation,
               {0.01, 0.02, 0.03, 0.04, 0.06, 0.08, 0.12, 0.16, 0.24, 0.32, 0.48, 0.64, 0.96, 1.28},
               "separation");
  Values moments;
  for (const double r : separation) {
    const double m2 = 4 * (1 - std::cos(7 * two_pi / 3 * r));
    moments.insert(moments.end(), {1, 0, m2, 0, 1.5 * std::pow(m2, 2), 0, 2.5 * std::pow(m2, 3), 0,
                                   4.375 * std::pow(m2, 4)});
  }
  const std::string path = "/scalars/b/structure_functions_z/moments";
  expect_agreement({{path, results.at(path)}}, {{path, moments}});
}

TEST(Statistics, RefuseAnUnknownGroup) {
  Simulation simulation(runtime(), waves_settings());
  EXPECT_NE(refusal([&] { Statistics(simulation, {"spectrum"}); }).find("\"spectrum\"; the groups"),
            std::string::npos);
}

TEST(Statistics, TakeAllTheirMemoryAtTheStart) {
  Runtime fresh(world(), device_choice(), {.transport = TransportChoice::mpi});
  Simulation simulation(fresh, mixing({8, 6, 10}, 2, 2));
  simulation.initialise({});
  Statistics statistics(simulation, statistics_groups());
  // The peak may lie above what is now held; this lifts what is held above the peak.
  const Buffer<char> ballast(fresh.device(), fresh.device().peak_bytes());
  const Index before = fresh.device().peak_bytes();
  statistics.sample();
  measure_series(simulation);
  EXPECT_EQ(fresh.device().peak_bytes(), before);
}

TEST(Statistics, AddAtMostFifteenPercentToTheMemoryPlanned) {
  struct Job {
    Index points;
    Index refine;
    int ranks;
  };
  for (const auto& [points, refine, ranks] :
       {Job{128, 8, 1}, {128, 8, 2}, {128, 8, 8}, {256, 8, 8}, {1024, 8, 512}, {512, 1, 1}}) {
    Runtime planner(0, ranks);
    Simulation simulation(planner, {.grid = {{points, points, points}},
                                    .flow = {.viscosity = 0.1},
                                    .scalars = {{"a", 1, refine}}});
    const auto solver = double(planner.device().peak_bytes());
    const Statistics statistics(simulation, statistics_groups());
    const double extra = double(planner.device().peak_bytes()) / solver - 1;
    EXPECT_GT(extra, 0);
    EXPECT_LE(extra, 0.15) << points << " points, refine " << refine << ", ranks " << ranks;
  }
}

TEST(Statistics, LeaveALongStepScalarOfFloatsWithinSixBytesAPoint) {
  Runtime planner(0, 1);
  Simulation simulation(planner, {.grid = {{128, 128, 128}},
                                  .flow = {.viscosity = 0.1},
                                  .scalars = {{.name = "a",
                                               .schmidt = 1,
                                               .refine = 8,
                                               .precision = Precision::fp32,
                                               .scheme = SchemeKind::semi_lagrangian}}});
  const Statistics statistics(simulation, {"spectra", "moments", "pdfs"});
  EXPECT_LE(planner.device().peak_bytes(), 6 * simulation.scalars()[0].grid().size());
}

}  // namespace
}  // namespace batchelor::testing
