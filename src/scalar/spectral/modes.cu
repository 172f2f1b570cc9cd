#include "batchelor/scalar/spectral/modes.hpp"

#include <numeric>

#include "batchelor/device/reduce.hpp"
#include "batchelor/flow/flow.hpp"
#include "batchelor/numerics/exponential.hpp"

namespace batchelor {
namespace {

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
// that ModeSums describes. Runge-Kutta's quadrature cannot follow the loss of a stiff mode, so
// that loss is the exact one of this stage.
struct AdvanceScalarMode {
  View<Complex> modes;
  View<Complex> q;
  View<Complex> lag;
  ScalarRate rate;
  View<const double> radiation;
  View<const Complex> source;
  ModeSet set;
  Stage stage;
  double dt;
  double scale;  // of the transform
  double diffusivity;
  bool shifted;
  bool moves;
  Index* failed_step;
  Index step;
  Real3 wind;
  double wind_on_mean;  // the rate at which it changes the mean, by the mean gradient
  bool adds_wind;
  LagWeight lag_weight{};

  BATCHELOR_PORTABLE ScalarModes::ModeSums operator()(const Index3& m) const {
    if (!set.keeps(m)) return {};
    const auto& [transformed, advection, unit] = rate;
    Complex change = transformed.planes.data != nullptr ? dt * scale * transformed[m] : Complex{};
    if (advection.planes.data != nullptr) change = change - dt * unit * advection[m];
    if (shifted) change = conjugate(set.half_cell_shift(m)) * change;
    if (!shifted && source.data != nullptr) change = change + dt * source[m];
    const Complex theta = modes[m];
    if (adds_wind)
      change =
          change + dt * (is_mean(m) ? Complex{wind_on_mean} : carrying(wind, set.k(m)) * theta);
    const double k2 = squared_length(set.k(m));
    const double weight = k2 == 0 ? 0 : multiplicity(m);
    const double by_diffusion = diffusivity * k2 * dt;
    const double by_radiation = radiation.data != nullptr ? radiation[m] * dt : 0;
    const double damping = by_diffusion + by_radiation;
    const bool is_slow = damping < slow_damping;
    ScalarModes::ModeSums sums{{2 * weight * inner(theta, change)}};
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

ScalarModes::ScalarModes(const Scalar& scalar, Flow& flow)
    : scalar_(scalar),
      site_(flow.site()),
      advection_(flow.advection()),
      modes_(site_.runtime.device(), site_.local_modes()),
      q_(site_.runtime.device(), site_.local_modes()),
      lag_(site_.runtime.device(), site_.local_modes()),
      carried_as_(advection_.carry({modes_.view(), scalar.settings().mean_gradient})) {
  modes_.zero(site_.stream);  // until the scalar starts
}

void ScalarModes::advance(const Stage& stage, const Substep& substep, bool shifted,
                          const Terms& terms, ModeSums* sums) {
  const Real3& gradient = scalar_.settings().mean_gradient;
  const AdvanceScalarMode kernel{
      modes_.view(),
      q_.view(),
      lag_.view(),
      advection_.rate_of(carried_as_, shifted, terms.at_points),
      terms.radiation,
      terms.source,
      site_.modes,
      stage,
      substep.dt,
      1 / double(site_.grid.size()),
      scalar_.diffusivity(),
      shifted,
      shifted == advection_.has_shifted_part(),
      scalar_.failure_flag(),
      substep.step,
      site_.wind,
      -std::inner_product(gradient.begin(), gradient.end(), site_.wind.begin(), 0.0),
      site_.has_wind() && !shifted};
  if (sums != nullptr) {
    reduce_into(site_.stream, modes_.box(), kernel, sums);
  } else {
    for_each(site_.stream, modes_.box(), kernel);
  }
}

// An evaluation of a scalar's advection has four transforms of one component.
Cost ScalarModes::cost_of(Index count, Advection& advection, const DistributedFft& fft) {
  const bool shifts = advection.has_shifted_part();
  // The flow counts the messages of the fused evaluations.
  const Index evaluations = advection.cost().is_fused ? 0 : shifts ? 2 * count : count;
  Cost cost{.advecting_transforms = 4 * double(count)};
  if (advection.fft().precision() == Precision::fp32) cost.collectives = count;  // for their units
  if (shifts) cost += {.flow_transforms = 6, .flow = advection.fft().inverse_load() * 2};
  cost.flow += advection.fft().inverse_load() * evaluations;
  cost.flow += fft.forward_load() * evaluations;
  return cost;
}

}  // namespace batchelor
