// The plain way to the products: each factor is transformed to the points as a whole field.
#include "batchelor/device/for_each.hpp"
#include "batchelor/flow/advection.hpp"
#include "batchelor/numerics/library_fft.hpp"
#include "load_spectrum.hpp"

namespace batchelor {
namespace {

// Replaces the vorticity by scale * (u x vorticity). Components are `size` values apart.
template <class Real>
struct CrossProduct {
  View<const Real> velocity;
  View<Real> vorticity;
  Index size;
  Real scale;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const Real* at = &velocity[i];
    Real* out = &vorticity[i];
    const std::array u{scale * at[0], scale * at[size], scale * at[2 * size]};
    const std::array w{out[0], out[size], out[2 * size]};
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
    spectrum.set(m, unshifted[m] + conjugate(set.half_cell_shift(m)) * spectrum[m]);
  }
};

// The mean gradient's term is linear, and could be added to the modes. But the plane m_x = 0 holds
// both a mode and its conjugate, and in convection the round-off between those two would grow.
struct RateAtPoint {
  View<double> rate;
  RealVectorView velocity;
  FlowWorkspace::Components gradient;
  Real3 mean_gradient;
  double weight;  // of this evaluation of the advection, times the gradient's unit
  bool has_sources;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    double sum = has_sources ? rate[i] : 0;
    for (int d = 0; d < 3; ++d)
      sum -= velocity[d].with_base(0)[i] * (weight * gradient[d][i] + mean_gradient[d]);
    rate[i] = sum;
  }
};

class LibraryAdvection final : public Advection {
 public:
  LibraryAdvection(const FlowSite& site, const View<Mode>& velocity)
      : Advection(site),
        modes_(velocity),
        fft_(site.runtime, site.pencils, 3, site.stream, site.precision),
        velocity_(site, fft_, velocity),
        workspace_(site, fft_, velocity),
        unshifted_(site.runtime.device(), shifts() ? velocity.box : Box{}) {}

  DistributedFft& fft() override { return fft_; }
  FlowWorkspace& workspace() override { return workspace_; }
  Cost cost() const override;

  void forget() override {
    velocity_.forget();
    workspace_.forget();
  }
  void forget_constants() override {
    velocity_.forget_wind();
    workspace_.forget_wind();
    graph_.reset();
  }
  Loan<RealVectorView> velocity() override { return velocity_.velocity(false); }
  NonlinearTerm of_velocity() override;

  void begin_scalars(Index /*count*/) override {}
  bool has_shifted_part() const override { return shifts(); }
  ScalarRate rate_of(Index scalar, bool shifted, const SourcesAtPoints& sources) override;

 private:
  void transform_term(const RealView& velocity, const RealView& product);
  void transform_product(const RealView& velocity, const RealView& product, bool shifted);

  View<const Mode> modes_;
  LibraryFft fft_;
  FlowWorkspace velocity_;   // holds the first factor of every product
  FlowWorkspace workspace_;  // holds the second
  Field<Mode> unshifted_;    // the first of the phase-shift rule's two evaluations
  std::unique_ptr<LaunchGraph> graph_;
};

Cost LibraryAdvection::cost() const {
  Load sent = fft_.inverse_load() * 2;
  sent += fft_.forward_load();
  return {.flow = sent * (shifts() ? 2 : 1)};
}

// The velocity is put in its place first, and then borrowed, since the shifted one may replace it.
NonlinearTerm LibraryAdvection::of_velocity() {
  const auto product = workspace_.borrow("the nonlinear term");
  static_cast<void>(velocity());
  const auto factor = velocity_.borrow("the nonlinear term");
  if (!graph_) {
    graph_ = site_.runtime.make_graph(
        site_.stream, [this, u = factor->front(), w = product->front()] { transform_term(u, w); });
  }
  graph_->launch();
  return NonlinearTerm::of_vector(fft_.spectrum<Mode>());
}

// Leaves the term in the transform's spectrum. The views are of the fields' first components.
void LibraryAdvection::transform_term(const RealView& velocity, const RealView& product) {
  transform_product(velocity, product, false);
  if (!shifts()) return;
  const Spectrum<Mode> spectrum = fft_.spectrum<Mode>();
  for_each(site_.stream, modes_.box, KeepModes{spectrum, unshifted_.view()});
  load_velocity(site_, spectrum, modes_, true);
  fft_.inverse(velocity);
  transform_product(velocity, product, true);
  for_each(site_.stream, modes_.box, ShiftBackAndAdd{spectrum, unshifted_.view(), site_.modes});
}

// Transforms u x curl u from the grid's points, or from those half a cell away.
void LibraryAdvection::transform_product(const RealView& velocity, const RealView& product,
                                         bool shifted) {
  load_vorticity(site_, fft_.spectrum<Mode>(), modes_, shifted);
  fft_.inverse(product);
  const double scale = 1 / ((shifts() ? 2 : 1) * double(site_.grid.size()));
  const Box& box = product.box;
  with_precision(site_.precision, [&]<class Real>(Real /*zero*/) {
    for_each(site_.stream, box,
             CrossProduct<Real>{{static_cast<Real*>(velocity.data), box},
                                {static_cast<Real*>(product.data), box},
                                box.volume(),
                                Real(scale)});
  });
  fft_.forward(product);
}

// The advection joins the sources at the points, and one transform serves both.
ScalarRate LibraryAdvection::rate_of(Index scalar, bool shifted, const SourcesAtPoints& sources) {
  const auto& [modes, mean_gradient, unit] = scalars_.at(scalar);
  const auto velocity = velocity_.velocity(shifted);
  const auto gradient = workspace_.borrow("the gradient of a spectral scalar");
  load_gradient(site_, fft_.spectrum<Mode>(), {modes, {}, unit}, shifted);
  fft_.inverse(gradient->front());
  for_each(site_.stream, sources.sum.box,
           RateAtPoint{sources.sum, *velocity, *gradient, shifted ? Real3{} : mean_gradient,
                       (shifts() ? 0.5 : 1) * unit, sources.are_present});
  sources.fft.forward(sources.sum);
  return {.transformed = sources.fft.spectrum<Complex>().read_only()};
}

}  // namespace

std::unique_ptr<Advection> make_library_advection(const FlowSite& site,
                                                  const View<Mode>& velocity) {
  return std::make_unique<LibraryAdvection>(site, velocity);
}

}  // namespace batchelor
