// What the flow computes at its grid's points: the velocity, its spline and the nonlinear term.
#include <utility>

#include "batchelor/device/for_each.hpp"
#include "batchelor/flow/flow.hpp"

namespace batchelor {
namespace {

// Writes one component of one mode into the input of the inverse transform. There is a thread for
// each component, so that neighbouring threads write neighbouring memory. i is (3 m_x + component,
// m_y, m_z).
template <class Value>
struct LoadComponent {
  Spectrum<Mode> spectrum;
  View<const Mode> velocity;
  Value value;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const Index3 m{unsigned(i[0]) / 3, i[1], i[2]};
    const auto d = int(i[0] - 3 * m[0]);
    spectrum[m][d] = value(m, velocity[m], d);
  }

  void run(Stream& stream) const { for_each(stream, velocity.box.scaled({3, 1, 1}), *this); }
};

struct Velocity {
  BATCHELOR_PORTABLE Complex operator()(const Index3& /*m*/, const Mode& u, int d) const {
    return u[d];
  }
};

struct Vorticity {
  ModeSet set;

  BATCHELOR_PORTABLE Complex operator()(const Index3& m, const Mode& u, int d) const {
    const Real3 k = set.k(m);
    const auto along = [&](int axis) { return axis == 0 ? k[0] : axis == 1 ? k[1] : k[2]; };
    const int a = d == 2 ? 0 : d + 1;
    const int b = d == 0 ? 2 : d - 1;
    return times_i(along(a) * u[b] - along(b) * u[a]);
  }
};

struct SplineCoefficient {
  std::array<const double*, 3> factors;

  BATCHELOR_PORTABLE Complex operator()(const Index3& m, const Mode& u, int d) const {
    const auto factor = [&](int axis) { return factors[axis][m[axis] < 0 ? -m[axis] : m[axis]]; };
    return factor(0) * factor(1) * factor(2) * u[d];
  }
};

// Writes the modes of the velocity or the vorticity, shifted by half a cell, into the input of the
// inverse transform.
struct LoadShifted {
  Spectrum<Mode> spectrum;
  View<const Mode> velocity;
  ModeSet set;
  bool take_curl;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    spectrum[m] = set.half_cell_shift(m) * (take_curl ? curl(set.k(m), velocity[m]) : velocity[m]);
  }
};

// Replaces the vorticity by scale * (u x vorticity). Components are `size` values apart.
struct CrossProduct {
  View<const double> velocity;
  View<double> vorticity;
  Index size;
  double scale;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const double* at = &velocity[i];
    double* out = &vorticity[i];
    const Real3 u{scale * at[0], scale * at[size], scale * at[2 * size]};
    const Real3 w{out[0], out[size], out[2 * size]};
    out[0] = u[1] * w[2] - u[2] * w[1];
    out[size] = u[2] * w[0] - u[0] * w[2];
    out[2 * size] = u[0] * w[1] - u[1] * w[0];
  }
};

struct KeepModes {
  Spectrum<Mode> spectrum;
  View<Mode> kept;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const { kept[m] = spectrum[m]; }
};

struct ShiftBackAndAdd {
  Spectrum<Mode> spectrum;
  View<const Mode> unshifted;
  ModeSet set;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    spectrum[m] = unshifted[m] + conjugate(set.half_cell_shift(m)) * spectrum[m];
  }
};

}  // namespace

std::array<View<double>, 3> Flow::components(const Buffer<double>& points) const {
  const Box& box = fft_->local_points();
  return {View(points.data(), box), View(points.data() + box.volume(), box),
          View(points.data() + 2 * box.volume(), box)};
}

VectorView Flow::read_only_components(const Buffer<double>& points) const {
  const auto [u, v, w] = components(points);
  return {u, v, w};
}

VectorView Flow::velocity() {
  shifted_velocity_is_current_ = false;
  if (fused_) {
    workspace_lender_.require_free("the velocity");
    spline_is_current_ = false;
  }
  if (!std::exchange(velocity_is_current_, true)) velocity_graph_->launch();
  return read_only_components(velocity_buffer());
}

VectorView Flow::shifted_velocity() {
  if (fused_) throw Error("the fused transforms keep no shifted velocity");
  velocity_is_current_ = false;
  if (!std::exchange(shifted_velocity_is_current_, true)) to_points(velocity_, false, true);
  return read_only_components(velocity_);
}

Loan<std::array<View<double>, 3>> Flow::borrow_workspace(const char* purpose) {
  spline_is_current_ = false;
  if (fused_) velocity_is_current_ = false;
  return {workspace_lender_, purpose, components(workspace_)};
}

Loan<VectorView> Flow::spline_coefficients() {
  Loan<VectorView> loan(workspace_lender_, "the velocity's spline",
                        read_only_components(workspace_));
  if (fused_) velocity_is_current_ = false;
  if (!std::exchange(spline_is_current_, true)) spline_graph_->launch();
  return loan;
}

void Flow::transform_to_spline() {
  const auto& [x, y, z] = spline_factors_;
  LoadComponent<SplineCoefficient>{
      fft_->spectrum<Mode>(), modes(), {{x.data(), y.data(), z.data()}}}
      .run(*stream_);
  fft_->inverse(workspace_.data());
}

void Flow::to_points(const Buffer<double>& points, bool take_curl, bool shifted) {
  const Spectrum<Mode> spectrum = fft_->spectrum<Mode>();
  if (shifted) {
    for_each(*stream_, modes_.box(), LoadShifted{spectrum, modes(), site_.modes, take_curl});
  } else if (take_curl) {
    LoadComponent<Vorticity>{spectrum, modes(), {site_.modes}}.run(*stream_);
  } else {
    LoadComponent<Velocity>{spectrum, modes(), {}}.run(*stream_);
  }
  fft_->inverse(points.data());
}

// Transforms u x curl u at the grid's points, or at those half a cell away. The velocity at those
// points must be at hand, and the result is left in the transform's spectrum.
void Flow::transform_product(bool shifted) {
  to_points(workspace_, true, shifted);
  const Box& box = fft_->local_points();
  const double evaluations = settings_.dealias == Dealias::phase_shift ? 2 : 1;
  for_each(*stream_, box,
           CrossProduct{{velocity_.data(), box},
                        {workspace_.data(), box},
                        box.volume(),
                        1 / (evaluations * double(site_.grid.size()))});
  fft_->forward(workspace_.data());
}

void Flow::transform_nonlinear_term() {
  transform_product(false);
  if (settings_.dealias != Dealias::phase_shift) return;
  const Spectrum<Mode> nonlinear = fft_->spectrum<Mode>();
  for_each(*stream_, modes_.box(), KeepModes{nonlinear, unshifted_.view()});
  to_points(velocity_, false, true);
  transform_product(true);
  for_each(*stream_, modes_.box(), ShiftBackAndAdd{nonlinear, unshifted_.view(), site_.modes});
}

Spectrum<const Complex> Flow::carry(const View<const Complex>& theta, const Real3& mean_gradient) {
  return fused_->carry(theta, mean_gradient);
}

void Flow::advect_scalars(Index count) {
  fused_->evaluate(count);
  fused_terms_are_current_ = advects_scalars_ = true;
}

NonlinearTerm Flow::nonlinear_term() {
  if (fused_) {
    if (!std::exchange(fused_terms_are_current_, true)) fused_->evaluate(0);
    return fused_->of_velocity();
  }
  workspace_lender_.require_free("the nonlinear term");
  velocity();
  forget_points();
  nonlinear_graph_->launch();
  return NonlinearTerm::of_vector(fft_->spectrum<Mode>());
}

}  // namespace batchelor
