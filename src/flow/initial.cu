// The initial conditions of the flow. Each overload of mode_of gives the Fourier modes of one kind.
#include <fmt/format.h>

#include <cmath>

#include "batchelor/core/error.hpp"
#include "batchelor/core/overloaded.hpp"
#include "batchelor/device/reduce.hpp"
#include "batchelor/device/transfer.hpp"
#include "batchelor/numerics/formula_field.hpp"
#include "batchelor/numerics/random.hpp"
#include "initial.hpp"

namespace batchelor {
namespace {

namespace kind = flow_initial;

BATCHELOR_PORTABLE Mode mode_of(const kind::Rest& /*rest*/, const Index3& /*m*/,
                                const Real3& /*k*/) {
  return {};
}

BATCHELOR_PORTABLE Mode mode_of(const kind::TaylorGreen& vortex, const Index3& m,
                                const Real3& /*k*/) {
  if (m[0] != 1 || m[1] * m[1] != 1 || m[2] * m[2] != 1) return {};
  return vortex.amplitude / 8 * Mode{{{{0, -1}, {0, double(m[1])}, {}}}};
}

// In the ABC flow each coordinate contributes a sine to the next component of the velocity, in
// cyclic order, and a cosine to the one after that.
BATCHELOR_PORTABLE Mode mode_of(const kind::Abc& abc, const Index3& m, const Real3& /*k*/) {
  const Real3 amplitudes{abc.b, abc.c, abc.a};
  Mode mode;
  for (int d = 0; d < 3; ++d) {
    const int next = (d + 1) % 3;
    const int last = (d + 2) % 3;
    if (m[next] != 0 || m[last] != 0 || (m[d] != abc.mode && m[d] != -abc.mode)) continue;
    mode[next] = {0, (m[d] > 0 ? -0.5 : 0.5) * amplitudes[d]};
    mode[last] = {0.5 * amplitudes[d], 0};
  }
  return mode;
}

struct Drawn {
  double peak;
  ModeNoise noise;
  double scale;
};

BATCHELOR_PORTABLE Mode mode_of(const Drawn& drawn, const Index3& m, const Real3& k) {
  const Mode draw = project(k, {{drawn.noise(m, 0), drawn.noise(m, 1), drawn.noise(m, 2)}});
  const double size = drawn.scale * peaked_amplitude(std::sqrt(squared_length(k)), drawn.peak);
  return size / std::sqrt(inner(draw, draw)) * draw;
}

struct Transformed {
  Spectrum<Mode> spectrum;
  double scale;
  Mode base;  // of the points, which the transform leaves out
};

BATCHELOR_PORTABLE Mode mode_of(const Transformed& field, const Index3& m, const Real3& /*k*/) {
  const Mode mode = field.scale * field.spectrum[m];
  return is_mean(m) ? mode + field.base : mode;
}

// Sets a mode, and returns its share of the energy.
template <class Source>
struct SetMode {
  View<Mode> modes;
  ModeSet set;
  Source source;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& m) const {
    const Real3 k = set.k(m);
    const Mode mode = set.keeps(m) ? project(k, mode_of(source, m, k)) : Mode{};
    modes[m] = mode;
    return {{multiplicity(m) * inner(mode, mode) / 2}};
  }
};

struct EnergyAtPoint {
  FlowWorkspace::Components velocity;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& i) const {
    return {{squared_length(Real3{velocity[0][i], velocity[1][i], velocity[2][i]}) / 2}};
  }
};

struct VelocityAtPoint {
  FlowWorkspace::Components velocity;

  BATCHELOR_PORTABLE Sums<3> operator()(const Index3& i) const {
    return {{velocity[0][i], velocity[1][i], velocity[2][i]}};
  }
};

// A mode's share of the energy after truncation, and before projection.
struct EnergyOfKeptMode {
  ModeSet set;
  Transformed field;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& m) const {
    const Mode mode = set.keeps(m) ? mode_of(field, m, set.k(m)) : Mode{};
    return {{multiplicity(m) * inner(mode, mode) / 2}};
  }
};

