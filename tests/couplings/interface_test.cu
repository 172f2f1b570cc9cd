// A coupling that the solver has never heard of gets all that the interface promises.
#include "batchelor/flow/add_force.hpp"
#include "batchelor/scalar/add_source.hpp"
#include "support/state.hpp"

namespace batchelor::testing {
namespace {

struct UniformForce {
  double size;

  BATCHELOR_PORTABLE Mode operator()(const Index3& m) const {
    Mode force;
    if (m[0] == 0 && m[1] == 0 && m[2] == 0) force[0].real = size;
    return force;
  }
};

// It varies along y alone, so a flow along x does not carry it.
struct StripedSource {
  double size;
  double spacing;

  BATCHELOR_PORTABLE double operator()(const Index3& i) const {
    return size * (1 + std::sin(double(i[1]) * spacing));
  }
};

// Pushes the fluid with the force `strength` t, and feeds the scalar in proportion to that.
class Pump final : public Coupling, private Force, private Source {
 public:
  Pump(const CouplingContext& context, std::string name, double strength)
      : name_(std::move(name)), strength_(strength), scalar_(context.scalars.front()) {
    context.flow.attach(*this);
    scalar_.sources().others.push_back(this);
  }

  std::string name() const override { return name_; }
  void limit_step(StepSurvey& survey) override {
    survey.reaction_rates.front().most += 10 * strength_;
  }

 private:
  void add_to(ForceSum& sum, double time) override {
    add_force(sum, UniformForce{strength_ * time});
  }
  void add_to(SourceSum& sum, double time) override {
    add_source(sum, StripedSource{strength_ * time, scalar_.grid().spacing(1)});
  }

  std::string name_;
  double strength_;
  Scalar& scalar_;
};

MakeCoupling pump(const std::string& name, double strength) {
  return [=](const CouplingContext& context) {
    return std::make_unique<Pump>(context, name, strength);
  };
}

// Together the pumps give u = 3 t^2 / 2 and theta = u (1 + sin y), which are polynomials in time
// that the scheme integrates exactly. The energy and the variance are shared as 1 to 2.
TEST(Coupling, ForcesAndSourcesAddUpWithTheirOwnTermsInTheBudgets) {
  const SimulationSettings settings{.grid = {{4, 6, 4}},
                                    .flow = {.viscosity = 0},
                                    .scalars = {{.name = "dye", .schmidt = 1, .refine = 2}}};
  Simulation simulation(runtime(), settings, {pump("small", 1), pump("large", 2)});
  simulation.initialise({});
  simulation.step(endless);
  EXPECT_DOUBLE_EQ(simulation.clock().dt(), 0.4 / 30);
  run_until(simulation, 0.4);

  const double u = 1.5 * 0.4 * 0.4;
  const State state = state_of(simulation);
  const Grid& grid = simulation.scalars()[0].grid();
  EXPECT_LT(worst(state[0].box, [&](const Index3& i) { return state[0][i] - u; }), 1e-14);
  EXPECT_LT(worst(state[3].box,
                  [&](const Index3& i) {
                    return state[3][i] - u * (1 + std::sin(position(grid, i)[1]));
                  }),
            1e-14);

  const Ledger& books = *simulation.current_ledger();
  const auto expect_shared = [](const Budget& budget, double total) {
    const std::size_t last = budget.terms.size() - 1;
    EXPECT_EQ(budget.names.at(last - 1), "small");
    EXPECT_EQ(budget.names.at(last), "large");
    EXPECT_NEAR(budget.terms.at(last - 1), total / 3, 1e-14);
    EXPECT_NEAR(budget.terms.at(last), 2 * total / 3, 1e-14);
  };
  expect_shared(books.energy(), u * u / 2);
  expect_shared(books.scalar(0).mean, u);
  expect_shared(books.scalar(0).variance, u * u / 2);
}

TEST(Coupling, AStepIsRefusedWhileAScalarsWorkspaceIsOnLoan) {
  Simulation simulation(runtime(), mixing({8, 6, 6}, 1, 2));
  simulation.initialise({});
  const Derivatives derivatives = simulation.derivatives(simulation.scalars()[0]);
  EXPECT_THROW(simulation.derivatives(simulation.scalars()[0]), Error);
  EXPECT_THROW(simulation.step(endless), Error);
}

}  // namespace
}  // namespace batchelor::testing
