// The force theta b of the buoyant scalars on the flow, minus its mean. It is carried from a
// scalar's grid to the flow's modes by the adjoint of each operation that carries the velocity the
// other way. So the work that it does is exactly b . <u theta> on the scalar's own grid.
// A spectral scalar has the flow's modes already, and predicted_buoyancy.cu serves long steps.
#include <algorithm>
#include <cmath>
#include <map>

#include "batchelor/flow/add_force.hpp"
#include "batchelor/numerics/spline.hpp"
#include "batchelor/numerics/spline_adjoint.hpp"
#include "buoyant_modes.hpp"
#include "registry.hpp"

namespace batchelor {
namespace {

struct AddWeight {
  std::array<View<double>, 3> force;
  View<const double> theta;
  Real3 buoyancy;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    for (int d = 0; d < 3; ++d) {
      if (buoyancy[d] != 0) force[d][i] += buoyancy[d] * theta[i];
    }
  }
};

// Either part has no data if none of its scalars has started.
struct BuoyancyForce {
  View<const Mode> of_modes;
  Spectrum<Mode> of_grids;
  Index3 points;

  BATCHELOR_PORTABLE Mode operator()(const Index3& m) const {
    if (m[0] == 0 && m[1] == 0 && m[2] == 0) return {};
    const Mode force = of_modes.data != nullptr ? of_modes[m] : Mode{};
    if (of_grids.planes.data == nullptr) return force;
    return force + (1 / spline_divisor(m, points)) * of_grids[m];
  }
};

class Buoyancy final : public Coupling, private Force {
 public:
  explicit Buoyancy(const CouplingContext& context);

  std::string name() const override { return "buoyancy"; }
  void release_arrays() override { adjoints_.clear(); }
  void allocate_arrays() override;
  void limit_step(StepSurvey& survey) override;
  void add_constant_rates(StepSurvey& survey, double time) const override;
  void find_forces() override;
  Cost cost() const override;

 private:
  static bool acts(const std::vector<Scalar*>& scalars) {
    return std::ranges::any_of(scalars, &Scalar::started);
  }
  void weigh_modes();
  void weigh_grids();
  Spectrum<Mode> transform_weight_of_grids();
  void add_to(ForceSum& sum, double time) override;

