#include "load_spectrum.hpp"

#include "batchelor/device/for_each.hpp"

namespace batchelor {
namespace {

// There is a thread for each component of each mode, so that neighbouring threads write
// neighbouring memory. i is (3 m_x + component, m_y, m_z).
template <class Value>
struct LoadComponent {
  Spectrum<Mode> spectrum;
  Value value;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const Index3 m{unsigned(i[0]) / 3, i[1], i[2]};
    const auto d = int(i[0] - 3 * m[0]);
    spectrum.planes.write(m, d, value(m, d));
  }
};

template <class Value>
void load_components(const FlowSite& site, const Spectrum<Mode>& spectrum, const Value& value) {
  for_each(site.stream, site.local_modes().scaled({3, 1, 1}),
           LoadComponent<Value>{spectrum, value});
}

// An index that varies would move the vector out of a GPU's registers.
BATCHELOR_PORTABLE double along(const Real3& v, int d) {
  return d == 0 ? v[0] : d == 1 ? v[1] : v[2];
}

struct Velocity {
  View<const Mode> u;
  Real3 wind;

  BATCHELOR_PORTABLE Complex operator()(const Index3& m, int d) const {
    return u[m][d] - Complex{is_mean(m) ? along(wind, d) : 0};
  }
};

struct Vorticity {
  View<const Mode> u;
  ModeSet set;

  BATCHELOR_PORTABLE Complex operator()(const Index3& m, int d) const {
    const Real3 k = set.k(m);
    const int a = d == 2 ? 0 : d + 1;
    const int b = d == 0 ? 2 : d - 1;
    return times_i(along(k, a) * u[m][b] - along(k, b) * u[m][a]);
  }
};

struct SplineCoefficient {
  Velocity u;
  std::array<const double*, 3> factors;

  BATCHELOR_PORTABLE Complex operator()(const Index3& m, int d) const {
    const auto factor = [&](int axis) { return factors[axis][m[axis] < 0 ? -m[axis] : m[axis]]; };
    return factor(0) * factor(1) * factor(2) * u(m, d);
  }
};

struct ScalarGradient {
  CarriedScalar scalar;
  ModeSet set;
  bool shifted;
  double per_unit;

  BATCHELOR_PORTABLE Complex operator()(const Index3& m, int d) const {
    const Complex mode = shifted ? set.half_cell_shift(m) * scalar.modes[m] : scalar.modes[m];
    return per_unit * (is_mean(m) ? Complex{along(scalar.mean_gradient, d)}
                                  : along(set.k(m), d) * times_i(mode));
  }
};

// One thread takes a whole mode here, so that it finds the phase only once.
struct LoadShifted {
  Spectrum<Mode> spectrum;
  Velocity velocity;
  ModeSet set;
  bool take_curl;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    const Mode u{{velocity(m, 0), velocity(m, 1), velocity(m, 2)}};
    spectrum.set(m, set.half_cell_shift(m) * (take_curl ? curl(set.k(m), u) : u));
  }
};

}  // namespace

void load_velocity(const FlowSite& site, const Spectrum<Mode>& spectrum,
                   const View<const Mode>& velocity, bool shifted) {
  if (shifted) {
    for_each(site.stream, velocity.box,
             LoadShifted{spectrum, {velocity, site.wind}, site.modes, false});
  } else {
    load_components(site, spectrum, Velocity{velocity, site.wind});
  }
}

void load_vorticity(const FlowSite& site, const Spectrum<Mode>& spectrum,
                    const View<const Mode>& velocity, bool shifted) {
  if (shifted) {
    for_each(site.stream, velocity.box,
             LoadShifted{spectrum, {velocity, site.wind}, site.modes, true});
  } else {
    load_components(site, spectrum, Vorticity{velocity, site.modes});
  }
}

void load_spline(const FlowSite& site, const Spectrum<Mode>& spectrum,
                 const View<const Mode>& velocity, const SplineFactors& factors) {
  const auto& [x, y, z] = factors;
  load_components(site, spectrum,
                  SplineCoefficient{{velocity, site.wind}, {x.data(), y.data(), z.data()}});
}

void load_gradient(const FlowSite& site, const Spectrum<Mode>& spectrum,
                   const CarriedScalar& scalar, bool shifted) {
  load_components(site, spectrum, ScalarGradient{scalar, site.modes, shifted, 1 / scalar.unit});
}

}  // namespace batchelor
