#include "support/state.hpp"

namespace batchelor::testing {
namespace {

// With a mean flow through the mean gradient, so that every term of every budget is at work.
struct Trial {
  Simulation simulation;

  Trial(SimulationSettings settings, int steps)
      : simulation(runtime(), with_steps(std::move(settings), steps)) {
    Arrays file;
    for (int d = 0; d < 3; ++d) {
      file[std::string("/velocity/") + "uvw"[d]] = [d](const Index3& i) {
        return 0.2 * d + scramble(i, d);
      };
    }
    simulation.initialise(open_arrays(file));
    for (int n = 0; n < steps; ++n) simulation.step(endless);
  }

  static SimulationSettings with_steps(SimulationSettings settings, int steps) {
    settings.flow.initial = flow_initial::File{};
    settings.stepping.dt = 0.4 / steps;
    return settings;
  }

  const Ledger& books() { return *simulation.current_ledger(); }

  // Of the energy, then of each scalar's variance.
  std::array<double, 3> residuals() {
    const auto variance = [&](std::size_t i) {
      return books().scalar(i).variance.residual(simulation.scalars()[i].variance());
    };
    return {books().energy().residual(simulation.flow().energy()), variance(0), variance(1)};
  }
  double mean_residual(std::size_t i) {
    return books().scalar(i).mean.residual(simulation.scalars()[i].mean());
  }
};

TEST(Ledger, ResidualsAreTimeErrorAlone) {
  SimulationSettings settings = mixing({12, 10, 8}, 1, 3);
  settings.scalars[1].start_time = 0.1;
  for (const ForcingSettings& kind :
       {ForcingSettings{forcing::ConstantPower{0.1}}, {forcing::FrozenShells{}}}) {
    settings.flow.forcing = kind;
    const auto coarse = Trial(settings, 32).residuals();
    Trial fine(settings, 64);
    for (std::size_t i = 0; i < 3; ++i) {
      EXPECT_NEAR(std::log2(coarse.at(i) / fine.residuals().at(i)), 4, 0.15) << "budget " << i;
    }
    EXPECT_NEAR(fine.mean_residual(0), 0, 1e-14);
    EXPECT_NEAR(fine.mean_residual(1), 0, 1e-14);
    EXPECT_GT(std::abs(fine.books().scalar(1).mean.terms[1]),
              1e-8);  // advection's is not round-off
  }
}

TEST(Ledger, TermsEqualTheirClosedForms) {
  Trial forced(mixing({12, 10, 8}, 1, 2), 8);
  EXPECT_NEAR(forced.books().energy().terms[0], 0.1 * 0.4, 1e-14);

  // A decaying ABC flow loses its energy to viscosity; in fluid at rest a sine only diffuses.
  SimulationSettings settings{.grid = {{8, 8, 8}},
                              .flow = {.viscosity = 0.1, .initial = flow_initial::Abc{}},
                              .stepping = {.dt = 0.005}};
  const auto books_after = [&](const auto& check) {
    Simulation simulation(runtime(), settings);
    simulation.initialise({});
    for (int n = 0; n < 10; ++n) simulation.step(endless);
    check(*simulation.current_ledger(), simulation);
  };
  books_after([](const Ledger& books, Simulation&) {
    EXPECT_NEAR(books.energy().terms[1], 1.5 * std::expm1(-2 * 0.1 * 0.05), 1e-14);
  });
  settings.flow.initial = flow_initial::Rest{};
  settings.scalars = {{"dye", 2, 8, {}, scalar_initial::Sine{2, {1, 1, 1}, 0.3, 5}}};
  books_after([](const Ledger& books, Simulation& simulation) {
    const double rate = 2 * 0.05 * 3;
    EXPECT_NEAR(books.scalar(0).variance.terms[2], 2 * std::expm1(-rate * 0.05), 1e-13);
    EXPECT_NEAR(variance_sink(simulation, simulation.scalars()[0]),
                rate * 2 * std::exp(-rate * 0.05), 1e-12);
  });
}

TEST(Ledger, ALeakShowsInTheResiduals) {
  Trial run(mixing({12, 10, 8}, 1, 2), 32);
  Scalar& scalar = run.simulation.scalars()[0];
  const double energy = run.simulation.flow().energy();
  const double variance = scalar.variance();
  const double mean = scalar.mean();
  const auto theta = download(scalar.theta(), run.simulation.stream());
  upload(scalar.theta(), run.simulation.stream(),
         [&](const Index3& i) { return 0.999 * theta[i]; });
  run.simulation.flow().advance({0, 0, 0, 1}, {0.01});  // viscosity that nobody books
  const double energy_leak = run.simulation.flow().energy() - energy;
  EXPECT_LT(energy_leak, -1e-4);
  EXPECT_NEAR(run.residuals()[0], energy_leak, 1e-8);
  EXPECT_NEAR(run.residuals()[1], (0.999 * 0.999 - 1) * variance, 1e-8);
  EXPECT_NEAR(run.mean_residual(0), -0.001 * mean, 1e-14);
}

TEST(Ledger, KeepingItChangesNoBit) {
  SimulationSettings settings = mixing({18, 10, 8}, 3, 8);
  const State kept = state_after(3, settings);
  settings.budgets = false;
  EXPECT_EQ(largest_difference(state_after(3, settings), kept), 0);
}

TEST(Ledger, AgreesBetweenDevicesAndRankCounts) {
  const auto terms = [](Runtime& on, int flow_ranks) {
    SimulationSettings settings = mixing({18, 10, 8}, 1, 4);
    settings.parallel.flow_ranks = flow_ranks;
    Simulation simulation(on, settings);
    simulation.initialise({});
    for (int n = 0; n < 5; ++n) simulation.step(endless);
    const Ledger& books = *simulation.current_ledger();
    std::vector<double> all(books.energy().terms.begin(), books.energy().terms.end());
    for (const ScalarBudgets& scalar : {books.scalar(0), books.scalar(1)}) {
      all.insert(all.end(), scalar.mean.terms.begin(), scalar.mean.terms.end());
      all.insert(all.end(), scalar.variance.terms.begin(), scalar.variance.terms.end());
    }
    return all;
  };
  const World alone(MPI_COMM_SELF);
  Runtime one_cpu(alone, DeviceChoice::cpu, {});
  const std::vector<double> expected = terms(one_cpu, 0);
  for (const int flow_ranks : {0, std::min(1, world().size() - 1)}) {
    const std::vector<double> found = terms(runtime(), flow_ranks);
    for (std::size_t i = 0; i < found.size(); ++i) EXPECT_NEAR(found[i], expected[i], 1e-12);
    EXPECT_EQ(terms(runtime(), flow_ranks), found);
  }
}

}  // namespace
}  // namespace batchelor::testing