  ScalarSite site_;
  Flow& flow_;
  const Clock& clock_;
  std::span<const Scalar> scalars_;
  std::vector<Scalar*> buoyant_;   // but for those that take long steps
  std::vector<Scalar*> spectral_;  // those are divided between these two
  std::vector<Scalar*> on_grids_;
  Field<Mode> of_modes_;
  Box cells_;
  std::map<Index, SplineAdjoint> adjoints_;  // by refine
  std::array<bool, 3> pushes_{};             // whether the force has each component
  std::array<Field<double>, 3> on_blocks_;
  Redistribution to_pencils_;
  std::unique_ptr<Event> made_;  // the scalars' stream has filled on_blocks_
  std::unique_ptr<Event> sent_;  // the flow's stream has read it
};

Buoyancy::Buoyancy(const CouplingContext& context)
    : site_(context.site),
      flow_(context.flow),
      clock_(context.clock),
      scalars_(context.scalars),
      cells_(site_.decomposition.block(site_.runtime.rank())),
      to_pencils_(site_.runtime, spline::supports(site_.decomposition.blocks()),
                  flow_.site().pencils.everyones_points(site_.runtime.ranks()),
                  site_.decomposition.cells(), Traffic::flow, flow_.site().precision),
      made_(site_.runtime.device().make_event()),
      sent_(site_.runtime.device().make_event()) {
  for (Scalar& scalar : context.scalars) {
    if (!scalar.settings().is_buoyant() || scalar.settings().has_predictor()) continue;
    buoyant_.push_back(&scalar);
    (scalar.settings().traits().holds_modes ? spectral_ : on_grids_).push_back(&scalar);
  }
  if (!spectral_.empty()) of_modes_ = {site_.runtime.device(), flow_.site().local_modes()};
  for (int d = 0; d < 3; ++d) {
    pushes_.at(d) = std::ranges::any_of(
        on_grids_, [d](const Scalar* scalar) { return scalar->settings().buoyancy.at(d) != 0; });
    if (pushes_.at(d)) on_blocks_.at(d) = {site_.runtime.device(), spline::support(cells_)};
  }
  allocate_arrays();
  flow_.attach(*this);
}

void Buoyancy::allocate_arrays() {
  for (const Scalar* scalar : on_grids_) {
    const Index refine = scalar->settings().refine;
    adjoints_.try_emplace(refine, site_.runtime.device(), cells_, refine, site_.stream);
  }
}

// The bound on the buoyancy frequency takes a scalar's steepest gradient to be its mean gradient
// plus its whole range across one cell. That would shorten a long step too much, so the modes of a
// spectral scalar are then asked for the gradient itself.
void Buoyancy::limit_step(StepSurvey& survey) {
  double squared = 0;
  for (Scalar* scalar : buoyant_) {
    if (!scalar->started()) continue;
    const auto [lowest, highest] = scalar->extremes();
    const Grid& grid = scalar->grid();
    const double steepest =
        std::sqrt(squared_length(scalar->settings().mean_gradient)) +
        (highest - lowest) / std::min({grid.spacing(0), grid.spacing(1), grid.spacing(2)});
    const double buoyancy = std::sqrt(squared_length(scalar->settings().buoyancy));
    if (survey.takes_long_steps && scalar->settings().traits().holds_modes) {
      limit_long_step(*scalar, scalar->present_modes()(), highest - lowest, flow_, clock_, survey);
    } else {
      squared += buoyancy * steepest;
    }
    survey.largest_force += buoyancy * std::max(-lowest, highest);
  }
  survey.add_waves(std::sqrt(squared));
}

// The mean gradients give a wave along axis d the squared frequency G.b - G_d b_d.
void Buoyancy::add_constant_rates(StepSurvey& survey, double time) const {
  Real3 products{};
  for (const Scalar& scalar : scalars_) {
    const ScalarSettings& settings = scalar.settings();
    for (int d = 0; d < 3 && settings.start_time < time; ++d) {
      products.at(d) += settings.mean_gradient.at(d) * settings.buoyancy.at(d);
    }
  }
  const double squared = products[0] + products[1] + products[2] - std::ranges::min(products);
  survey.frequency.least = std::max(survey.frequency.least, std::sqrt(std::max(squared, 0.0)));
}

void Buoyancy::find_forces() {
  if (acts(spectral_)) weigh_modes();
  if (acts(on_grids_)) weigh_grids();
}

void Buoyancy::weigh_modes() {
  Stream& stream = flow_.site().stream;
  const auto lap = site_.runtime.timers().time(Phase::buoyancy, stream);
  bool is_first = true;
  for (Scalar* scalar : spectral_) {
    if (!scalar->started()) continue;
    for_each(stream, of_modes_.box(),
             AddWeightOfMode{of_modes_.view(), scalar->present_modes()(),
                             scalar->settings().buoyancy, std::exchange(is_first, false)});
  }
}

// Computes the force at the resolution of the flow's grid, but still on the scalars' blocks.
void Buoyancy::weigh_grids() {
  Stream& stream = site_.stream;
  stream.wait(*sent_);
  const auto lap = site_.runtime.timers().time(Phase::buoyancy, stream);
  for (const Field<double>& component : on_blocks_) component.zero(stream);
  for (const Scalar* scalar : on_grids_) {
    if (!scalar->started()) continue;
    const View<const double> theta =
        scalar->coarsened(adjoints_.at(scalar->settings().refine), cells_, flow_.site().precision);
    for_each(stream, theta.box,
             AddWeight{{on_blocks_[0].view(), on_blocks_[1].view(), on_blocks_[2].view()},
                       theta,
                       scalar->settings().buoyancy});
  }
  stream.record(*made_);
}

// Sends the force that weigh_grids computed to the flow's pencils, and transforms it.
Spectrum<Mode> Buoyancy::transform_weight_of_grids() {
  Stream& stream = flow_.site().stream;
  const auto workspace = flow_.borrow_workspace("the buoyancy force");
  const FlowWorkspace::Components& pencils = *workspace;
  stream.zero(pencils[0].data, 3 * pencils[0].bytes());
  stream.wait(*made_);
  {
    const auto lap = site_.runtime.timers().time(Phase::hand_over, stream);
    for (int d = 0; d < 3; ++d) {
      if (!pushes_.at(d)) continue;
      to_pencils_.run(on_blocks_.at(d).view(), pencils.at(d), stream, CopyMode::accumulate);
    }
  }
  stream.record(*sent_);

  const auto lap = site_.runtime.timers().time(Phase::flow, stream);
  flow_.fft().forward(pencils[0]);
  return flow_.fft().spectrum<Mode>();
}

void Buoyancy::add_to(ForceSum& sum, double /*time*/) {
  if (!acts(buoyant_)) return;
  const BuoyancyForce force{acts(spectral_) ? of_modes_.view() : View<Mode>{},
                            acts(on_grids_) ? transform_weight_of_grids() : Spectrum<Mode>{},
                            sum.site.grid.points};
  const auto lap = site_.runtime.timers().time(Phase::flow, sum.site.stream);
  add_force(sum, force);
}

// The adjoint reads theta, and then writes and reads a field that is `refine` times smaller.
Cost Buoyancy::cost() const {
  Cost cost{.flow_copies = double(spectral_.size())};
  for (const Scalar* scalar : buoyant_) cost += scalar->cost_of_extremes();
  if (on_grids_.empty()) return cost;
  cost += {.hand_overs = 1, .flow = to_pencils_.load() * std::ranges::count(pushes_, true)};
  cost.flow += flow_.fft().forward_load();
  for (const Scalar* scalar : on_grids_) {
    cost.copied_bytes += (0.5 + 1 / double(scalar->settings().refine)) * double(scalar->bytes());
  }
  return cost;
}

}  // namespace

std::unique_ptr<Coupling> make_buoyancy(const CouplingContext& context) {
  const auto is_buoyant = [](const Scalar& scalar) { return scalar.settings().is_buoyant(); };
  if (std::ranges::none_of(context.scalars, is_buoyant)) return nullptr;
  return std::make_unique<Buoyancy>(context);
}

}  // namespace batchelor
