// A coupling is a part that joins equations or depends on their fields, such as buoyancy,
// sources or rotation. The simulation knows the couplings only through this interface.
// To add one, write a file in src/couplings and add a line to registry.hpp there.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "batchelor/couplings/settings.hpp"
#include "batchelor/flow/flow.hpp"
#include "batchelor/numerics/step_survey.hpp"
#include "batchelor/scalar/scheme.hpp"

namespace batchelor {

// What a coupling is made from. All of it outlives the coupling.
struct CouplingContext {
  const CouplingSettings& settings;
  const Clock& clock;
  Flow& flow;
  std::span<Scalar> scalars;
  ScalarSite site;         // the runtime, the decomposition and the scalars' stream
  const Schemes& schemes;  // which are made after the couplings
};

// A coupling overrides only the members that it needs. Its constructor allocates, attaches any
// Force to the flow and any Source to a scalar, and launches no kernel, because it also runs when
// a job is only planned. Members that do work are collective.
class Coupling {
 public:
  virtual ~Coupling() = default;

  // One of the first two is called, once, after the fields have their values. A run that continues
  // another under a new deck initialises its couplings afresh.
  virtual void initialise() {}
  virtual void restore(ArchiveReader& /*archive*/) {}
  virtual void save(ArchiveWriter& /*archive*/) {}
  virtual void scalar_started(Scalar& /*scalar*/) {}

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
  // Works out its forces from the fields of a stage, before any of them moves. It must not change
  // the coupling's state, since it is also called to measure the present forces.
  virtual void find_forces() {}
  // Called at each stage, after the scalars have been advanced and before the flow is.
  virtual void advance(const Stage& /*stage*/, const Substep& /*substep*/) {}
  // Called once all the scalars have reached the end of the step. It books whatever it changes.
  virtual void finish_step(const Step& /*step*/, Budget& /*energy*/,
                           std::span<ScalarBudgets> /*scalars*/) {}

  // Called once a step has failed. It returns the cause if the coupling knows it.
  virtual std::string explain_failure() { return ""; }

  // Adds the least rates that the deck alone decides, and that the fields are sure to have by that
  // time. A fixed step that they would make unstable is refused.
  virtual void add_constant_rates(StepSurvey& /*survey*/, double /*time*/) const {}

  // The work that it adds, apart from that which every Force has.
  virtual Cost cost() const { return {}; }
  virtual std::string description() const { return ""; }  // whole lines for the log
};

// Returns null if the settings leave that coupling off. Raises an InputError if they are unusable.
using MakeCoupling = std::function<std::unique_ptr<Coupling>(const CouplingContext&)>;

std::vector<MakeCoupling> registered_couplings();

}  // namespace batchelor
