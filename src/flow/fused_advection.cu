// The fast way to the products: all of them in one trip through the fused transforms. The
// phase-shift rule takes two trips, and averages them.
#include <map>
#include <utility>

#include "batchelor/device/for_each.hpp"
#include "batchelor/flow/advection.hpp"
#include "load_spectrum.hpp"

namespace batchelor {
namespace {

// Keeps the first evaluation of the phase-shift rule, or shifts the second back and adds it.
template <class T, class Term>
struct AddEvaluation {
  Spectrum<T> sum;
  Term term;
  ModeSet set;
  bool shifted;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    sum.set(m, shifted ? sum[m] + conjugate(set.half_cell_shift(m)) * term[m] : term[m]);
  }
};

class FusedAdvection final : public Advection {
 public:
  FusedAdvection(const FlowSite& site, const View<Mode>& velocity,
                 const FusedFft::Options& options);

  DistributedFft& fft() override { return fft_; }
  FlowWorkspace& workspace() override { return workspace_; }
  Cost cost() const override {
    return {.is_fused = true, .flow = fft_.multiplying_load() * (shifts() ? 2 : 1)};
  }

  void forget() override {
    workspace_.forget();
    is_current_ = false;
    scalars_are_current_ = false;
  }
  void forget_constants() override {
    forget();
    workspace_.forget_wind();
    graphs_.clear();
  }
  Loan<RealVectorView> velocity() override { return workspace_.velocity(false); }
  double local_speed() override;
  NonlinearTerm of_velocity() override;

  void begin_scalars(Index count) override {
    scalars_have_begun_ = true;
    if (!std::exchange(scalars_are_current_, true)) evaluate(count, false);
  }
  bool has_shifted_part() const override { return false; }
  ScalarRate rate_of(Index scalar, bool shifted, const SourcesAtPoints& sources) override;

 private:
  NonlinearTerm tensor() const {
    return {fft_.product(0).planes, fft_.between_products(), true, site_.grid.fundamental()};
  }
  void evaluate(Index scalars, bool with_speed);
  void multiply(Index scalars, bool shifted, double* speed);

  View<const Mode> modes_;
  FusedFft fft_;
  FlowWorkspace workspace_;  // which the products themselves do not need
  // The averages of the phase-shift rule, in FFT order.
  Field<Mode> averaged_;
  std::vector<Field<Complex>> averaged_advection_;
  Buffer<double> speed_;
  std::map<std::pair<Index, bool>, std::unique_ptr<LaunchGraph>>
      graphs_;                        // by evaluate's arguments
  bool is_current_ = false;           // whether the last evaluation was of the present velocity
  bool scalars_are_current_ = false;  // and whether it was of scalars too
  bool scalars_have_begun_ = false;
};

FusedAdvection::FusedAdvection(const FlowSite& site, const View<Mode>& velocity,
                               const FusedFft::Options& options)
    : Advection(site),
      modes_(velocity),
      fft_(site.runtime, site.pencils, options, site.stream, site.precision),
      workspace_(site, fft_, velocity),
      speed_(site.runtime.device(), 1) {
  if (!shifts()) {
    fft_.read_velocity_from(
        {reinterpret_cast<std::array<Complex, 3>*>(velocity.data), velocity.box});
    return;
  }
  const Box in_fft_order = velocity.box.with(2, 0, velocity.box.count[2]);
  averaged_ = {site.runtime.device(), in_fft_order};
  for (Index s = 0; s < options.scalars; ++s)
    averaged_advection_.emplace_back(site.runtime.device(), in_fft_order);
}

// An evaluation finds the speed on its way, and the next stage needs one anyway. With spectral
// scalars the stage would have to repeat it, since those are not ready until the step begins.
double FusedAdvection::local_speed() {
  if (scalars_have_begun_) return Advection::local_speed();
  evaluate(0, true);
  double speed = 0;
  site_.stream.copy(&speed, speed_.data(), sizeof(speed));
  site_.stream.synchronise();
  return speed;
}

NonlinearTerm FusedAdvection::of_velocity() {
  if (!is_current_) evaluate(0, false);
  return shifts() ? NonlinearTerm::of_vector(Spectrum<Mode>::of_array(averaged_.view())) : tensor();
}

ScalarRate FusedAdvection::rate_of(Index scalar, bool /*shifted*/, const SourcesAtPoints& sources) {
  const Spectrum<Complex> advection =
      shifts() ? Spectrum<Complex>::of_array(averaged_advection_.at(scalar).view())
               : fft_.product(stress_components + scalar);
  const double unit = scalars_.at(scalar).unit;
  if (!sources.are_present) return {.advection = advection.read_only(), .unit = unit};
  sources.fft.forward(sources.sum);
  return {sources.fft.spectrum<Complex>().read_only(), advection.read_only(), unit};
}

// Evaluates the flow's term, and those of that many scalars. They last until the next evaluation.
void FusedAdvection::evaluate(Index scalars, bool with_speed) {
  std::unique_ptr<LaunchGraph>& graph = graphs_[{scalars, with_speed}];
  if (!graph) {
    graph = site_.runtime.make_graph(site_.stream, [this, scalars, with_speed] {
      if (with_speed) site_.stream.zero(speed_.data(), speed_.bytes());
      multiply(scalars, false, with_speed ? speed_.data() : nullptr);
      if (shifts()) multiply(scalars, true, nullptr);
    });
  }
  graph->launch();
  is_current_ = true;
}

void FusedAdvection::multiply(Index scalars, bool shifted, double* speed) {
  Stream& stream = site_.stream;
  const Box& box = modes_.box;
  const ModeSet& set = site_.modes;
  const bool reads_in_place = !shifts() && !site_.has_wind();
  if (!reads_in_place) load_velocity(site_, {fft_.factor(0)}, modes_, shifted);
  for (Index s = 0; s < scalars; ++s)
    load_gradient(site_, {fft_.factor(1 + s)}, scalars_.at(s), shifted);
  fft_.multiply({.scalars = scalars,
                 .scale = (shifts() ? 0.5 : 1) / double(site_.grid.size()),
                 .reads_in_place = reads_in_place,
                 .wind = site_.wind,
                 .per_spacing = site_.grid.per_spacing(),
                 .speed = speed});
  if (!shifts()) return;
  for_each(stream, box,
           AddEvaluation<Mode, NonlinearTerm>{Spectrum<Mode>::of_array(averaged_.view()), tensor(),
                                              set, shifted});
  for (Index s = 0; s < scalars; ++s) {
    for_each(stream, box,
             AddEvaluation<Complex, Spectrum<Complex>>{
                 Spectrum<Complex>::of_array(averaged_advection_[s].view()),
                 fft_.product(stress_components + s), set, shifted});
  }
}

}  // namespace

std::unique_ptr<Advection> make_fused_advection(const FlowSite& site, const View<Mode>& velocity,
                                                const FusedFft::Options& options) {
  return std::make_unique<FusedAdvection>(site, velocity, options);
}

}  // namespace batchelor
