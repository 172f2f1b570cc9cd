#include "batchelor/simulation/particle_kinds.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace batchelor {
namespace {

// A particle may cross this many cells in a substep by itself, which keeps it within its halo.
constexpr double most_cells_by_inertia = 1.2;

// Returns a key that identifies the initial positions: the seed, or the name of the file. The
// folder is left out, because the file may have been moved.
std::pair<Index, std::string> release_of(const TracerInitial& initial) {
  if (const auto* file = std::get_if<tracer_initial::File>(&initial)) {
    return {-1, file->path.substr(file->path.rfind('/') + 1) + "/" + file->name.value_or("")};
  }
  return {std::get<tracer_initial::Random>(initial).seed, ""};
}

}  // namespace

ParticleKinds::ParticleKinds(const CouplingContext& context) : context_(context) {
  const FlowSite& flow = context.flow.site();
  for (const ParticleSettings& settings : context.settings.all_particles()) {
    kinds_.emplace_back(context.site.runtime, context.site.decomposition, flow.grid, settings,
                        context.settings.rotation,
                        flow.pencils.everyones_points(context.site.runtime.ranks()), flow.precision,
                        flow.stream);
  }
}

void ParticleKinds::initialise(const ArchiveOpener& open) {
  for (Particles& kind : kinds_) kind.initialise(open);
}

void ParticleKinds::restore(ArchiveReader& archive) {
  for (Particles& kind : kinds_) kind.restore(archive);
}

void ParticleKinds::save(ArchiveWriter& archive) {
  for (Particles& kind : kinds_) kind.save(archive);
}

// Keeps each kind that was already moving in the earlier run, if the new settings describe the
// same release. Its inertia and its gravity may change.
std::vector<std::string> ParticleKinds::continue_from(ArchiveReader& archive,
                                                      const SimulationSettings& earlier,
                                                      const ArchiveOpener& open) {
  std::vector<std::string> carried;
  for (Particles& kind : kinds_) {
    const ParticleSettings& now = kind.settings();
    const auto is_same = [&](const ParticleSettings& before) {
      return before.name == now.name && before.count == now.count &&
             earlier.grid.length == context_.flow.site().grid.length &&
             release_of(before.initial) == release_of(now.initial) &&
             context_.clock.reached(std::max(before.start_time, now.start_time));
    };
    if (std::ranges::any_of(earlier.couplings.all_particles(), is_same)) {
      kind.take_over(archive);
      carried.push_back(now.title());
    } else {
      kind.initialise(open);
    }
  }
  return carried;
}

void ParticleKinds::find_events(StepSurvey& survey) {
  for (const Particles& kind : kinds_) {
    if (!moves(kind))
      survey.end_by("the release of the " + kind.settings().title(), kind.settings().start_time);
  }
}

void ParticleKinds::limit_step(StepSurvey& survey) {
  for (const Particles& kind : kinds_) {
    if (!moves(kind)) continue;
    survey.of_substep.push_back(
        {"the " + kind.settings().title(), most_cells_by_inertia / kind.crossing_rate()});
  }
}

void ParticleKinds::migrate() {
  for (Particles& kind : kinds_) kind.migrate(last_step_);
}

void ParticleKinds::move(const Stage& stage, const Substep& substep) {
  for (Particles& kind : kinds_) {
    if (!moves(kind)) continue;
    kind.advance(stage, substep.dt, *context_.flow.spline_coefficients());
    last_step_ = substep.step;
  }
}

std::vector<Column> ParticleKinds::columns() {
  if (!context_.settings.tracers) return {};
  return {{"tracer_count", double(kinds_.front().count_held())}};
}

std::vector<Dataset> ParticleKinds::sample() {
  std::vector<Dataset> datasets;
  for (Particles& kind : kinds_) {
    if (moves(kind)) sample_kind(kind, datasets);
  }
  return datasets;
}

// `migrate` waits twice: it swaps counts with the neighbours, and a reduction tells whether any
// particle has left its halo. Inertial particles also limit the step.
Cost ParticleKinds::cost() const {
  const Box block = context_.site.decomposition.block(context_.site.runtime.rank());
  const double share = double(block.volume()) / double(context_.flow.site().grid.size());
  Cost cost;
  for (const Particles& kind : kinds_) {
    const bool is_inertial = kind.settings().is_inertial();
    (is_inertial ? cost.inertial_particles : cost.tracers) += share * double(kind.settings().count);
    cost += {.reads_spline = true, .flow = kind.stage_load(), .collectives = is_inertial ? 3 : 2};
  }
  return cost;
}

std::string ParticleKinds::description() const {
  std::string text;
  for (const Particles& kind : kinds_) {
    const ParticleSettings& its = kind.settings();
    text += its.is_inertial()
                ? fmt::format("particles  {}: {}, with response time {} and gravity [{}]\n",
                              its.name, its.count, its.response_time, fmt::join(its.gravity, ", "))
                : fmt::format("tracers    {}\n", its.count);
  }
  return text;
}

std::vector<InputFile> ParticleKinds::input_files() const {
  std::vector<InputFile> files;
  for (const Particles& kind : kinds_) {
    const auto* file = std::get_if<tracer_initial::File>(&kind.settings().initial);
    if (file == nullptr) continue;
    files.push_back({kind.settings().key() + ".initial.path",
                     file->path,
                     {particle_group(file->name.value_or("")) + "/position"},
                     {3, kind.settings().count, 1}});
  }
  return files;
}

Index ParticleKinds::file_bytes() const {
  Index numbers = 0;
  for (const Particles& kind : kinds_) {
    const ParticleSettings& its = kind.settings();
    numbers += its.count * (6 + (its.is_inertial() ? 3 : std::ssize(context_.scalars)) +
                            (its.record_gradient ? 9 : 0));
  }
  return numbers * Index{sizeof(double)};
}

void ParticleKinds::count_peak_memory() {
  for (Particles& kind : kinds_) kind.count_peak_memory(finest_refine(context_.scalars));
}

void ParticleKinds::sample_kind(Particles& kind, std::vector<Dataset>& datasets) {
  const ParticleSettings& settings = kind.settings();
  const Box rows = kind.rows(3);
  const auto add_vectors = [&](const std::string& name, std::vector<double> values) {
    datasets.push_back(
        {settings.group() + name, 2, {3, settings.count, 1}, rows, std::move(values)});
  };
  kind.take_velocity(*context_.flow.spline_coefficients());
  add_vectors("/position", kind.positions());
  add_vectors("/velocity", kind.velocities());
  if (settings.is_inertial()) add_vectors("/fluid_velocity", kind.fluid_velocities());
  if (settings.record_gradient) {
    datasets.push_back({settings.group() + "/velocity_gradient",
                        3,
                        {3, 3, settings.count},
                        {{0, 0, rows.first[1]}, {3, 3, rows.count[1]}},
                        kind.velocity_gradients()});
  }
  for (const Scalar& scalar : context_.scalars) {
    if (settings.is_inertial() || !scalar.started()) continue;
    datasets.push_back(
        {"/tracers/scalars/" + scalar.settings().name,
         1,
         {settings.count, 1, 1},
         {{rows.first[1], 0, 0}, {rows.count[1], 1, 1}},
         kind.values(std::bind_front(&Scalar::fetch, &scalar), scalar.settings().refine)});
  }
}

}  // namespace batchelor
