#include "batchelor/flow/fused_terms.hpp"

#include "batchelor/device/for_each.hpp"

namespace batchelor {
namespace {

using Factor = Spectrum<std::array<Complex, 3>>;

struct LoadVelocityFactor {
  Factor factor;
  View<const Mode> velocity;
  ModeSet set;
  bool shifted;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    factor[m] = (shifted ? set.half_cell_shift(m) * velocity[m] : velocity[m]).component;
  }
};

// The mean gradient is the gradient's mode at k = 0. There is a thread for each component, so that
// neighbouring threads write neighbouring memory, and i is (3 m_x + component, m_y, m_z).
struct LoadGradientFactor {
  Factor factor;
  View<const Complex> theta;
  Real3 mean_gradient;
  ModeSet set;
  bool shifted;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const Index3 m{unsigned(i[0]) / 3, i[1], i[2]};
    const auto d = int(i[0] - 3 * m[0]);
    const auto component = [&](const Real3& v) { return d == 0 ? v[0] : d == 1 ? v[1] : v[2]; };
    const Complex mode = shifted ? set.half_cell_shift(m) * theta[m] : theta[m];
    const bool is_mean = m[0] == 0 && m[1] == 0 && m[2] == 0;
    factor[m][d] =
        is_mean ? Complex{component(mean_gradient)} : component(set.k(m)) * times_i(mode);
  }
};

// Keeps the first evaluation of the phase-shift rule, or shifts the second back and adds it.
template <class T, class Term>
struct AddEvaluation {
  Spectrum<T> sum;
  Term term;
  ModeSet set;
  bool shifted;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    sum[m] = shifted ? sum[m] + conjugate(set.half_cell_shift(m)) * term[m] : term[m];
  }
};

}  // namespace

FusedTerms::FusedTerms(const FlowSite& site, FusedFft& fft, const View<Mode>& velocity,
                       Index scalars)
    : site_(site), fft_(fft), velocity_(velocity), speed_(site.runtime.device(), 1) {
  if (!shifts()) {
    fft.read_velocity_from(
        {reinterpret_cast<std::array<Complex, 3>*>(velocity.data), velocity.box});
    return;
  }
  const Box in_fft_order = velocity.box.with(2, 0, velocity.box.count[2]);
  averaged_ = {site.runtime.device(), in_fft_order};
  for (Index s = 0; s < scalars; ++s)
    averaged_advection_.emplace_back(site.runtime.device(), in_fft_order);
}

Spectrum<const Complex> FusedTerms::carry(const View<const Complex>& theta,
                                          const Real3& mean_gradient) {
  const Index number = std::ssize(scalars_);
  scalars_.push_back({theta, mean_gradient});
  if (shifts()) return {averaged_advection_.at(number).view()};
  return fft_.product(stress_components + number).read_only();
}

NonlinearTerm FusedTerms::tensor() const {
  return {fft_.product(0).read_only(), fft_.between_products(), true, site_.grid.fundamental()};
}

NonlinearTerm FusedTerms::of_velocity() const {
  return shifts() ? NonlinearTerm::of_vector({averaged_.view()}) : tensor();
}

void FusedTerms::launch(Index scalars, bool with_speed) {
  std::unique_ptr<LaunchGraph>& graph = graphs_[{scalars, with_speed}];
  if (!graph) {
    graph = site_.runtime.make_graph(site_.stream, [this, scalars, with_speed] {
      if (with_speed) site_.stream.zero(speed_.data(), speed_.bytes());
      multiply(scalars, false, with_speed ? speed_.data() : nullptr);
      if (shifts()) multiply(scalars, true, nullptr);
    });
  }
  graph->launch();
}

double FusedTerms::evaluate_with_speed() {
  launch(0, true);
  double speed = 0;
  site_.stream.copy(&speed, speed_.data(), sizeof(speed));
  site_.stream.synchronise();
  return speed;
}

void FusedTerms::multiply(Index scalars, bool shifted, double* speed) {
  Stream& stream = site_.stream;
  const Box& box = velocity_.box;
  const ModeSet& set = site_.modes;
  if (shifts()) for_each(stream, box, LoadVelocityFactor{fft_.factor(0), velocity_, set, shifted});
  for (Index s = 0; s < scalars; ++s) {
    for_each(stream, box.scaled({3, 1, 1}),
             LoadGradientFactor{fft_.factor(1 + s), scalars_[s].theta, scalars_[s].mean_gradient,
                                set, shifted});
  }
  fft_.multiply(scalars, (shifts() ? 0.5 : 1) / double(site_.grid.size()), site_.grid.per_spacing(),
                speed);
  if (!shifts()) return;
  for_each(stream, box,
           AddEvaluation<Mode, NonlinearTerm>{{averaged_.view()}, tensor(), set, shifted});
  for (Index s = 0; s < scalars; ++s) {
    for_each(
        stream, box,
        AddEvaluation<Complex, Spectrum<Complex>>{
            {averaged_advection_[s].view()}, fft_.product(stress_components + s), set, shifted});
  }
}

}  // namespace batchelor
