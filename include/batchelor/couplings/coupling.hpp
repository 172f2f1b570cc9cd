// A coupling is a part that joins equations or depends on their fields, such as buoyancy,
// sources, rotation or particles. The simulation knows the couplings only through this interface.
// To add one, write a file in src/couplings and add a line to registry.hpp there.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "batchelor/core/results.hpp"
#include "batchelor/couplings/settings.hpp"
#include "batchelor/flow/flow.hpp"
#include "batchelor/numerics/step_survey.hpp"
#include "batchelor/scalar/scalar.hpp"

namespace batchelor {

// What a coupling is made from. All of it outlives the coupling.
struct CouplingContext {
  const CouplingSettings& settings;
  const Clock& clock;
  Flow& flow;
  std::span<Scalar> scalars;
  ScalarSite site;  // the runtime, the decomposition and the scalars' stream
};

// The run whose checkpoint a new run continues under another deck.
struct EarlierRun {
  ArchiveReader& archive;
  const Grid& grid;
  const CouplingSettings& settings;
};

// A coupling overrides only the members that it needs. Its constructor allocates, attaches any
// Force to the flow and any Source to a scalar, and launches no kernel, because it also runs when
// a job is only planned. Members that do work are collective.
class Coupling {
 public:
  virtual ~Coupling() = default;

  virtual std::string name() const = 0;

  // These set up and save the coupling's state. Exactly one of initialise, restore and
  // continue_from is called, once, after the fields have their values.
  virtual void initialise(const ArchiveOpener& /*open*/) {}
  virtual void restore(ArchiveReader& /*archive*/) {}
  // Returns the names of what it took from the earlier run. The rest it starts afresh.
  virtual std::vector<std::string> continue_from(const EarlierRun& /*earlier*/,
                                                 const ArchiveOpener& open) {
    initialise(open);
    return {};
  }
  virtual void save(ArchiveWriter& /*archive*/) {}
  virtual void scalar_started(Scalar& /*scalar*/) {}

  // Sets of scalars, by their numbers, that must stay on one grid.
  virtual std::vector<std::vector<std::size_t>> scalars_sharing_a_grid() const { return {}; }
  // These are called before and after any scalar changes its grid, with no exchange in flight.
  virtual void release_arrays() {}
  virtual void allocate_arrays() {}

  // A step calls these in this order.
  virtual void begin_step() {}
  // Tells the survey of the next time on which a step must end, such as that of a switch.
  virtual void find_events(StepSurvey& /*survey*/) {}
  // Adds the rates of its processes, which the schemes turn into limits, or limits of its own.
  virtual void limit_step(StepSurvey& /*survey*/) {}
  virtual void step_planned(const Step& /*step*/) {}
  // Finishes whatever earlier substeps left pending. It comes before each substep and each output.
  virtual void settle() {}
  // Called at each stage, before any field is advanced. It must not change the coupling's state,
  // since it is also called to measure the present forces.
  virtual void read_fields() {}
  // Called at each stage, after the scalars have been advanced and before the flow is.
  virtual void advance(const Stage& /*stage*/, const Substep& /*substep*/) {}

  // Called once a step has failed. It returns the cause if the coupling knows it.
  virtual std::string explain_failure() { return ""; }

  // These return the coupling's columns of the series, and its datasets for a file of particles.
  // `settle` has been called before them.
  virtual std::vector<Column> columns() { return {}; }
  virtual std::vector<Dataset> sample_particles() { return {}; }
  // The times from which it has each kind of particle to write.
  virtual std::vector<double> release_times() const { return {}; }

  // Adds the least rates that the deck alone decides, and that the fields are sure to have by that
  // time. A fixed step that they would make unstable is refused.
  virtual void add_constant_rates(StepSurvey& /*survey*/, double /*time*/) const {}

  // What the plan of a job needs to know.
  virtual Cost cost() const { return {}; }
  virtual std::string description() const { return ""; }  // whole lines for the log
  virtual std::vector<InputFile> input_files() const { return {}; }
  virtual Index particle_file_bytes() const { return 0; }  // of all ranks together
  // Allocates and frees the most temporary memory that it ever needs, so that the plan counts it.
  virtual void count_peak_memory() {}
};

// Returns null if the settings leave that coupling off. Raises an InputError if they are unusable.
using MakeCoupling = std::function<std::unique_ptr<Coupling>(const CouplingContext&)>;

std::vector<MakeCoupling> registered_couplings();

}  // namespace batchelor
