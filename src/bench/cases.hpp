// What the benchmark's measurements share: the case that they time, and the stopwatch.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "batchelor/bench/measurements.hpp"
#include "batchelor/core/stopwatch.hpp"

namespace batchelor {

inline constexpr double endless = std::numeric_limits<double>::infinity();
inline constexpr double forcing_power = 0.1;

// A production case: forced turbulence, an adaptive step and a scalar with a mean gradient. No
// field is zero, since zeros can run faster than real data.
inline SimulationSettings settings_of(const BenchCase& request) {
  const Index cells = request.points / request.refine;
  const auto [x, y, z] = request.cubes;
  return {.grid = {{cells * x, cells * y, cells * z},
                   {two_pi * double(x), two_pi * double(y), two_pi * double(z)}},
          .flow = {.viscosity = 0.7 / double(cells),
                   .initial = flow_initial::Random{},
                   .forcing = forcing::ConstantPower{.power = forcing_power},
                   .precision = request.flow_precision},
          .scalars = {{.name = "dye",
                       .schmidt = double(request.refine * request.refine),
                       .refine = request.refine,
                       .mean_gradient = {0, 0, 1},
                       .initial = scalar_initial::Sine{.mode = {1, 1, 1}},
                       .precision = request.precision}},
          .parallel = request.parallel};
}

// By this time the random initial flow has filled its small scales, and is past its peak of
// dissipation. The scalar waits until then, and costs nothing while it does.
inline constexpr double spin_up_time = 6;

// That case with a scheme for its scalar, and a flow whose resolution is usual for long steps.
SimulationSettings with_scheme(const BenchCase& request, SchemeKind scheme, double start_time);

// Raises an InputError if the device has fewer bytes free than the case needs.
void require_room(const Runtime& runtime, const BenchCase& request, Index needed);

// One coupling, and the same run without it. Spectral scalars are among them only at refine 1.
struct CoupledCase {
  std::string name;
  SimulationSettings with;
  SimulationSettings without;
};
std::vector<CoupledCase> coupled_cases(const SimulationSettings& plain);

template <class Work>
double seconds_of(const Work& work) {
  const Stopwatch watch;
  work();
  return watch.seconds();
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace batchelor
