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
};

// An adaptive step keeps within `accurate` and `stable`. A fixed step may pass them, but is watched
// while it is past `stable`. Past `hard` it is sure to give a wrong result, and is not taken.
struct StepLimit {
  std::string cause;  // in plain words, such as "the diffusion of scalar dye"
  double accurate = no_limit;
  double stable = no_limit;
  double hard = no_limit;

  double adaptive() const { return std::min(accurate, stable); }
};

// The causes that more than one part names.
namespace cause {
inline constexpr const char* advection = "advection";
inline constexpr const char* waves = "waves";
inline std::string diffusion(const std::string& scalar) {
  return "the diffusion of scalar " + scalar;
}
inline std::string reactions(const std::string& scalar) {
  return "the reactions of scalar " + scalar;
}
inline std::string start(const std::string& scalar) { return "the start of scalar " + scalar; }
}  // namespace cause

// The rate of a process, which is nowhere above `most`, and is sure to reach `least` somewhere.
struct Rate {
  double most = 0;
  double least = 0;
};

struct StepSurvey {
  StepControl control;

  double speed = 0;                  // the largest sum of |u_d| / h_d on the flow's grid
  double gradient = 0;               // the largest |du_i / dx_j|, if a scheme measures it
  Rate frequency;                    // of waves, in radians per unit of time
  double drag = 0;                   // the rate at which the flow is damped
  std::vector<Rate> reaction_rates;  // of each scalar's reactions and sources, which add up
  std::vector<double> waiting;

  // Without long steps, a step is a single substep, and obeys both lists.
  std::vector<StepLimit> of_step;
  std::vector<StepLimit> of_substep;

  // Adds a kind of wave. The squares of the frequencies add, as they do for inertia-gravity waves.
  void add_waves(double their_frequency) {
    frequency.most = std::hypot(frequency.most, their_frequency);
  }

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

// Rounds a step down to two significant figures, for a message that advises it.
double as_advised(double dt);

// The sentence that ends every message about a fixed step that is too long.
std::string advise_step(double dt);

}  // namespace batchelor
