#include "batchelor/run/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "batchelor/diagnostics/resolution_warnings.hpp"
#include "batchelor/diagnostics/series.hpp"
#include "batchelor/io/files.hpp"
#include "batchelor/run/side_files.hpp"

namespace batchelor {
namespace {

// The first steps are left out of the timing, because they load kernels and open connections.
constexpr Index warm_up_steps = 2;

// Whether `test` holds for the time at which some kind of particle is released.
template <class Test>
bool any_release(Simulation& simulation, const Test& test) {
  return std::ranges::any_of(simulation.settings().couplings.all_particles(), test,
                             &ParticleSettings::start_time);
}

}  // namespace

bool reached_end(const Clock& clock, const TimeSettings& time) {
  return clock.reached(time.end) || (time.max_steps && clock.step() >= *time.max_steps);
}

Job::Job(const World& world, const Deck& deck, Simulation& simulation, GridControl& grids,
         Statistics* statistics, const Beginning& beginning)
    : deck_(deck),
      runtime_(simulation.runtime()),
      simulation_(simulation),
      grids_(grids),
      statistics_(statistics),
      clock_(simulation.clock()),
      resumed_(beginning.resumed),
      directory_(deck.output.directory),
      progress_(deck.time, clock_, world.is_root()),
      files_(world, deck, simulation, progress_),
      watcher_(deck.time, world.is_root() ? directory_.stop_file() : ""),
      timing_{.first_step = clock_.step()} {
  if (!deck.output.probes.empty()) probes_.emplace(simulation, deck.output.probes);
  files_.wait_for_ranks();  // the root has looked for the stop file
  simulation.synchronise();
  const SeriesRow row = measure_row();
  on_root(world, [&] {
    take_over_directory(beginning, row);
    return "";
  });
  files_.open();
  follow_grids();
  watch_scalars();
  write_probes();
  if (resumed_) return;
  write_samples(deck.output.sampled_groups(), deck.output.writes_paths() && particles_move(),
                deck.output.snapshot_interval.has_value());
}

void Job::take_over_directory(const Beginning& beginning, const SeriesRow& row) {
  namespace fs = std::filesystem;
  directory_.remove_partial_files();  // first, because they may be what filled the disk
  // This comes before a damaged timing.json is set aside, and before a run that starts again
  // removes its results, so that a series which was changed is kept.
  if (resumed_ || (!beginning.overwrites && fs::exists(directory_.series())))
    open_series(beginning, row);
  if (!beginning.overwrites) {
    for (const DamagedSideFile& file : damaged_side_files(directory_)) {
      progress_.warn(fmt::format("{}. It is set aside as {}", file.describe(),
                                 OutputDirectory::set_aside_file(file.path).string()));
    }
  }
  if (!resumed_) {
    directory_.remove_results();
    write_text(directory_.deck(), deck_.text);
    if (beginning.origin) write_origin(directory_.origin(), *beginning.origin);
    open_series(beginning, row);
  }
  if (resumed_) write_text(directory_.deck(), deck_.text);
  write_criteria(directory_.criteria(), deck_.simulation, simulation_.ledger());
  for (const fs::path& damaged : beginning.damaged) {
    progress_.warn("a damaged checkpoint is set aside as " +
                   directory_.set_aside(damaged).string());
  }
  directory_.remove_samples_after(row.step);
  // The rows beyond this step are cut off even if the deck no longer has probes.
  if (probes_ || fs::exists(directory_.probes())) {
    probe_series_.emplace(directory_.probes(), std::vector<Column>{},
                          SeriesMark{row.step, row.time},
                          [this](const std::string& text) { progress_.warn(text); });
  }
  if (statistics_ != nullptr) fs::create_directories(directory_.statistics(0).parent_path());
  if (deck_.output.snapshot_interval) fs::create_directories(directory_.snapshot(0).parent_path());
  if (!deck_.output.writes_paths()) return;
  const CouplingSettings& couplings = deck_.simulation.couplings;
  if (couplings.tracers) fs::create_directories(directory_.tracers(0).parent_path());
  if (!couplings.particles.empty()) fs::create_directories(directory_.particles(0).parent_path());
}

void Job::open_series(const Beginning& beginning, const SeriesRow& row) {
  // A row that was written only because the last job ended at that step is dropped, so that the
  // series matches that of an uninterrupted run.
  SeriesMark mark{.step = row.step,
                  .time = row.time,
                  .keeps_row = row_is_regular() || origin_step(directory_.origin()) == row.step};
  if (resumed_ && row.step > 0)
    mark.due = (row.step - 1) / beginning.series_every * beginning.series_every;
  // Only timing.json can tell whether later rows are a killed job's or a finished one's.
  mark.may_cut = !std::filesystem::exists(directory_.timing()) || read_timing(directory_.timing());
  series_.emplace(directory_.series(), row.columns, mark,
                  [this](const std::string& text) { progress_.warn(text); });
  if (mark.keeps_row) series_->append(row);
}

JobTiming Job::run() {
  const std::vector<Schedule> schedules = deck_.schedules();
  std::map<std::string, Index> step_limits;
  start_timing();
  consult_ranks();
  // A run of no steps saves its initial state.
  if (!resumed_ && deck_.checkpoint.enabled && (finished() || stopping())) {
    write_checkpoint(finished() ? Retention::permanent : Retention::rolling);
  }
  while (!finished() && !stopping()) {
    if (clock_.step() == timing_.first_step + warm_up_steps) start_timing();
    for (const Scalar& scalar : simulation_.scalars()) {
      if (scalar.started()) timing_.scalar_point_steps += double(scalar.grid().size());
    }
    simulation_.step(deck_.time.end, schedules);
    ++step_limits[simulation_.last_step().cause];
    grids_.after_step();
    ++timing_.steps;
    follow_grids();
    watch_deformation();
    watch_advection();
    watch_scalars();
    consult_ranks();
    write_outputs();
    if (!finished() && !stopping()) progress_.update(false);
  }
  const Stopwatch writing;
  files_.wait();
  if (clock_.step() > timing_.first_step) progress_.update(true);
  timing_.output_seconds += writing.seconds();
  timing_.seconds = since_warm_up_.seconds();
  timing_.phases = runtime_.timers().collect();
  timing_.step_limits = std::move(step_limits);
  timing_.stopped_by = name_of(stop_);
  timing_.checkpoints = files_.checkpoint_timings();
  return timing_;
}

void Job::start_timing() {
  simulation_.synchronise();
  runtime_.timers().collect();
  timing_ = {.first_step = timing_.first_step, .warm_up_steps = timing_.steps};
  since_warm_up_.restart();
}

void Job::write_outputs() {
  const bool row_due = row_is_regular() || finished();
  const std::optional<Retention> checkpoint = checkpoint_due();
  const std::vector<std::string> groups = groups_due();
  const bool snapshot_due = due(deck_.output.snapshot_interval);
  if (!row_due && !probes_ && groups.empty() && !snapshot_due && !particles_due() && !checkpoint)
    return;
  simulation_.synchronise();  // raises if the solution is not finite, so that none of it is written
  const Stopwatch writing;
  if (row_due) write_row();
  write_probes();
  write_samples(groups, particles_due(), snapshot_due);
  if (checkpoint) write_checkpoint(*checkpoint);
  timing_.output_seconds += writing.seconds();
}

bool Job::due(const std::optional<double>& interval) const {
  return interval && clock_.crossed_multiple_of(*interval);
}

std::vector<std::string> Job::groups_due() const {
  std::vector<std::string> groups;
  if (is_automatic_step(clock_.step())) groups = deck_.output.automatic_groups();
  for (const auto& [group, interval] : deck_.output.group_intervals()) {
    if (due(interval)) groups.push_back(group);
  }
  return groups;
}

bool Job::particles_move() const {
  return any_release(simulation_, [&](double time) { return clock_.reached(time); });
}

bool Job::particles_due() const {
  if (!deck_.output.writes_paths() || !particles_move()) return false;
  return due(deck_.output.tracer_interval) ||
         (deck_.output.automatic_paths && is_automatic_step(clock_.step())) ||
         any_release(simulation_, [&](double time) { return clock_.just_reached(time); });
}

void Job::follow_grids() {
  for (const GridNotice& notice : grids_.take_notices()) {
    if (!notice.is_warning) {
      progress_.note("regridded  " + notice.text);
    } else if (!blame_runaway()) {
      progress_.warn(notice.text);
    }
  }
  if (statistics_ != nullptr) statistics_->follow_grids();
}

void Job::warn_once(const std::string& subject, const std::string& text) {
  if (!warned_of_.insert(subject).second) return;
  progress_.warn(fmt::format("at step {}, {}", clock_.step(), text));
}

// No grid would do for elevator modes that are running away. So this warns of them, if there are
// any, in place of a warning of resolution.
bool Job::blame_runaway() {
  if (simulation_.runaway().empty()) return false;
  warn_once("runaway",
            "the fields are outgrowing their resolution, because " + simulation_.runaway());
  return true;
}

void Job::watch_advection() {
  double excess = 0;
  for (const StepLimit& limit : simulation_.last_limits()) {
    if (limit.cause == cause::advection) excess = std::max(excess, clock_.dt() / limit.stable);
  }
  if (!exceeds(excess, 1)) return;
  warn_once("advection",
            fmt::format("the fixed step is {:.3g} times the advective limit of stability. The run "
                        "goes on while it stays sound; time.dt = {:.2g} would be within the limit",
                        std::max(excess, 1.01), as_advised(0.8 * clock_.dt() / excess)));
}

void Job::watch_scalars() {
  for (Scalar& scalar : simulation_.scalars()) {
    const std::string& name = scalar.settings().name;
    if (scalar.truncated_share() > 1e-6) {
      warn_once(
          "the modes of " + name,
          fmt::format("dealiasing removes {:.2g} of the initial variance of spectral scalar {}; "
                      "its field may need a finer grid, or not be periodic",
                      scalar.truncated_share(), name));
    }
    if (simulation_.last_step().cause != cause::diffusion(name)) continue;
    if (!warned_of_.insert("diffusion").second) continue;
    progress_.note(
        fmt::format("note       the diffusion of scalar {} sets the step. If the flow's grid "
                    "resolves it, as at "
                    "Sc up to about 1, scheme = \"spectral\" has no such limit",
                    name));
  }
}

// An adaptive step keeps to time.deformation, which the deck's own warning covers.
void Job::watch_deformation() {
  const auto is_carried = [](const Scalar& scalar) {
    return scalar.started() && scalar.settings().takes_long_steps();
  };
  if (!deck_.simulation.stepping.dt || clock_.deformation() <= most_safe_deformation ||
      std::ranges::none_of(simulation_.scalars(), is_carried)) {
    return;
  }
  warn_once(
      "deformation",
      fmt::format("the deformation is {:.3g}. Above {} long steps lose accuracy, and can be "
                  "unstable in a steady flow; time.dt = {:.2g} would keep it near {}",
                  clock_.deformation(), most_safe_deformation,
                  clock_.dt() * default_deformation / clock_.deformation(), default_deformation));
}

// Makes all ranks agree on whether to stop and whether a checkpoint is due. Their clocks and
// signals differ, so they take the maximum of each.
void Job::consult_ranks() {
  if (finished()) return;
  files_.look_at_progress();
  std::array seen{double(watcher_.look(files_.seconds_to_save())),
                  files_.seconds_since_checkpoint()};
  runtime_.comm().all_reduce(seen, Combine::maximum);
  stop_ = grids_.shortage().empty() ? StopCause(int(seen[0])) : StopCause::memory;
  wall_checkpoint_due_ = seen[1] >= deck_.checkpoint.wall_interval;
}

std::optional<Retention> Job::checkpoint_due() const {
  if (!deck_.checkpoint.enabled) return {};
  if (finished() || due(deck_.checkpoint.interval)) return Retention::permanent;
  if (stopping() || wall_checkpoint_due_) return Retention::rolling;
  return {};
}

SeriesRow Job::measure_row() {
  const auto lap = runtime_.timers().time(Phase::diagnostics, simulation_.stream());
  SeriesRow row{clock_.step(), clock_.time(), clock_.dt(), measure_series(simulation_)};
  for (const auto& warning : resolution_warnings(simulation_, row.columns)) {
    if (!blame_runaway()) warn_once(warning.field, warning.text);
  }
  return row;
}

void Job::write_row() {
  const SeriesRow row = measure_row();
  if (series_) series_->append(row);
  files_.wait_for_ranks();
}

void Job::write_probes() {
  if (!probes_) return;
  const SeriesRow row{clock_.step(), clock_.time(), clock_.dt(), probes_->measure()};
  if (probe_series_) probe_series_->append(row);
  files_.wait_for_ranks();
}

void Job::write_samples(const std::vector<std::string>& groups, bool particles, bool snapshot) {
  const auto lap = runtime_.timers().time(Phase::diagnostics, simulation_.stream());
  if (!groups.empty()) {
    std::vector<Dataset> datasets = statistics_->sample(groups);
    for (const auto& warning : resolution_warnings(simulation_, datasets)) {
      if (!blame_runaway()) warn_once(warning.field, warning.text);
    }
    files_.write_sample(make_sample(simulation_, std::move(datasets)));
  }
  if (particles) files_.write_particles();
  if (snapshot) files_.write_snapshot();
}

void Job::write_checkpoint(Retention retention) {
  const auto lap = runtime_.timers().time(Phase::checkpoint, simulation_.stream());
  files_.write_checkpoint(retention);
}

}  // namespace batchelor
