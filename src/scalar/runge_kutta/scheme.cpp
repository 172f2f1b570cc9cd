#include "batchelor/scalar/runge_kutta/scheme.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

namespace batchelor {
namespace {

// The rate at which the shortest wave decays. Times the step, it is the diffusion number.
double fastest_diffusion(const Scalar& scalar) {
  double rate = 0;
  for (int axis = 0; axis < 3; ++axis) {
    rate += scalar.diffusivity() * ccd::largest_second_symbol /
            std::pow(scalar.grid().spacing(axis), 2);
  }
  return rate;
}

}  // namespace

RungeKuttaScheme::RungeKuttaScheme(std::span<Scalar* const> scalars)
    : site_(scalars.front()->site()), unread_sums_(site_.runtime.device(), 1, Memory::host) {
  for (const Scalar* scalar : scalars) {
    members_[scalar->number()] = {.scalar = scalar, .first_sum = sums_per_stage_};
    sums_per_stage_ +=
        Index((sizeof(StageSums) + scalar->sources().others.size() * sizeof(SourceSums)) /
              sizeof(double));
    allocate_arrays(*scalar);
  }
}

RungeKuttaScheme::GridKind RungeKuttaScheme::kind_of(const Member& member) {
  return {member.scalar->settings().refine, member.scalar->settings().precision};
}

void RungeKuttaScheme::release_arrays(const Scalar& scalar) {
  Member& member = members_.at(scalar.number());
  member.lender.require_free("a change of grid");
  member.q = {};
  member.sweeper.reset();
  velocities_.clear();
}

void RungeKuttaScheme::allocate_arrays(const Scalar& scalar) {
  const ScalarSettings& settings = scalar.settings();
  Member& member = members_.at(scalar.number());
  member.q = {site_.runtime.device(), scalar.theta().box, settings.precision};
  member.sweeper = std::make_unique<Sweeper>(site_.runtime, site_.decomposition, settings.refine,
                                             settings.precision, site_.stream);
  allocate_velocities();
}

void RungeKuttaScheme::allocate_velocities() {
  const Box cells = site_.decomposition.block(site_.runtime.rank());
  for (const auto& [number, member] : members_) {
    const GridKind kind = kind_of(member);
    if (velocities_.contains(kind)) continue;
    const auto interpolate = [this, kind] {
      velocities_.at(kind).velocity.update(coarse_velocity_, site_.stream);
    };
    velocities_.emplace(kind, FineVelocity{{site_.runtime.device(), cells, kind.first, kind.second},
                                           site_.runtime.make_graph(site_.stream, interpolate)});
  }
}

Loan<ScalarWorkspace> RungeKuttaScheme::lend_workspace(const Scalar& scalar, const char* purpose) {
  Member& member = members_.at(scalar.number());
  return {member.lender, purpose, {member.q.view(), member.sweeper.get()}};
}

// The deck's cfl bounds how far a step carries the fluid on each scalar's own grid.
void RungeKuttaScheme::limit_step(StepSurvey& survey) const {
  // At a diffusion number above this the shortest waves, though stable, hardly decay.
  constexpr double most_damping_diffusion = 3.5;
  const double most_cfl = stable_cfl(ccd::largest_first_symbol);
  for (const auto& [number, member] : members_) {
    if (!survey.started.at(number)) continue;
    const std::string& name = member.scalar->settings().name;
    const double speed = survey.speed * double(member.scalar->settings().refine);
    const double diffusion = fastest_diffusion(*member.scalar);
    const Rate reactions = survey.reaction_rates.at(number);
    survey.of_substep.insert(
        survey.of_substep.end(),
        {{cause::advection, survey.control.cfl / speed, most_cfl / speed},
         {cause::diffusion(name), most_damping_diffusion / diffusion},
         {cause::reactions(name), survey.control.most_reaction() / reactions.most},
         shared_limit({{cause::advection, speed / most_cfl},
                       {cause::diffusion(name), diffusion / runge_kutta_real_limit},
                       {cause::waves, survey.frequency.most / runge_kutta_imaginary_limit},
                       {cause::reactions(name), reactions.most / runge_kutta_real_limit}}),
         {.cause = diffusion > reactions.least ? cause::diffusion(name) : cause::reactions(name),
          .hard = runge_kutta_real_limit / (diffusion + reactions.least)}});
  }
}

// Beside the sweeps, the knots of each component of the velocity are written and read, and each
// axis that is cut between ranks reads the points within the poles' reach of its two faces. A GPU
// also spends that many points' time on starting each line, of which the measured time of a sweep
// already includes the share that lines of 512 points have.
Cost RungeKuttaScheme::cost() const {
  Cost cost{.reads_spline = velocity_form() == VelocityForm::spline};
  for (const auto& [number, member] : members_) {
    const auto [refine, precision] = kind_of(member);
    const auto bytes = double(member.q.view().bytes());
    (precision == Precision::fp32 ? cost.single_sweep_bytes : cost.double_sweep_bytes) += bytes;
    cost.copied_bytes += 3 * bytes / double(Knots::thinning(refine));
    for (int axis = 0; axis < 3; ++axis) {
      const double in_reach = std::min(0.5, ccd::slow_reach / double(member.q.box().count[axis]));
      if (site_.decomposition.layout()[axis] > 1) cost.copied_bytes += in_reach * bytes;
      cost.gpu_copied_bytes += (in_reach - ccd::slow_reach / 512.0) * bytes;
    }
    cost.faces += member.sweeper->stage_load();
  }
  return cost;
}

VelocityForm RungeKuttaScheme::velocity_form() const {
  const auto is_refined = [](const auto& entry) { return entry.first.first > 1; };
  return std::ranges::any_of(velocities_, is_refined) ? VelocityForm::spline : VelocityForm::values;
}

void RungeKuttaScheme::fetch_velocity(HandOver& hand_over) {
  const auto has_started = [](const auto& entry) { return entry.second.scalar->started(); };
  if (std::ranges::none_of(members_, has_started)) return;
  const VelocityForm form = velocity_form();
  take_velocity(hand_over.send(form), form);
  hand_over.release();
}

void RungeKuttaScheme::take_velocity(const VectorView& velocity, VelocityForm form) {
  const auto lap = site_.runtime.timers().time(Phase::interpolation, site_.stream);
  coarse_velocity_ = velocity;
  for (auto& entry : velocities_) {
    const auto uses_it = [&](const auto& each) {
      return each.second.scalar->started() && kind_of(each.second) == entry.first;
    };
    if (std::ranges::none_of(members_, uses_it)) continue;
    if (form == VelocityForm::spline) {
      entry.second.interpolate->launch();
    } else {
      entry.second.velocity.take_values(velocity, site_.stream);
    }
  }
}

// Reactions and sources read other scalars, so every scalar gets as far as its last sweep before
// any is moved by it.
void RungeKuttaScheme::advect_and_diffuse(const Stage& stage, const Substep& substep,
                                          double* sums) {
  const auto sums_of = [&](const Member& member) {
    return sums == nullptr ? nullptr
                           : reinterpret_cast<StageSums*>(sums + stage.number * sums_per_stage_ +
                                                          member.first_sum);
  };
  for (auto& [number, member] : members_) {
    if (stage.is_first() && member.scalar->started())
      give_impulses(*member.scalar, substep, sums_of(member));
  }
  for (auto& [number, member] : members_) {
    if (member.scalar->started()) begin_stage(member, stage, substep, sums_of(member));
  }
  for (auto& [number, member] : members_) {
    if (member.scalar->started()) member.sweeper->finish_update();
  }
  for (auto& [number, member] : members_) {
    if (!stage.is_last() || !member.scalar->started()) continue;
    give_impulses(*member.scalar, substep, sums_of(member));
    member.scalar->fetch_failure();
  }
}

// Half of each impulse comes before the stages and half after them. With the whole on one side, the
// variance between steps would be biased by half of what a step injects.
void RungeKuttaScheme::give_impulses(const Scalar& scalar, const Substep& substep,
                                     StageSums* sums) const {
  for (std::size_t i = 0; i < scalar.sources().others.size(); ++i) {
    Source& source = *scalar.sources().others[i];
    if (!source.is_impulse()) continue;
    source.give_impulse({site_.stream, scalar.theta(), scalar.rounded(scalar.offset()),
                         substep.dt / 2,
                         sums != nullptr ? &reinterpret_cast<SourceSums*>(sums + 1)[i].of_impulse
                                         : unread_sums_.data()});
  }
}

void RungeKuttaScheme::begin_stage(Member& member, const Stage& stage, const Substep& substep,
                                   StageSums* sums) {
  member.lender.require_free("a Runge-Kutta stage");
  const Scalar& scalar = *member.scalar;
  const double dt = substep.dt;
  const double offset = scalar.rounded(scalar.offset());
  if (sums != nullptr && site_.runtime.rank() == 0) sums->offset = offset;

  SourceSum sources{site_.stream, scalar.theta(), offset, member.q.view(), stage.a, dt};
  for (std::size_t i = 0; i < scalar.sources().others.size(); ++i) {
    Source& source = *scalar.sources().others[i];
    if (source.is_impulse()) continue;
    if (sums != nullptr) sources.budget = &reinterpret_cast<SourceSums*>(sums + 1)[i].in_stage;
    source.add_to(sources, substep.time_at(stage));
  }

  std::array<AdvectionDiffusion, 3> terms{};
  for (int axis = 0; axis < 3; ++axis) {
    const double h = scalar.grid().spacing(axis);
    terms[axis] = {.advection = -dt / (2 * h),
                   .diffusion = scalar.diffusivity() * dt / (h * h),
                   .source = -scalar.settings().mean_gradient[axis] * dt};
  }
  member.sweeper->begin_update({scalar.theta().data, member.q.data(),
                                scalar.in_array(scalar.offset()), scalar.settings().precision},
                               velocities_.at(kind_of(member)).velocity, terms,
                               scalar.sources().reactions.value_or(Kinetics{}).times(dt),
                               {.keep = sources.keep,
                                .move = stage.b,
                                .store_q = !stage.is_last(),
                                .failed_step = scalar.failure_flag(),
                                .step = substep.step},
                               sums != nullptr ? &sums->sweeps : nullptr);
}

}  // namespace batchelor
