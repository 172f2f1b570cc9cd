// A state with no symmetry whose velocity is known in closed form, and its statistics on the host.
#pragma once

#include <complex>

#include "batchelor/diagnostics/registry.hpp"
#include "batchelor/diagnostics/series.hpp"
#include "batchelor/diagnostics/statistics.hpp"
#include "scalar/reference.hpp"
#include "support/state.hpp"

namespace batchelor::testing {

using Values = std::vector<double>;
using Results = std::map<std::string, Values>;  // whole datasets by path, and columns by name

inline Results results_of(Simulation& simulation, Statistics& statistics) {
  Results results;
  for (const Dataset& dataset : statistics.sample()) {
    HostField<double> whole(Box{{}, dataset.shape});
    HostField<double> covered(whole.box);
    EXPECT_EQ(std::ssize(dataset.values), dataset.local.volume()) << dataset.path;
    for_points(dataset.local, [&](const Index3& i) {
      whole[i] = View(dataset.values.data(), dataset.local)[i];
      covered[i] = 1;
    });
    simulation.runtime().comm().all_reduce(whole.values, Combine::sum);
    simulation.runtime().comm().all_reduce(covered.values, Combine::sum);
    EXPECT_EQ(covered.values, Values(whole.values.size(), 1)) << dataset.path;
    EXPECT_TRUE(results.emplace(dataset.path, whole.values).second) << dataset.path;
  }
  for (const Column& column : measure_series(simulation)) results[column.name] = {column.value};
  return results;
}

// A few plane waves without divergence, of which the first three form a triad.
class Waves {
 public:
  static constexpr int no_slope = -1;
  // With Ly / Lx = 1.5, some modes lie exactly between two shells.
  static constexpr Grid grid{{8, 6, 10}, {5, 7.5, 6}};

  // Component c or its derivative, at point i of the grid `refine` times the flow's: exact, or of
  // the cubic spline through the flow's points.
  static double exact(int c, int slope, const Index3& i) {
    return sum(c, [&](int d, double angle) {
      const auto wave = std::polar(1.0, angle * double(i[d]));
      return d == slope ? std::complex(0.0, angle / grid.spacing(d)) * wave : wave;
    });
  }
  static double spline(int c, int slope, const Index3& i, Index refine) {
    return sum(c, [&](int d, double angle) {
      const double x = double(i[d]) / double(refine);
      std::complex<double> value;
      for (Index knot = Index(x) - 1; knot <= Index(x) + 2; ++knot) {
        const double s = x - double(knot);
        value += std::polar(1.0, angle * double(knot)) *
                 (d == slope ? b_spline_slope(s) / grid.spacing(d) : cubic_b_spline(s));
      }
      return value * 3.0 / (2 + std::cos(angle));
    });
  }

 private:
  static double b_spline_slope(double x) {
    const auto square = [](double y) { return y > 0 ? y * y : 0; };
    return (x < 0 ? 1 : -1) * (square(2 - std::abs(x)) - 4 * square(1 - std::abs(x))) / 2;
  }

  template <class Factor>
  static double sum(int c, const Factor& factor) {
    const int a = (c + 1) % 3;
    const int b = (c + 2) % 3;
    double total = 0;
    for (const Index3& m : {Index3{1, 0, 1}, {1, 1, -3}, {2, 1, -2}, {0, -1, 2}, {1, 0, 0}}) {
      const Real3 k = wavevector(m, grid.fundamental());
      auto wave = std::polar(1.0, 3 * scramble(m, 7));
      for (int d = 0; d < 3; ++d) wave *= factor(d, k[d] * grid.spacing(d));
      total += (k[a] * scramble(m, b) - k[b] * scramble(m, a)) * wave.real();
    }
    return total;
  }
};

inline constexpr double viscosity = 0.03;
inline constexpr Index fine = 3;
inline constexpr Real3 mean_gradient{1, 0.5, -2};

// Skewed noise on top of the flow's imprint, with two spikes that fall outside the PDF's range.
inline double theta_a(const Index3& i) {
  const double spike = i == Index3{5, 7, 11} ? 40 : i == Index3{20, 1, 29} ? -25 : 0;
  return 3 + std::exp(scramble(i)) + 0.2 * Waves::spline(0, Waves::no_slope, i, fine) + spike;
}
inline double theta_b(const Index3& i) { return scramble(i) + scramble(i, 1) - 1; }

inline SimulationSettings waves_settings(const ParallelSettings& parallel = {}) {
  const auto file = [](const char* name) { return scalar_initial::File{"", name}; };
  return {
      .grid = Waves::grid,
      .flow = {viscosity, Dealias::two_thirds, flow_initial::File{}, forcing::ConstantPower{0.1}},
      .scalars = {{"a", 4, fine, mean_gradient, file("a")},
                  {"b", 2, fine, {}, file("b")},
                  {"coarse", 1, 1, {}, file("b")},
                  {"late", 1, fine, {}, file("b"), 100}},
      .parallel = parallel};
}

inline Arrays waves_file() {
  const auto u = [](int c) {
    return [c](const Index3& i) { return Waves::exact(c, Waves::no_slope, i); };
  };
  return {{"/velocity/u", u(0)},
          {"/velocity/v", u(1)},
          {"/velocity/w", u(2)},
          {"/scalars/a/theta", theta_a},
          {"/scalars/b/theta", theta_b}};
}

inline Results results_of(const SimulationSettings& settings, Runtime& on = runtime(),
                          const std::vector<std::string>& groups = statistics_groups(),
                          const StatisticsSettings& sampling = {}) {
  Simulation simulation(on, settings);
  Statistics statistics(simulation, groups, sampling);
  simulation.initialise(open_arrays(waves_file()));
  return results_of(simulation, statistics);
}

// To 1e-12 of each value, or of `floor` if that is larger. NaN matches NaN alone.
inline void expect_close(const Values& found, const Values& expected, const std::string& name,
                         double floor = 1) {
  ASSERT_EQ(found.size(), expected.size()) << name;
  for (std::size_t j = 0; j < found.size(); ++j) {
    if (std::isnan(expected[j]) && std::isnan(found[j])) continue;
    ASSERT_NEAR(found[j], expected[j], 1e-12 * std::max(floor, std::abs(expected[j])))
        << name << "[" << j << "]";
  }
}

}  // namespace batchelor::testing
