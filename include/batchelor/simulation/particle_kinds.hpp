#pragma once

#include <deque>
#include <functional>

#include "batchelor/core/results.hpp"
#include "batchelor/couplings/coupling.hpp"
#include "batchelor/particles/particles.hpp"
#include "batchelor/simulation/settings.hpp"

namespace batchelor {

// The tracers and the inertial particles of a simulation, of which there may be none. They move
// with the flow, and record it and the scalars along their paths. Nothing feels them. Members that
// do work are collective.
class ParticleKinds {
 public:
  // `find_forces` has every coupling work out its forces from the present fields.
  ParticleKinds(const CouplingContext& context, std::function<void()> find_forces);

  void initialise(const ArchiveOpener& open);
  void restore(ArchiveReader& archive);
  // Returns the titles of the kinds that it took from the earlier run. The rest start afresh.
  std::vector<std::string> continue_from(ArchiveReader& archive, const SimulationSettings& earlier,
                                         const ArchiveOpener& open);
  void save(ArchiveWriter& archive);

  void find_events(StepSurvey& survey);
  void limit_step(StepSurvey& survey);
  // Sends particles to the ranks that now hold them. It comes before each substep and each output.
  void migrate();
  void move(const Stage& stage, const Substep& substep);

  std::vector<Column> columns();  // of the series
  std::vector<Dataset> sample();  // for a file of particles

  // What the plan of a job needs to know.
  Cost cost() const;
  std::string description() const;  // whole lines for the log
  std::vector<InputFile> input_files() const;
  Index file_bytes() const;  // of all ranks together
  // Allocates and frees the most temporary memory that they ever need, so that the plan counts it.
  void count_peak_memory();

 private:
  bool moves(const Particles& kind) const {
    return context_.clock.reached(kind.settings().start_time);
  }
  std::vector<std::vector<double>> fluid_accelerations();
  void sample_kind(Particles& kind, std::vector<double> fluid_acceleration,
                   std::vector<Dataset>& datasets);

  CouplingContext context_;
  std::function<void()> find_forces_;
  std::deque<Particles> kinds_;
  Index last_step_ = 0;  // the last step in which any of them moved
};

}  // namespace batchelor
