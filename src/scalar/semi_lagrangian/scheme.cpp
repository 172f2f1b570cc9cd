// The semi-Lagrangian scheme's arrays, and its step.
#include "batchelor/scalar/semi_lagrangian/scheme.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "batchelor/scalar/semi_lagrangian/limits.hpp"

namespace batchelor {
namespace {

// An adaptive step is halved until its parts are sound, but not into parts shorter than this.
constexpr double least_part_of_step = 1.0 / 256;

std::pair<Index, Precision> kind_of(const Scalar* scalar) {
  return {scalar->settings().refine, scalar->settings().precision};
}

}  // namespace

SemiLagrangianScheme::SemiLagrangianScheme(std::span<Scalar* const> scalars, Flow& flow)
    : site_(scalars.front()->site()),
      flow_(flow),
      local_terms_(scalars),
      sums_(site_.runtime.device(), 3 * std::ssize(scalars), Memory::host),
      passes_done_(site_.runtime.device().make_event()) {
  for (Scalar* scalar : scalars) {
    if (scalar->tiles() != nullptr && scalar->sources().has_unstable_state) {
      throw InputError(
          "scalars." + scalar->settings().name + ".tiles",
          "this scalar grows from an unstable state, so the speed of its fronts is set "
          "by tails that are far below any tolerance");
    }
    scalar->depend_on(backlog_);
    Member member{scalar, 3 * std::ssize(members_)};
    allocate_passes(members_.emplace(scalar->number(), std::move(member)).first->second);
  }
  allocate_shifts();
}

void SemiLagrangianScheme::release_arrays(const Scalar& scalar) {
  Member& member = members_.at(scalar.number());
  if (member.passes) member.passes->require_free("a change of grid");
  member.keeper.reset();
  member.passes.reset();
  shifts_.clear();
  tiled_passes_.clear();
  local_terms_.release_arrays();
}

void SemiLagrangianScheme::allocate_arrays(const Scalar& scalar) {
  allocate_passes(members_.at(scalar.number()));
  allocate_shifts();
  local_terms_.allocate_arrays();
}

void SemiLagrangianScheme::allocate_passes(Member& member) {
  member.keeper.reset();
  member.passes.reset();
  if (member.scalar->tiles() != nullptr) {
    member.keeper = make_tile_keeper(*member.scalar);
    return;
  }
  member.passes = std::make_unique<Passes>(*member.scalar, member.has_whole_workspace);
  if (member.scalar->settings().restores_mass())
    member.keeper = make_block_keeper(*member.scalar, member.passes->scratch());
}

// The trajectories need double precision only if one of the scalars has it.
void SemiLagrangianScheme::allocate_shifts() {
  const bool are_single = std::ranges::all_of(members_, [](const auto& numbered) {
    return numbered.second.scalar->settings().precision == Precision::fp32;
  });
  const Precision precision = are_single ? Precision::fp32 : Precision::fp64;
  if (!trajectories_ || trajectories_->precision() != precision) {
    trajectories_.reset();
    trajectories_ =
        std::make_unique<Trajectories>(site_, flow_, precision, local_terms_.needs_paths());
    has_starting_velocity_ = false;
  }
  std::map<const Tiles*, std::vector<const Scalar*>> families;
  for (const auto& [number, member] : members_) {
    const ScalarSettings& settings = member.scalar->settings();
    if (member.scalar->tiles() != nullptr) {
      families[member.scalar->tiles()].push_back(member.scalar);
      continue;
    }
    shifts_.try_emplace({settings.refine, settings.precision}, site_.runtime.device(),
                        site_.decomposition.block(site_.runtime.rank()), settings.refine,
                        settings.precision, KnotForm::coefficients);
  }
  // The ranks must allocate, and so prepare their exchanges, in the same order.
  for (const auto& [number, member] : members_) {
    if (const Tiles* tiles = member.scalar->tiles())
      tiled_passes_.try_emplace(tiles, families.at(tiles), precision);
  }
}

Loan<ScalarWorkspace> SemiLagrangianScheme::lend_workspace(const Scalar& scalar,
                                                           const char* purpose) {
  backlog_.finish();
  Member& member = members_.at(scalar.number());
  if (member.passes) return member.passes->lend_workspace(purpose);
  return {member.lender, purpose, {}};  // tiles have scratch memory of their own
}

void SemiLagrangianScheme::reserve_whole_workspace(const Scalar& scalar) {
  Member& member = members_.at(scalar.number());
  if (std::exchange(member.has_whole_workspace, true) || !member.passes) return;
  member.passes->require_free("a change of size");
  allocate_passes(member);
}

void SemiLagrangianScheme::adopt(Scalar& scalar) { members_.at(scalar.number()).kept_mean.reset(); }

// A scalar's rate of decay takes as long to measure as a quarter of a step. So that is done only
// while it could matter, and then only every few steps unless it comes near to setting the step.
void SemiLagrangianScheme::measure(StepSurvey& survey) {
  constexpr Index steps_between_looks = 8;
  // A single-precision flow rounds its velocity about the wind, so a restart would take it afresh.
  if (std::exchange(wind_, flow_.site().wind) != flow_.site().wind) has_starting_velocity_ = false;
  if (!std::exchange(has_starting_velocity_, true)) {
    trajectories_->take_velocity(Trajectories::Moment::start);
  }
  survey.gradient = trajectories_->largest_gradient();
  for (auto& [number, member] : members_) {
    const Scalar& scalar = *member.scalar;
    if (member.keeper && scalar.started() && !member.kept_mean) member.kept_mean = scalar.mean();
    const double dt = scalar.started() ? step_if_diffusive(scalar, survey) : 0;
    if (dt == 0) {
      member.decay_rate = 0;
    } else if (member.decay_rate == 0 || survey.follows_event ||
               survey.steps_taken % steps_between_looks == 0 ||
               2 * dt * member.decay_rate > most_decay(scalar, survey.control)) {
      member.decay_rate = decay_rate_of(
          scalar, {scalar, lend_workspace(scalar, "a scalar's rate of decay")}, survey);
    }
  }
}

void SemiLagrangianScheme::limit_step(StepSurvey& survey) const {
  limit_by_flow(survey);
  for (const auto& [number, member] : members_) {
    if (survey.started.at(number)) limit_by_scalar(*member.scalar, member.decay_rate, survey);
  }
}

// Beside the passes, the knots of each shift are written and read, and each axis reads the points
// within reach of its two faces to make the ghosts. A reaction reads and writes its field twice.
Cost SemiLagrangianScheme::cost() const {
  constexpr double usual_shift = 1.5;  // cells, in turbulence at the default deformation
  const Index cells = site_.decomposition.block(site_.runtime.rank()).volume();
  LongStepCost cost{.trajectory_bytes = double(cells * word_bytes(trajectories_->precision())),
                    .hand_overs = 2,
                    .flow = trajectories_->load()};
  bool has_local_terms = false;
  int keepers = 0;
  for (const auto& [number, member] : members_) {
    if (!member.passes) continue;  // what tiles cost depends on the field
    const Index refine = member.scalar->settings().refine;
    const RealView theta = member.scalar->theta();
    const auto bytes = double(theta.bytes());
    (theta.precision == Precision::fp32 ? cost.single_pass_bytes : cost.double_pass_bytes) += bytes;
    cost.copied_bytes += 3 * bytes / double(Knots::thinning(refine));
    const double depth = Ghosts::depth_for(int(usual_shift * double(refine)));
    for (int axis = 0; axis < 3 && bytes > 0; ++axis) {
      cost.copied_bytes += (3 * depth + ccd::slow_reach) / double(theta.box.count.at(axis)) * bytes;
    }
    if (member.scalar->sources().reactions && !member.scalar->settings().source)
      cost.copied_bytes += 2 * bytes;
    has_local_terms = has_local_terms || !member.scalar->sources().names().empty();
    cost.ghosts += member.passes->load(usual_shift);
    if (!member.keeper) continue;
    cost.copied_bytes += (member.scalar->settings().bounds.exist() ? 4.5 : 1.7) * bytes;
    cost.ghosts += member.keeper->load();
    ++keepers;
  }
  // With more passes than stages, some would follow each other with no messages between them.
  cost.holds_up_flow = !may_put_off_passes() || 3 * std::ssize(members_) > 2 * stage_count;
  // The reductions are of the gradient, the bounds on the shifts and on the paths, and the sums of
  // the passes, of the keepers and of the local terms.
  return {
      .collectives = 3 + keepers + (has_local_terms ? 1 : 0) + (local_terms_.needs_paths() ? 1 : 0),
      .long_step = cost};
}

std::vector<const Scalar*> SemiLagrangianScheme::started_scalars() const {
  std::vector<const Scalar*> started;
  for (const auto& [number, member] : members_) {
    if (member.scalar->started()) started.push_back(member.scalar);
  }
  return started;
}

void SemiLagrangianScheme::advect_and_diffuse(const Stage& /*stage*/, const Substep& /*substep*/,
                                              double* /*sums*/) {
  backlog_.run_until(double(stages_since_step_++) / double(stages_in_step_));
}

void SemiLagrangianScheme::finish_substeps(const Step& step, Index done) {
  if (2 * done != step.substeps || started_scalars().empty()) return;
  trajectories_->take_velocity(Trajectories::Moment::middle);
}

// A buoyant scalar is about to correct the velocity, which must then wait for the passes anyway.
void SemiLagrangianScheme::finish_step(const Step& step, std::span<ScalarBudgets> budgets) {
  backlog_.finish();
  stages_in_step_ = step.substeps * stage_count;
  stages_since_step_ = 0;
  trajectories_->take_velocity(Trajectories::Moment::end);
  const std::vector<const Scalar*> scalars = started_scalars();
  if (!scalars.empty()) advance_part(step, 0, 1, budgets);
  if (std::ranges::any_of(scalars, &ScalarSettings::is_buoyant, &Scalar::settings)) {
    has_starting_velocity_ = false;
    book_step();
  } else {
    trajectories_->carry_velocity_over();
  }
}

// Advances the scalars between two fractions of the step. The flow has already taken the whole of
// it and cannot go back. So if an adaptive step proves too long, the scalars take it in halves.
void SemiLagrangianScheme::advance_part(const Step& step, double from, double to,
                                        std::span<ScalarBudgets> budgets) {
  const double dt = (to - from) * step.dt;
  const ShiftBounds shifts = trajectories_->make_shifts(step.dt, from, to, order());
  book_step();
  if (!std::isfinite(shifts.travel)) throw not_finite("the velocity", step.number);
  const std::string limit = limit_passed_by(shifts, dt);
  if (limit.empty()) {
    queue_knots();  // first, so that the device has work while the host plans the local terms
    const Trajectories::Paths paths = trajectories_->aim_paths(step.dt, from, to);
    local_terms_.plan({step.time + from * step.dt, dt, step.end_of_run, step.tolerance,
                       paths.velocities, paths.fastest});
    queue_passes(
        pending_.emplace(Pending{step.number, dt, order(), shifts, started_scalars(), budgets}));
    reversed_ = !reversed_;
    // The second half of the sources may have passed a bound, which must be mended at once.
    if (!may_put_off_passes() &&
        std::ranges::any_of(pending_->scalars, &ScalarSettings::restores_mass, &Scalar::settings))
      book_step();
    return;
  }
  if (step.is_fixed) {
    // If the flow changed so fast that its state at the start allowed the step, half is advised.
    throw SharedError(fmt::format(
        "the fixed step of {:.6g} is too long for the semi-Lagrangian scheme at step {}: {}. {}",
        step.dt, step.number, limit,
        advise_step(step.sound_dt < step.dt ? step.sound_dt : step.dt / 2)));
  }
  if (to - from <= least_part_of_step) {
    throw SharedError(fmt::format(
        "the flow became unstable at step {}: even in a small part of that step, {}. A smaller "
        "time.cfl may help",
        step.number, limit));
  }
  advance_part(step, from, (from + to) / 2, budgets);
  advance_part(step, (from + to) / 2, to, budgets);
}

std::string SemiLagrangianScheme::limit_passed_by(const ShiftBounds& shifts, double dt) const {
  std::string limit = limit_passed(shifts);
  for (const Scalar* scalar : started_scalars()) {
    if (limit.empty()) limit = limit_passed(*scalar, shifts, dt);
  }
  return limit;
}

// The host has waited for the shifts, so the scalars' stream need not.
void SemiLagrangianScheme::queue_knots() {
  for (auto& [kind, knots] : shifts_) {
    if (std::ranges::count(started_scalars(), kind, kind_of) == 0) continue;
    const auto lap = site_.runtime.timers().time(Phase::interpolation, site_.stream);
    knots.update(trajectories_->shifts(), site_.stream);
  }
  trajectories_->release_shifts();  // tiles read them, but are done before any more are made
}

// A source or a reaction is prepared anew as a step begins, so its last step must be queued by
// then. The host must wait for each pass over tiles.
bool SemiLagrangianScheme::may_put_off_passes() const {
  return tiled_passes_.empty() && std::ranges::all_of(members_, [](const auto& each) {
           return each.second.scalar->sources().names().empty();
         });
}

// A rank's messages leave in one order, and the ghosts of a pass must wait for the pass before. If
// all the passes were queued now, the next step's transposes would wait behind those ghosts. So the
// passes are spread over that step's stages, and each has some of its messages to hide.
void SemiLagrangianScheme::queue_passes(const Pending& part) {
  std::fill_n(sums_.data(), sums_.size(), PassSums<double>{});
  local_terms_.advance(Half::first);
  const auto passes = double(3 * part.scalars.size());
  double number = 0;
  for (const int axis : part.order) {
    for (const Scalar* scalar : part.scalars) {
      backlog_.add(number++ / passes,
                   [this, &part, scalar, axis] { queue_pass(part, *scalar, axis); });
    }
  }
  const double last = (passes - 1) / passes;
  std::vector<Member*> kept;
  for (const Scalar* scalar : part.scalars) {
    if (scalar->settings().restores_mass()) kept.push_back(&members_.at(scalar->number()));
  }
  if (!kept.empty()) {
    backlog_.add(last, [this, kept] {
      for (Member* member : kept) begin_to_keep_mass(*member);
    });
    // The host must wait for the sums, which is best left until the flow has been queued.
    backlog_.add(1, [this, kept, &part] {
      site_.stream.synchronise();
      for (Member* member : kept) keep_mass(*member, part);
    });
  }
  backlog_.add(last, [this] {
    local_terms_.advance(Half::second);
    site_.stream.record(*passes_done_);
  });
  const bool hides_messages = site_.runtime.sends_messages() && site_.runtime.comm().overlaps();
  backlog_.run_until(!may_put_off_passes() ? 1 : hides_messages ? 0 : last);
}

void SemiLagrangianScheme::queue_pass(const Pending& part, const Scalar& scalar, int axis) {
  if (scalar.tiles() != nullptr) {
    if (scalar.tile_field() == 0) make_tiled_pass(part, tiled_passes_.at(scalar.tiles()), axis);
    return;
  }
  // An impulse comes between the passes along x and y, and so on average in the middle.
  if (axis == (part.order.front() == 0 ? 1 : 0)) local_terms_.give_impulses(scalar);
  const Member& member = members_.at(scalar.number());
  member.passes->run(axis, shifts_.at(kind_of(&scalar)).knots(axis), part.shifts.shift.at(axis),
                     part.shifts.most_stretch.at(axis), part.dt,
                     part.budgets[scalar.number()].is_reported,
                     sums_.data() + member.first_sum + axis);
}

// Every rank finds the sums over all the tiles, so only the first adds them to those of the ranks.
void SemiLagrangianScheme::make_tiled_pass(const Pending& part, TiledPasses& passes, int axis) {
  if (axis == part.order.front()) passes.begin_step();
  const std::vector<const Scalar*>& scalars = passes.scalars();
  const std::vector<PassSums<double>> sums =
      passes.run(axis, trajectories_->shifts().at(axis), part.shifts.shift.at(axis), part.dt);
  for (std::size_t n = 0; n < scalars.size() && site_.runtime.rank() == 0; ++n)
    sums_.data()[members_.at(scalars[n]->number()).first_sum + axis] = sums[n];
}

void SemiLagrangianScheme::save(ArchiveWriter& archive) const {
  archive.write_integer("/restart", "passes_reversed", reversed_ ? 1 : 0);
  for (const auto& [number, member] : members_) {
    const std::string group = "/restart/scalars/" + member.scalar->settings().name;
    if (member.decay_rate != 0) archive.write_real(group, "decay_rate", member.decay_rate);
    if (member.kept_mean) archive.write_real(group, "kept_mean", *member.kept_mean);
    const std::array clipped = member.scalar->sources().clipped;
    if (clipped[0] != 0) archive.write_real(group, "clipped_below", clipped[0]);
    if (clipped[1] != 0) archive.write_real(group, "clipped_above", clipped[1]);
  }
}

void SemiLagrangianScheme::restore(ArchiveReader& archive) {
  has_starting_velocity_ = false;
  reversed_ = archive.has_attribute("/restart", "passes_reversed") &&
              archive.read_integer("/restart", "passes_reversed") != 0;
  for (auto& [number, member] : members_) {
    const std::string group = "/restart/scalars/" + member.scalar->settings().name;
    const auto stored = [&](const char* name) {
      return archive.has_attribute(group, name) ? std::optional(archive.read_real(group, name))
                                                : std::nullopt;
    };
    member.decay_rate = stored("decay_rate").value_or(0);
    member.kept_mean = stored("kept_mean");
    member.scalar->sources().clipped = {stored("clipped_below").value_or(0),
                                        stored("clipped_above").value_or(0)};
  }
}

}  // namespace batchelor
