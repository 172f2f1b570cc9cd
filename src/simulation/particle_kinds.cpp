#include "batchelor/simulation/particle_kinds.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace batchelor {
namespace {

// A particle may cross this many cells in a substep by itself, which keeps it within its halo.
constexpr double most_cells_by_inertia = 1.2;
// Following the deformation is reckoned to take as long as moving so many tracers. It reads the
// spline three more times, and has seven more records to move and sort.
constexpr double tracers_like_a_deformation = 5;

// Returns a key that identifies the initial positions: the seed and any separations, or the name of
// the file. The folder is left out, because the file may have been moved.
std::pair<Index, std::string> release_of(const TracerInitial& initial) {
  if (const auto* file = std::get_if<tracer_initial::File>(&initial)) {
    return {-1, file->path.substr(file->path.rfind('/') + 1) + "/" + file->name.value_or("")};
  }
  if (const auto* pairs = std::get_if<tracer_initial::Pairs>(&initial))
    return {pairs->seed, fmt::format("{}", pairs->separations)};
  return {std::get<tracer_initial::Random>(initial).seed, ""};
}

}  // namespace

ParticleKinds::ParticleKinds(const CouplingContext& context, std::function<void()> find_forces)
    : context_(context), find_forces_(std::move(find_forces)) {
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
  std::vector<std::vector<double>> accelerations = fluid_accelerations();
  for (std::size_t n = 0; n < kinds_.size(); ++n) {
    if (moves(kinds_[n])) sample_kind(kinds_[n], std::move(accelerations[n]), datasets);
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
    if (kind.settings().record_deformation)
      cost.tracers += tracers_like_a_deformation * share * double(kind.settings().count);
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
    const Index scalars = std::ssize(context_.scalars);
    const Index motion = its.is_inertial() ? 6 : 3;  // its own vector, and the fluid's
    numbers += its.count * (3 + motion + (its.is_inertial() ? 0 : scalars) +
                            (its.record_gradient ? 9 : 0) + (its.record_acceleration ? motion : 0) +
                            (its.record_scalar_gradients ? 3 * scalars : 0) +
                            (its.record_deformation ? 21 : 0));
  }
  return numbers * Index{sizeof(double)};
}

void ParticleKinds::count_peak_memory() {
  for (Particles& kind : kinds_) kind.count_peak_memory(finest_refine(context_.scalars));
}

// Returns the fluid's acceleration at the particles of each kind, or nothing for a kind that does
// not record it. The flow works it out once for them all.
std::vector<std::vector<double>> ParticleKinds::fluid_accelerations() {
  const auto records = [&](const Particles& kind) {
    return moves(kind) && kind.settings().record_acceleration;
  };
  std::vector<std::vector<double>> values(kinds_.size());
  if (std::ranges::none_of(kinds_, records)) return values;
  find_forces_();
  const auto spline = context_.flow.acceleration_spline(context_.clock.time());
  const auto& [x, y, z] = *spline;
  for (std::size_t n = 0; n < kinds_.size(); ++n) {
    if (!records(kinds_[n])) continue;
    kinds_[n].take_spline({x, y, z});
    values[n] = kinds_[n].spline_values();
  }
  return values;
}

void ParticleKinds::sample_kind(Particles& kind, std::vector<double> fluid_acceleration,
                                std::vector<Dataset>& datasets) {
  const ParticleSettings& settings = kind.settings();
  // Adds a dataset that has a number, a vector or a tensor for each particle: 1, 2 or 3 dimensions.
  const auto add = [&](const std::string& name, int dimensions, std::vector<double> values) {
    const Box rows = kind.rows(1);
    Box all{{}, {1, 1, 1}};
    for (int d = 0; d < dimensions; ++d) all.count.at(d) = d + 1 < dimensions ? 3 : settings.count;
    datasets.push_back({settings.group() + "/" + name, dimensions, all.count,
                        all.with(dimensions - 1, rows.first[1], rows.count[1]), std::move(values)});
  };
  kind.take_spline(*context_.flow.spline_coefficients());
  add("position", 2, kind.positions());
  add("velocity", 2, kind.velocities());
  if (settings.is_inertial()) add("fluid_velocity", 2, kind.spline_values());
  if (settings.record_gradient) add("velocity_gradient", 3, kind.velocity_gradients());
  if (settings.record_acceleration) {
    if (settings.is_inertial()) add("acceleration", 2, kind.accelerations(fluid_acceleration));
    add(settings.is_inertial() ? "fluid_acceleration" : "acceleration", 2,
        std::move(fluid_acceleration));
  }
  if (settings.record_deformation) {
    add("log_stretch", 2, kind.log_stretches());
    add("stretch_direction", 3, kind.stretch_directions());
    add("initial_direction", 3, kind.initial_directions());
  }
  for (const Scalar& scalar : context_.scalars) {
    if (!scalar.started()) continue;
    const FetchField fetch = std::bind_front(&Scalar::fetch, &scalar);
    const ScalarSettings& its = scalar.settings();
    if (!settings.is_inertial()) add("scalars/" + its.name, 1, kind.values(fetch, its.refine));
    if (settings.record_scalar_gradients)
      add("scalar_gradients/" + its.name, 2, kind.gradients(fetch, its.refine));
  }
}

}  // namespace batchelor
