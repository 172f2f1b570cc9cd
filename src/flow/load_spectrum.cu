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
    spectrum[m][d] = value(m, d);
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

  BATCHELOR_PORTABLE Complex operator()(const Index3& m, int d) const { return u[m][d]; }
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
  View<const Mode> u;
  std::array<const double*, 3> factors;

  BATCHELOR_PORTABLE Complex operator()(const Index3& m, int d) const {
    const auto factor = [&](int axis) { return factors[axis][m[axis] < 0 ? -m[axis] : m[axis]]; };
    return factor(0) * factor(1) * factor(2) * u[m][d];
  }
};

struct ScalarGradient {
  CarriedScalar scalar;
  ModeSet set;
  bool shifted;

  BATCHELOR_PORTABLE Complex operator()(const Index3& m, int d) const {
    const Complex mode = shifted ? set.half_cell_shift(m) * scalar.modes[m] : scalar.modes[m];
    const bool is_mean = m[0] == 0 && m[1] == 0 && m[2] == 0;
    return is_mean ? Complex{along(scalar.mean_gradient, d)} : along(set.k(m), d) * times_i(mode);
  }
};

// One thread takes a whole mode here, so that it finds the phase only once.
struct LoadShifted {
  Spectrum<Mode> spectrum;
  View<const Mode> velocity;
  ModeSet set;
  bool take_curl;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    spectrum[m] = set.half_cell_shift(m) * (take_curl ? curl(set.k(m), velocity[m]) : velocity[m]);
  }
};

}  // namespace

void load_velocity(const FlowSite& site, const Spectrum<Mode>& spectrum,
                   const View<const Mode>& velocity, bool shifted) {
  if (shifted) {
    for_each(site.stream, velocity.box, LoadShifted{spectrum, velocity, site.modes, false});
  } else {
    load_components(site, spectrum, Velocity{velocity});
  }
}

void load_vorticity(const FlowSite& site, const Spectrum<Mode>& spectrum,
                    const View<const Mode>& velocity, bool shifted) {
  if (shifted) {
    for_each(site.stream, velocity.box, LoadShifted{spectrum, velocity, site.modes, true});
  } else {
    load_components(site, spectrum, Vorticity{velocity, site.modes});
  }
}

void load_spline(const FlowSite& site, const Spectrum<Mode>& spectrum,
                 const View<const Mode>& velocity, const SplineFactors& factors) {
  const auto& [x, y, z] = factors;
  load_components(site, spectrum, SplineCoefficient{velocity, {x.data(), y.data(), z.data()}});
}

void load_gradient(const FlowSite& site, const Spectrum<Mode>& spectrum,
                   const CarriedScalar& scalar, bool shifted) {
  load_components(site, spectrum, ScalarGradient{scalar, site.modes, shifted});
}

}  // namespace batchelor
