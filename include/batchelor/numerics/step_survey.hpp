// Before each step, every part of the solver says here how fast its processes are, and how long a
// step they allow. The one list of limits chooses an adaptive step, judges a fixed one, and serves
// the plan of a job.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "batchelor/numerics/clock.hpp"

namespace batchelor {

inline constexpr double no_limit = std::numeric_limits<double>::infinity();

inline constexpr double default_tolerance = 1e-3;
// A fixed step stops the run once its error is found to be larger than this.
inline constexpr double most_error_of_fixed_step = 0.03;

// These concern long steps.
inline constexpr double default_deformation = 0.5;
inline constexpr double most_safe_deformation = 0.7;  // a steady flow has been seen to blow up at 1
inline constexpr double default_substep_cfl = 1.2;

// What the deck says about the step.
struct StepControl {
  std::optional<double> dt;  // fixed; if absent, the step adapts
  double cfl = 0.8;
  // These two matter only with long steps. The first bounds an adaptive step, and the second is the
  // number of substeps in a fixed one.
  double deformation = default_deformation;
  Index substeps = 2;
  double tolerance = default_tolerance;  // the relative error that a step aims at
  double max_dt = no_limit;

  // The e-folds by which a source, a reaction or the drag may take a field in a substep. Each
  // e-fold then errs by a tenth of the tolerance.
  double most_reaction() const { return std::min(cfl, 0.4 * leniency(4)); }
  // The factor by which the tolerance lengthens a step whose error is of that order.
  double leniency(int order) const { return std::pow(tolerance / default_tolerance, 1.0 / order); }
};

// An adaptive step keeps within `accurate` and `stable`. A fixed step may pass them, but is watched
// while it is past `stable`. Past `hard` it is sure to give a wrong result, and is not taken.
struct StepLimit {
  std::string cause;  // in plain words, such as "the diffusion of scalar dye"
  double accurate = no_limit;
  double stable = no_limit;
  double hard = no_limit;

  double adaptive() const { return std::min({accurate, stable, hard}); }
};

// The causes that more than one part names.
namespace cause {
inline constexpr const char* advection = "advection";
inline constexpr const char* waves = "waves";
inline constexpr const char* drag = "the drag";
inline constexpr const char* sweeping = "the mean flow";
inline constexpr const char* deformation = "the deformation";
inline constexpr const char* travel = "the distance that the fluid travels";
inline std::string diffusion(const std::string& scalar) {
  return "the diffusion of scalar " + scalar;
}
inline std::string reactions(const std::string& scalar) {
  return "the reactions of scalar " + scalar;
}
inline std::string source(const std::string& scalar) { return "the source of scalar " + scalar; }
}  // namespace cause

// The rate of a process, which is nowhere above `most`, and is sure to reach `least` somewhere.
struct Rate {
  double most = 0;
  double least = 0;
};

struct StepSurvey {
  // A time on which an adaptive step must end.
  struct Ending {
    std::string cause;
    double time = no_limit;
  };

  StepControl control;
  bool takes_long_steps = false;
  std::vector<bool> started;  // for each scalar, by its number
  Index steps_taken = 0;
  double time = 0;
  double end = no_limit;       // of the run
  bool follows_event = false;  // whether this is the first step after a start or a switch
  // The step will be no longer than this, so no part need look further ahead.
  double horizon = no_limit;
  Ending next_event;  // after which the fields may change in a new way

  double speed = 0;         // the largest sum of |u_d| / h_d on the flow's grid
  double rms_velocity = 0;  // of one component, with the mean flow
  double gradient = 0;      // the largest |du_i / dx_j|, if a scheme measures it
  double rms_gradient = 0;  // which is the reciprocal of the Kolmogorov time
  double sweeping = 0;  // the frequency with which the mean flow carries the eddies past a point
  double largest_force = 0;  // including what the pressure balances
  Rate frequency;            // of waves, in radians per unit of time
  double drag = 0;           // the rate at which the flow is damped
  // The fastest decay that is integrated exactly, of a field that a force drives or that drives
  // another. It limits no step, but the stages must resolve it while it is under way.
  double exact_decay = 0;
  std::vector<Rate> reaction_rates;  // of each scalar's reactions and sources together

  // Without long steps, a step is a single substep, and obeys both lists.
  std::vector<StepLimit> of_step;
  std::vector<StepLimit> of_substep;

  // Adds a kind of wave. The squares of the frequencies add, as they do for inertia-gravity waves.
  void add_waves(double their_frequency) {
    frequency.most = std::hypot(frequency.most, their_frequency);
  }

  void add_exact_decay(double rate) { exact_decay = std::max(exact_decay, rate); }
  // Ends an adaptive step on that event, if it would pass it.
  void end_by(const std::string& cause, double moment);

  Index fixed_substeps() const { return takes_long_steps ? control.substeps : 1; }
  // Both lists, as limits on a step of that many substeps.
  std::vector<StepLimit> limits(Index substeps) const;
};

// The limit that allows the shortest step. `length` is a member of StepLimit.
template <class Length = decltype(&StepLimit::adaptive)>
StepLimit least_of(const std::vector<StepLimit>& limits, Length length = &StepLimit::adaptive) {
  return limits.empty() ? StepLimit{} : std::ranges::min(limits, {}, length);
}

// Processes that act together are stable while the shares that they take of the scheme's range, in
// a unit of time, add up to no more than one. The largest share names the limit.
struct Share {
  std::string cause;
  double rate = 0;
};
StepLimit shared_limit(const std::vector<Share>& shares);

// A step that was made to meet a limit exactly may pass it by round-off.
inline bool exceeds(double value, double limit) { return !(value <= limit * (1 + 1e-12)); }

// Rounds down to a ladder with eight rungs for each factor of two. A limit that comes from a search
// or from a small difference of sums is put on it, so that round-off does not change the step.
inline double on_ladder(double length) { return std::exp2(std::floor(8 * std::log2(length)) / 8); }

// Rounds a step down to two significant figures, for a message that advises it.
double as_advised(double dt);

// The sentence that ends every message about a fixed step that is too long.
std::string advise_step(double dt);

}  // namespace batchelor
