// The flow's stages, with their budgets and the limits on their length.
#include "batchelor/flow/flow.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "batchelor/core/error.hpp"
#include "batchelor/device/reduce.hpp"
#include "batchelor/numerics/spline.hpp"
#include "initial.hpp"

namespace batchelor {
namespace {

// What AdvanceMode sums for the budgets: the forcing's power, the dissipation, the nonlinear term's
// power, and the three components of the mean velocity. The power of each body force follows these
// in memory.
constexpr int own_sums = 6;

struct AdvanceMode {
  View<Mode> velocity;
  View<Mode> q;
  NonlinearTerm nonlinear;
  View<const Mode> force;
  View<const Mode> body_force;
  ModeSet set;
  Stage stage;
  double dt;
  double viscosity;
  Real3 wind;
  bool has_wind;

  BATCHELOR_PORTABLE Sums<own_sums> operator()(const Index3& m) const {
    if (!set.keeps(m)) return {};
    const Real3 k = set.k(m);
    const double k2 = squared_length(k);
    const Mode u = velocity[m];
    const Mode f = force.box.contains(m) ? force[m] : Mode{};
    const Mode advection = nonlinear[m];
    const double transfer = inner(u, advection);
    Mode rate = advection + f;
    if (body_force.data != nullptr) rate = rate + body_force[m];
    if (has_wind) rate = rate + carrying(wind, k) * u;
    Mode change = dt * project(k, rate);
    if (!stage.is_first()) change = stage.a * q[m] + change;
    const double decay = std::exp(-viscosity * k2 * dt * (stage.to - stage.from));
    velocity[m] = decay * (u + stage.b * change);
    if (!stage.is_last()) q[m] = decay * change;

    if (k2 == 0) return {{0, 0, 0, u[0].real, u[1].real, u[2].real}};
    return {{multiplicity(m) * inner(u, f), multiplicity(m) * viscosity * k2 * inner(u, u),
             multiplicity(m) * transfer}};
  }
};

// The energy, the fluctuations' energy, the enstrophy along each axis, and the mean velocity.
struct SummaryOfMode {
  View<const Mode> velocity;
  ModeSet set;

