#include "batchelor/diagnostics/series.hpp"

#include "batchelor/device/reduce.hpp"

namespace batchelor {
namespace {

struct EnergyAndEnstrophy {
  View<const Mode> velocity;
  ModeSet set;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& m) const {
    const double energy = multiplicity(m) * inner(velocity[m], velocity[m]) / 2;
    return {{energy, squared_length(set.k(m)) * energy}};
  }
};

struct VarianceAndGradient {
  View<const double> theta;
  View<const double> squared_gradient;
  double mean;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& i) const {
    const double departure = theta[i] - mean;
    return {{departure * departure, squared_gradient[i]}};
  }
};

void add_flow(Flow& flow, Courier& courier, std::vector<Column>& row) {
  Sums<2> sums = reduce(flow.site().stream, flow.modes().box,
                        EnergyAndEnstrophy{flow.modes(), flow.site().modes});
  courier.all_reduce(sums.value, Combine::sum);
  row.push_back({"energy", sums.value[0]});
  row.push_back({"enstrophy", sums.value[1]});
  row.push_back({"dissipation", 2 * flow.settings().viscosity * sums.value[1]});
}

// A scalar that has not started costs nothing, and its columns are zero.
void add_scalar(Scalar& scalar, Stream& stream, Courier& courier, std::vector<Column>& row) {
  double mean = 0;
  Sums<2> sums;
  if (scalar.started()) {
    mean = scalar.mean();
    sums = reduce(stream, scalar.theta().box,
                  VarianceAndGradient{scalar.theta(), scalar.squared_gradient(), mean});
    courier.all_reduce(sums.value, Combine::sum);
  }
  const std::string& name = scalar.settings().name;
  const auto points = double(scalar.grid().size());
  row.push_back({name + ".mean", mean});
  row.push_back({name + ".variance", sums.value[0] / points});
  row.push_back({name + ".dissipation", 2 * scalar.diffusivity() * sums.value[1] / points});
}

}  // namespace

std::vector<Column> measure_series(Simulation& simulation) {
  Courier& courier = simulation.runtime().courier();
  std::vector<Column> row;
  add_flow(simulation.flow(), courier, row);
  for (Scalar& scalar : simulation.scalars()) add_scalar(scalar, simulation.stream(), courier, row);
  return row;
}

}  // namespace batchelor
