// The acceleration of the fluid, as the sum of the forces on it: -grad p + nu lap u + f. The sum of
// du/dt and u . grad u is the same, but those two are far larger than it, and so are their errors.
#include "batchelor/device/for_each.hpp"
#include "batchelor/flow/flow.hpp"
#include "load_spectrum.hpp"

namespace batchelor {
namespace {

// The projection stands for the part of the pressure that balances the forces.
struct AccelerateByForces {
  View<Mode> acceleration;
  View<const Mode> velocity;
  View<const Mode> forcing;
  View<const Mode> body_force;
  ModeSet set;
  double viscosity;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    const Real3 k = set.k(m);
    Mode force = forcing.box.contains(m) ? forcing[m] : Mode{};
    if (body_force.data != nullptr) force = force + body_force[m];
    acceleration[m] =
        set.keeps(m) ? project(k, force) + -viscosity * squared_length(k) * velocity[m] : Mode{};
  }
};

// Replaces the velocity by (uu, vv, ww), or by (uv, vw, wu). Components are `size` values apart.
template <class Real>
struct MultiplyComponents {
  View<Real> velocity;
  Index size;
  bool is_diagonal;
  Real scale;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    Real* at = &velocity[i];
    const std::array u{at[0], at[size], at[2 * size]};
    at[0] = scale * u[0] * (is_diagonal ? u[0] : u[1]);
    at[size] = scale * u[1] * (is_diagonal ? u[1] : u[2]);
    at[2 * size] = scale * u[2] * (is_diagonal ? u[2] : u[0]);
  }
};

// Adds those three products' share of -grad p, where p = -k_i k_j (u_i u_j) / k^2.
struct AccelerateByPressure {
  View<Mode> acceleration;
  Spectrum<Mode> products;
  ModeSet set;
  bool is_diagonal;
  bool shifted;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    if (is_mean(m) || !set.keeps(m)) return;
    const Real3 k = set.k(m);
    const Real3 other = is_diagonal ? k : Real3{2 * k[1], 2 * k[2], 2 * k[0]};
    const Mode product = products[m];
    Complex sum =
        k[0] * other[0] * product[0] + k[1] * other[1] * product[1] + k[2] * other[2] * product[2];
    if (shifted) sum = conjugate(set.half_cell_shift(m)) * sum;
    const Complex along = (1 / squared_length(k)) * times_i(sum);
    acceleration[m] = acceleration[m] + Mode{{k[0] * along, k[1] * along, k[2] * along}};
  }
};

// The products are dealiased by the flow's own rule. They leave out the wind, which has no effect
// on the pressure.
void add_pressure(const FlowSite& site, DistributedFft& fft, const RealView& points,
                  const View<const Mode>& velocity, const View<Mode>& acceleration) {
  const bool shifts = site.modes.rule() == Dealias::phase_shift;
  const double scale = (shifts ? 0.5 : 1) / double(site.grid.size());
  for (const bool shifted : {false, true}) {
    if (shifted && !shifts) break;
    for (const bool is_diagonal : {true, false}) {
      load_velocity(site, fft.spectrum<Mode>(), velocity, shifted);
      fft.inverse(points);
      with_precision(site.precision, [&]<class Real>(Real /*zero*/) {
        for_each(site.stream, points.box,
                 MultiplyComponents<Real>{{static_cast<Real*>(points.data), points.box},
                                          points.box.volume(),
                                          is_diagonal,
                                          Real(scale)});
      });
      fft.forward(points);
      for_each(site.stream, acceleration.box,
               AccelerateByPressure{acceleration, fft.spectrum<Mode>(), site.modes, is_diagonal,
                                    shifted});
    }
  }
}

}  // namespace

// The modes are summed in Runge-Kutta's second array, which is free between steps.
Loan<FlowWorkspace::Components> Flow::acceleration_spline(double time) {
  const View<Mode> acceleration = q_.view();
  const ForcingInputs terms = other_terms(time, nullptr);
  for_each(*stream_, acceleration.box,
           AccelerateByForces{acceleration, modes(), evaluate_forcing(terms), terms.body_force,
                              site_.modes, settings_.viscosity});
  auto points = borrow_workspace("the acceleration");
  add_pressure(site_, fft(), points->front(), modes(), acceleration);
  FlowSite calm = site_;
  calm.wind = {};  // which load_spline would take from the mean
  load_spline(calm, fft().spectrum<Mode>(), acceleration, spline_factors_);
  fft().inverse(points->front());
  return points;
}

}  // namespace batchelor
