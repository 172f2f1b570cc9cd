// A stage of the spectral scheme, and the transforms between a scalar's blocks and its modes.
#include <algorithm>

#include "batchelor/numerics/exponential.hpp"
#include "batchelor/scalar/add_source.hpp"
#include "batchelor/scalar/spectral/scheme.hpp"
#include "radiation.hpp"

namespace batchelor {
namespace {

struct KeepScalarModes {
  View<Complex> modes;
  Spectrum<Complex> spectrum;
  ModeSet set;
  double scale;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    modes[m] = set.keeps(m) ? scale * spectrum[m] : Complex{};
  }
};

struct LoadScalarModes {
  Spectrum<Complex> spectrum;
  View<const Complex> modes;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const { spectrum[m] = modes[m]; }
};

struct ReactionRate {
  Kinetics kinetics;
  ConstRealView theta;

  BATCHELOR_PORTABLE double operator()(const Index3& i) const {
    const Index place = theta.place(i);
    double sum = kinetics.alone(theta.at(place));
    for (int e = 0; e < kinetics.binary_count; ++e) {
      const Kinetics::BinaryTerm& term = kinetics.binary_terms[e];
      sum += term.rate * static_cast<const double*>(term.a.theta)[place] *
             static_cast<const double*>(term.b.theta)[place];
    }
    return sum;
  }
};

// A mode that decays by exp(-z) in a step should gain the integral of exp(-z (1 - t)) rate(t).
// Stages 0, 2 and 4 each add their rate with this further weight, which makes that exact for a rate
// that is quadratic in time. The weights are of order z^3, and so leave the scheme's order alone.
struct LagWeight {
  std::array<Stage, stage_count> stages = carpenter_kennedy;

  BATCHELOR_PORTABLE double operator()(int number, double z) const {
    std::array<double, 2> q{};
    std::array<double, 2> gained{};  // from the rates t and t^2
    for (const Stage& stage : stages) {
      const double part = z * (stage.to - stage.from);
      const double phi = phi1(part);
      for (int n = 0; n < 2; ++n) {
        q[n] = stage.a * q[n] + (n == 0 ? stage.from : stage.from * stage.from);
        gained[n] = (1 - part * phi) * gained[n] + phi * stage.b * q[n];
      }
    }
    const double missing_t = phi2(z) - gained[0];
    const double missing_square = (1 - 2 * phi2(z)) / z - gained[1];
    const double middle = stages[2].from;
    const double last = stages[4].from;
    const double of_middle = (last * missing_t - missing_square) / (middle * (last - middle));
    const double of_last = (missing_square - middle * missing_t) / (last * (last - middle));
    return number == 2 ? of_middle : number == 4 ? of_last : -of_middle - of_last;
  }
};

// A mode is slow if it decays by less than this many e-folds in a step.
constexpr double slow_damping = 0.25;

// Adds one evaluation of the rate to q, and after the last one moves the mode. It returns the sums
// that StageSums describes. Runge-Kutta's quadrature cannot follow the loss of a stiff mode, so
// that loss is the exact one of this stage.
struct AdvanceScalarMode {
  View<Complex> modes;
  View<Complex> q;
  View<Complex> lag;
  ScalarRate rate;
  View<const double> radiation;
  ModeSet set;
  Stage stage;
  double dt;
  double scale;  // of the transform
  double diffusivity;
  bool shifted;
  bool moves;
  Index* failed_step;
  Index step;
  LagWeight lag_weight{};

  BATCHELOR_PORTABLE SpectralScheme::ModeSums operator()(const Index3& m) const {
    if (!set.keeps(m)) return {};
    const auto& [transformed, advection] = rate;
    Complex change = transformed.planes.data != nullptr ? dt * scale * transformed[m] : Complex{};
    if (advection.planes.data != nullptr) change = change - dt * advection[m];
    if (shifted) change = conjugate(set.half_cell_shift(m)) * change;
    const Complex theta = modes[m];
    const double k2 = squared_length(set.k(m));
    const double weight = k2 == 0 ? 0 : multiplicity(m);
    const double by_diffusion = diffusivity * k2 * dt;
    const double by_radiation = radiation.data != nullptr ? radiation[m] * dt : 0;
    const double damping = by_diffusion + by_radiation;
    const bool is_slow = damping < slow_damping;
    SpectralScheme::ModeSums sums{{2 * weight * inner(theta, change)}};
    if (is_slow) sums.value[5] = sums.value[0];
    Complex behind;
    if (!is_slow && stage.number % 2 == 0) {
      behind = lag_weight(stage.number, damping) * change;
      if (shifted || !stage.is_first()) behind = behind + lag[m];
      if (!moves || !stage.is_last()) lag[m] = behind;
    }
    if (shifted || !stage.is_first()) change = (shifted ? 1 : stage.a) * q[m] + change;
    if (!moves || !stage.is_last()) q[m] = change;
    if (!moves) return sums;

    const double z = damping * (stage.to - stage.from);
    const double phi = phi1(z);
    const Complex gain = stage.b * change;
    Complex moved = (z < 1 ? 1 - z * phi : std::exp(-z)) * theta + phi * gain;
    if (stage.is_last()) moved = moved + behind;
    modes[m] = moved;
    if (!std::isfinite(inner(moved, moved)) && *failed_step == 0) *failed_step = step;

    if (is_slow) {
      sums.value[5] -= 2 * weight * damping * inner(theta, theta);
      sums.value[6] = weight * inner(moved - theta, moved + theta);
    }
    if (damping <= 1) {
      sums.value[1] = 2 * weight * by_diffusion * inner(theta, theta);
      sums.value[2] = 2 * weight * by_radiation * inner(theta, theta);
    } else {
      const Complex midway = phi * theta + (1 - phi) / z * gain;
      const double loss =
          weight / damping * (2 * inner(midway, gain) + inner(theta, theta) - inner(moved, moved));
      sums.value[3] = by_diffusion * loss;
      sums.value[4] = by_radiation * loss;
    }
    return sums;
  }
};

}  // namespace