template <class Kernel>
double energy_over_ranks(const FlowSite& site, const Box& box, const Kernel& kernel) {
  Sums<1> energy = reduce(site.stream, box, kernel);
  site.runtime.comm().all_reduce(energy.value, Combine::sum);
  return energy.value[0];
}

// Calls fill(d, component) to set each component, and returns the energy. If floats would spend
// their digits on a mean flow, that becomes the base of the views, and they are filled again.
template <class Fill>
double fill_points(const FlowSite& site, FlowWorkspace::Components& points, const Fill& fill) {
  const double scale = 1 / double(site.grid.size());
  const auto fill_all = [&] {
    for (int d = 0; d < 3; ++d) fill(d, points.at(d));
    return scale * energy_over_ranks(site, points[0].box, EnergyAtPoint{points});
  };
  const double energy = fill_all();
  if (site.precision == Precision::fp64) return energy;
  Real3 mean = reduce(site.stream, points[0].box, VelocityAtPoint{points}).value;
  site.runtime.comm().all_reduce(mean, Combine::sum);
  for (double& component : mean) component *= scale;
  if (squared_length(mean) <= energy) return energy;
  for (int d = 0; d < 3; ++d) points.at(d).base = mean.at(d);
  return fill_all();
}

}  // namespace

void check_initial(const FlowSite& site, const FlowInitial& initial) {
  const auto holds = [&](const Index3& m) {
    return site.modes.box().contains(m) && site.modes.keeps(m);
  };
  const auto* abc = std::get_if<kind::Abc>(&initial);
  if (abc != nullptr &&
      !(holds({abc->mode, 0, 0}) && holds({0, abc->mode, 0}) && holds({0, 0, abc->mode}))) {
    throw InputError("flow.initial.mode",
                     fmt::format("dealiasing on this grid removes mode {}", abc->mode));
  }
}

LostEnergy set_initial(const FlowSite& site, const FlowInitial& initial, const ArchiveOpener& open,
                       DistributedFft& fft, FlowWorkspace::Components points,
                       const View<Mode>& modes) {
  const auto set = [&]<class Source>(const Source& source) {
    return energy_over_ranks(site, modes.box, SetMode<Source>{modes, site.modes, source});
  };
  LostEnergy lost;
  const auto set_from_points = [&](const auto& fill) {
    const double stored = fill_points(site, points, fill);
    fft.forward(points[0]);
    const Mode base{{{{points[0].base}, {points[1].base}, {points[2].base}}}};
    const Transformed field{fft.spectrum<Mode>(), 1 / double(site.grid.size()), base};
    const double kept = energy_over_ranks(site, modes.box, EnergyOfKeptMode{site.modes, field});
    const double held = set(field);
    if (stored > 0) lost = {(stored - kept) / stored, (kept - held) / stored};
  };
  std::visit(
      Overloaded{
          [&](const kind::Random& random) {
            Drawn drawn{random.peak_wavenumber, {random.seed, RandomUse::initial_flow}, 1};
            const double energy = set(drawn);
            if (!std::isnormal(energy)) {
              throw InputError("flow.initial.peak_wavenumber",
                               "is so far from the box's wavenumbers that no mode has any energy");
            }
            drawn.scale = std::sqrt(random.energy / energy);
            set(drawn);
          },
          [&](const kind::File& file) {
            const auto archive = open(file.path, "flow.initial.path");
            set_from_points([&](int d, const RealView& component) {
              load_field(*archive, velocity_paths.at(d), site.grid.points, component, site.stream);
            });
          },
          [&](const kind::Formulas& formulas) {
            set_from_points([&](int d, const RealView& component) {
              evaluate_or_refuse(formulas.components.at(d), site.grid, 0, component, site.runtime,
                                 site.stream);
            });
          },
          [&](const auto& closed_form) { set(closed_form); },
      },
      initial);
  return lost;
}

}  // namespace batchelor
