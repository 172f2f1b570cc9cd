// Connects the tracers and the inertial particles to the simulation. They move with the flow, and
// record it along their paths. Tracers also record the scalars.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "batchelor/particles/particles.hpp"
#include "registry.hpp"

namespace batchelor {
namespace {

// For the time model: one stage of one particle, with its share of the sorting, takes as long as
// copying this many bytes.
constexpr double bytes_like_a_tracer = 200;
constexpr double bytes_like_an_inertial_particle = 320;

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

class ParticleCoupling final : public Coupling {
 public:
  explicit ParticleCoupling(const CouplingContext& context) : context_(context) {
    const FlowSite& flow = context.flow.site();
    for (const ParticleSettings& settings : context.settings.all_particles()) {
      kinds_.emplace_back(context.site.runtime, context.site.decomposition, flow.grid, settings,
                          context.settings.rotation,
                          flow.pencils.everyones_points(context.site.runtime.ranks()), flow.stream);
    }
  }

  std::string name() const override { return "particles"; }

  void initialise(const ArchiveOpener& open) override {
    for (Particles& kind : kinds_) kind.initialise(open);
  }
  void restore(ArchiveReader& archive) override {
    for (Particles& kind : kinds_) kind.restore(archive);
  }
  void save(ArchiveWriter& archive) override {
    for (Particles& kind : kinds_) kind.save(archive);
  }

  // Keeps each kind that was already moving in the earlier run, if the new settings describe the
  // same release. Its inertia and its gravity may change.
  std::vector<std::string> continue_from(const EarlierRun& earlier,
                                         const ArchiveOpener& open) override {
    std::vector<std::string> carried;
    for (Particles& kind : kinds_) {
      const ParticleSettings& now = kind.settings();
      const auto is_same = [&](const ParticleSettings& before) {
        return before.name == now.name && before.count == now.count &&
               earlier.grid.length == context_.flow.site().grid.length &&
               release_of(before.initial) == release_of(now.initial) &&
               context_.clock.reached(std::max(before.start_time, now.start_time));
      };
      if (std::ranges::any_of(earlier.settings.all_particles(), is_same)) {
        kind.take_over(earlier.archive);
        carried.push_back(now.title());
      } else {
        kind.initialise(open);
      }
    }
    return carried;
  }

  void find_events(StepSurvey& survey) override {
    for (const Particles& kind : kinds_) {
      if (!moves(kind))
        survey.end_by("the release of the " + kind.settings().title(), kind.settings().start_time);
    }
  }

  void limit_step(StepSurvey& survey) override {
    for (const Particles& kind : kinds_) {
      if (!moves(kind)) continue;
      survey.of_substep.push_back(
          {"the " + kind.settings().title(), most_cells_by_inertia / kind.crossing_rate()});
    }
  }

  void settle() override {
    for (Particles& kind : kinds_) kind.settle(last_step_);
  }

  void advance(const Stage& stage, const Substep& substep) override {
    for (Particles& kind : kinds_) {
      if (!moves(kind)) continue;
      kind.advance(stage, substep.dt, *context_.flow.spline_coefficients());
      last_step_ = substep.step;
    }
  }

  std::vector<Column> columns() override {
    if (!context_.settings.tracers) return {};
    return {{"tracer_count", double(kinds_.front().count_held())}};
  }

  std::vector<double> release_times() const override {
    std::vector<double> times;
    times.reserve(kinds_.size());
    for (const Particles& kind : kinds_) times.push_back(kind.settings().start_time);
    return times;
  }

  std::vector<Dataset> sample_particles() override {
    std::vector<Dataset> datasets;
    for (Particles& kind : kinds_) {
      if (moves(kind)) sample(kind, datasets);
    }
    return datasets;
  }

  // `settle` waits twice: it swaps counts with the neighbours, and a reduction tells whether any
  // particle has left its halo. Inertial particles also limit the step.
  Cost cost() const override {
    const Box block = context_.site.decomposition.block(context_.site.runtime.rank());
    const double share = double(block.volume()) / double(context_.flow.site().grid.size());
    Cost cost;
    for (const Particles& kind : kinds_) {
      const bool is_inertial = kind.settings().is_inertial();
      cost +=
          {.copied_bytes = share * double(kind.settings().count) *
                           (is_inertial ? bytes_like_an_inertial_particle : bytes_like_a_tracer),
           .reads_spline = true,
           .flow = kind.stage_load(),
           .collectives = is_inertial ? 3 : 2};
    }
    return cost;
  }

  std::string description() const override {
    std::string text;
    for (const Particles& kind : kinds_) {
      const ParticleSettings& its = kind.settings();
      text +=
          its.is_inertial()
              ? fmt::format("particles  {}: {}, with response time {} and gravity [{}]\n", its.name,
                            its.count, its.response_time, fmt::join(its.gravity, ", "))
              : fmt::format("tracers    {}\n", its.count);
    }
    return text;
  }

  std::vector<InputFile> input_files() const override {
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

  Index particle_file_bytes() const override {
    Index numbers = 0;
    for (const Particles& kind : kinds_) {
      const ParticleSettings& its = kind.settings();
      numbers += its.count * (6 + (its.is_inertial() ? 3 : std::ssize(context_.scalars)) +
                              (its.record_gradient ? 9 : 0));
    }
    return numbers * Index{sizeof(double)};
  }

  void count_peak_memory() override {
    for (Particles& kind : kinds_) kind.count_peak_memory(finest_refine(context_.scalars));
  }

 private:
  bool moves(const Particles& kind) const {
    return context_.clock.reached(kind.settings().start_time);
  }

  void sample(Particles& kind, std::vector<Dataset>& datasets) {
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

  CouplingContext context_;
  std::deque<Particles> kinds_;
  Index last_step_ = 0;  // the last step in which any of them moved
};

}  // namespace

std::unique_ptr<Coupling> make_particles(const CouplingContext& context) {
  if (context.settings.all_particles().empty()) return nullptr;
  return std::make_unique<ParticleCoupling>(context);
}

}  // namespace batchelor