void SpectralScheme::to_modes(Member& member) {
  member.lender.require_free("a spectral step");
  site_.stream.record(*blocks_free_);
  flow_.stream.wait(*blocks_free_);
  to_pencils_.run(member.scalar->theta(), pencil_.view(), flow_.stream);
  fft_.forward(pencil_.data());
  for_each(flow_.stream, member.modes.box(),
           KeepScalarModes{member.modes.view(), fft_.spectrum<Complex>(), flow_.modes,
                           1 / double(flow_.grid.size())});
  const std::optional<Radiation>& radiation = member.scalar->settings().radiation;
  if (radiation && !std::exchange(member.has_table, true)) {
    tabulate_radiation(*radiation, flow_.modes, member.radiation.view(), flow_.stream);
  }
}

void SpectralScheme::to_blocks(std::span<Member* const> members) {
  site_.stream.record(*blocks_free_);
  flow_.stream.wait(*blocks_free_);
  for (const Member* member : members) {
    for_each(flow_.stream, member->modes.box(),
             LoadScalarModes{fft_.spectrum<Complex>(), member->modes.view()});
    fft_.inverse(pencil_.data());
    to_blocks_.run(pencil_.view(), member->scalar->theta(), flow_.stream);
  }
  flow_.stream.record(*blocks_written_);
  site_.stream.wait(*blocks_written_);
}

// Leaves the sum of the scalar's sources in `pencil_`, and returns whether any of them acts.
bool SpectralScheme::add_sources(Member& member, double time, StageSums* sums) {
  const Scalar& scalar = *member.scalar;
  SourceSum sum{
      flow_.stream, scalar.theta(), scalar.rounded(scalar.offset()), member.block.view(), 0, 1};
  auto* budget = sums != nullptr ? reinterpret_cast<Sums<2>*>(sums + 1) : nullptr;
  if (sums != nullptr && site_.runtime.rank() == 0) sums->offset = sum.offset;
  if (const std::optional<Kinetics>& reactions = scalar.sources().reactions) {
    if (budget != nullptr) sum.budget = budget++;
    add_source(sum, ReactionRate{*reactions, scalar.theta()});
  }
  for (Source* source : scalar.sources().others) {
    if (budget != nullptr) sum.budget = budget++;
    source->add_to(sum, time);
  }
  if (sum.keep == 0) return false;
  to_pencils_.run(member.block.view(), pencil_.view(), flow_.stream);
  return true;
}

void SpectralScheme::update(Member& member, const Stage& stage, const Substep& substep,
                            bool shifted, const ScalarRate& rate, StageSums* sums) {
  const AdvanceScalarMode kernel{member.modes.view(),
                                 member.q.view(),
                                 member.lag.view(),
                                 rate,
                                 member.radiation.view(),
                                 flow_.modes,
                                 stage,
                                 substep.dt,
                                 1 / double(flow_.grid.size()),
                                 member.scalar->diffusivity(),
                                 shifted,
                                 shifted == advection_.has_shifted_part(),
                                 member.scalar->failure_flag(),
                                 substep.step};
  if (sums != nullptr) {
    reduce_into(flow_.stream, member.modes.box(), kernel, &sums->modes.at(shifted ? 1 : 0));
  } else {
    for_each(flow_.stream, member.modes.box(), kernel);
  }
}

// Sources read the blocks, which keep their values until every scalar has moved.
void SpectralScheme::advect_and_diffuse(const Stage& stage, const Substep& substep, double* sums) {
  const std::vector<Member*> members = started();
  if (members.empty()) return;
  const auto lap = site_.runtime.timers().time(Phase::flow, flow_.stream);
  if (!std::exchange(is_in_step_, true)) {
    for (Member* member : members) to_modes(*member);
  }
  advection_.begin_scalars(1 + std::ranges::max(members, {}, &Member::carried_as)->carried_as);
  for (const bool shifted : {false, true}) {
    if (shifted && !advection_.has_shifted_part()) break;
    for (Member* member : members) {
      auto* own = sums == nullptr ? nullptr
                                  : reinterpret_cast<StageSums*>(
                                        sums + stage.number * sums_per_stage_ + member->first_sum);
      const bool has_sources = !shifted && add_sources(*member, substep.time_at(stage), own);
      const ScalarRate rate =
          advection_.rate_of(member->carried_as, shifted, {fft_, pencil_.view(), has_sources});
      update(*member, stage, substep, shifted, rate, own);
    }
  }
  if (needs_values_) to_blocks(members);
}

void SpectralScheme::finish_step(const Step& /*step*/, std::span<ScalarBudgets> /*budgets*/) {
  if (!std::exchange(is_in_step_, false)) return;
  const std::vector<Member*> members = started();
  const auto lap = site_.runtime.timers().time(Phase::flow, flow_.stream);
  if (!needs_values_) to_blocks(members);
  for (const Member* member : members) member->scalar->fetch_failure();
}

}  // namespace batchelor