  BATCHELOR_PORTABLE Sums<8> operator()(const Index3& m) const {
    const Mode u = velocity[m];
    const double energy = multiplicity(m) * inner(u, u) / 2;
    const Real3 k = set.k(m);
    if (squared_length(k) == 0) return {{energy, 0, 0, 0, 0, u[0].real, u[1].real, u[2].real}};
    return {{energy, energy, k[0] * k[0] * energy, k[1] * k[1] * energy, k[2] * k[2] * energy}};
  }
};

// Whether there is more than round-off beside the mean flow.
bool has_eddies(const FlowSummary& summary) {
  return std::isnormal(summary.fluctuation_energy) &&
         summary.fluctuation_energy > 1e-26 * summary.energy;
}

}  // namespace

Flow::Flow(Runtime& runtime, const Team& team, const Grid& grid, FlowSettings settings,
           const MakeForcing& make, const ParallelSettings& parallel,
           const FusedFft::Options& fusing)
    : settings_(std::move(settings)),
      stream_(runtime.device().make_stream(Priority::urgent)),
      transforms_(choose_transforms(parallel, team, grid, settings_)),
      site_{runtime,
            *stream_,
            grid,
            {grid, settings_.dealias},
            transforms_.pencils,
            settings_.precision},
      modes_(runtime.device(), site_.local_modes()),
      q_(runtime.device(), site_.local_modes()),
      forcing_(make(site_, settings_)),
      advection_(transforms_.is_fused ? make_fused_advection(site_, modes_.view(), fusing)
                                      : make_library_advection(site_, modes_.view())) {
  check_initial(site_, settings_.initial);
  for (int d = 0; d < 3; ++d) {
    std::vector<double> factors(site_.modes.box().end(d));
    for (Index m = 0; m < std::ssize(factors); ++m) {
      factors[m] = 1 / spline::symbol(two_pi * double(m) / double(grid.points[d]));
    }
    Buffer<double>& table = spline_factors_.at(d) = {runtime.device(), std::ssize(factors)};
    stream_->copy(table.data(), factors.data(), table.bytes());
    stream_->synchronise();
  }
}

void Flow::attach(Force& force) {
  if (forces_.empty()) body_force_ = {site_.runtime.device(), modes_.box()};
  forces_.push_back(&force);
}

void Flow::initialise(const ArchiveOpener& open) {
  lost_energy_ = set_initial(site_, settings_.initial, open, fft(),
                             *borrow_workspace("the initial velocity"), modes_.view());
  advection_->forget();
  forcing_->initialise(modes());
}

// The body forces come first, because they may use the transform that will hold the nonlinear term.
ForcingInputs Flow::other_terms(double time, double* powers) {
  LaunchGraph::require_outside("a body force");
  ForceSum sum{site_, modes(), body_force_.view()};
  for (Force* force : forces_) {
    if (powers != nullptr) sum.power = powers++;
    force->add_to(sum, time);
  }
  const auto lap = site_.runtime.timers().time(Phase::flow, *stream_);
  return {time, modes(), nonlinear_term(), sum.is_empty ? View<Mode>{} : sum.total};
}

View<const Mode> Flow::evaluate_forcing(const ForcingInputs& inputs) {
  LaunchGraph::require_outside("the forcing");
  return forcing_->force(inputs);
}

View<const Mode> Flow::forcing(double time) {
  return evaluate_forcing(forcing_balances_other_terms() ? other_terms(time, nullptr)
                                                         : ForcingInputs{time, modes()});
}

void Flow::advance(const Stage& stage, const Substep& substep, double* sums) {
  if (sums != nullptr) sums += stage.number * sums_per_stage();
  const ForcingInputs terms =
      other_terms(substep.time_at(stage), sums != nullptr ? sums + own_sums : nullptr);
  const auto lap = site_.runtime.timers().time(Phase::flow, *stream_);
  const AdvanceMode kernel{
      modes_.view(),       q_.view(),   terms.nonlinear, evaluate_forcing(terms),
      terms.body_force,    site_.modes, stage,           substep.dt,
      settings_.viscosity, site_.wind,  site_.has_wind()};
  if (sums != nullptr) {
    reduce_into(*stream_, modes_.box(), kernel, reinterpret_cast<Sums<own_sums>*>(sums));
  } else {
    for_each(*stream_, modes_.box(), kernel);
  }
  advection_->forget();
}

Cost Flow::cost() const {
  Cost cost{.forces = double(forces_.size()),
            .is_phase_shifted = settings_.dealias == Dealias::phase_shift,
            .is_single = settings_.precision == Precision::fp32,
            .collectives = 1};
  cost += advection_->cost();
  return cost += forcing_->cost();
}

Index Flow::sums_per_stage() const { return own_sums + std::ssize(forces_); }

std::vector<std::string> Flow::budget_terms() const {
  std::vector<std::string> names{"forcing", "viscosity"};
  for (const Force* force : forces_) names.push_back(force->name());
  return names;
}

void Flow::book(const double* sums, double dt, Budget& energy) const {
  BudgetIntegral integral(energy);
  for (const Stage& stage : carpenter_kennedy) {
    const double* rates = sums + stage.number * sums_per_stage();
    std::vector increments{dt * rates[0], -dt * rates[1]};
    for (Index i = own_sums; i < sums_per_stage(); ++i) increments.push_back(dt * rates[i]);
    integral.advance(stage, increments);
  }
}

double Flow::energy_by_rounding(const double* sums, double dt) const {
  if (site_.precision == Precision::fp64) return 0;
  double q = 0;
  double gain = 0;
  for (const Stage& stage : carpenter_kennedy) {
    q = stage.a * q + dt * sums[stage.number * sums_per_stage() + 2];
    gain += stage.b * q;
  }
  return gain;
}

std::array<Real3, stage_count> Flow::mean_velocities(const double* sums) const {
  std::array<Real3, stage_count> means{};
  for (Index s = 0; s < stage_count; ++s) {
    std::copy_n(sums + s * sums_per_stage() + own_sums - 3, 3, means.at(s).begin());
  }
  return means;
}

FlowSummary Flow::summarise() const {
  Sums<8> sums = reduce(*stream_, modes_.box(), SummaryOfMode{modes(), site_.modes});
  site_.runtime.comm().all_reduce(sums.value, Combine::sum);
  FlowSummary summary{sums.value[0], sums.value[1]};
  for (int d = 0; d < 3; ++d) {
    summary.enstrophy += sums.value.at(2 + d);
    summary.mean.at(d) = sums.value.at(5 + d);
    if (!has_eddies(summary)) continue;
    summary.sweeping += std::abs(sums.value.at(5 + d)) *
                        std::sqrt(sums.value.at(2 + d) / summary.fluctuation_energy);
  }
  return summary;
}

void Flow::fit_into_floats(const FlowSummary& summary, double time) {
  constexpr double least_speed = 1e-14;
  const double speed = std::sqrt(2 * summary.fluctuation_energy);
  if (speed < least_speed && speed * time * std::ranges::max(site_.grid.per_spacing()) > 1e-3) {
    throw SharedError(
        fmt::format("an r.m.s. velocity of {:.2g} is too small for flow.precision = \"single\"; "
                    "choose other units, or \"double\"",
                    speed));
  }
  const Real3 wind = summary.energy > 2 * summary.fluctuation_energy ? summary.mean : Real3{};
  if (std::exchange(site_.wind, wind) != wind) advection_->forget_constants();
}

double Flow::local_speed() {
  const auto lap = site_.runtime.timers().time(Phase::flow, *stream_);
  return advection_->local_speed();
}

// The deck's cfl bounds how far a substep carries the fluid, and the angle by which it turns a
// wave. A faint wave on a mean flow would be lost in the round-off of the energy's budget, so the
// mean flow has a limit of its own.
void Flow::limit_substep(StepSurvey& survey) const {
  const double cfl = survey.control.cfl;
  const double most_cfl = stable_cfl(site_.modes.largest_kh());
  const Rate waves = survey.frequency;
  survey.of_substep.insert(
      survey.of_substep.end(),
      {{cause::advection, cfl / survey.speed, most_cfl / survey.speed},
       {cause::waves, cfl / waves.most, no_limit, runge_kutta_imaginary_limit / waves.least},
       {cause::drag, survey.control.most_reaction() / survey.drag, no_limit,
        runge_kutta_real_limit / survey.drag},
       {cause::sweeping, 0.25 * survey.control.leniency(6) / survey.sweeping},
       shared_limit({{cause::advection, survey.speed / most_cfl},
                     {cause::waves, waves.most / runge_kutta_imaginary_limit},
                     {cause::drag, survey.drag / runge_kutta_real_limit}})});
}

void Flow::limit_step(const FlowSummary& summary, StepSurvey& survey) const {
  survey.of_step.push_back({.cause = "the forcing", .stable = forcing_->longest_step(modes())});
  const double k = site_.modes.largest_kh() * std::ranges::max(site_.grid.per_spacing());
  if (!forces_.empty()) survey.add_exact_decay(settings_.viscosity * k * k);
  // The integrating factor is exact for viscous decay alone, but not for the force or for the
  // scalars. So a step is also limited to dissipating a quarter of the energy.
  const double dissipation = 2 * settings_.viscosity * summary.enstrophy;
  // A force that the pressure balances leaves a flow of round-off, which need not be followed.
  const double round_off =
      std::max(1e-13, epsilon_of(site_.precision)) * survey.largest_force * survey.time;
  if (has_eddies(summary) && summary.fluctuation_energy > round_off * round_off &&
      std::isnormal(dissipation)) {
    survey.of_step.push_back({"viscosity", summary.fluctuation_energy / (4 * dissipation)});
  }
}

}  // namespace batchelor
