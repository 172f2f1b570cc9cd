#pragma once

#include <optional>

#include "batchelor/core/archive.hpp"
#include "bounded_rates.hpp"

namespace batchelor {

// Keeps errors from igniting the region ahead of a front. It serves a scalar that lies on one side
// of an unstable state, as that of a Fisher front lies above zero, and that cannot cross it by its
// own rates. Whatever is past that state is an error, and ripples have both signs, so the farthest
// value gives their size. The scalar's rates then see only what stands out of that noise.
class FrontGuard {
 public:
  struct State {
    double ground = 0;
    double side = 0;  // 1 if the scalar lies above it and -1 if below; 0 stands for no state

    // How far those values are from it, on that side.
    Interval heights(const Interval& values) const { return side * (values - ground); }
  };

  // Returns a guard for each scalar that may need one.
  static std::vector<FrontGuard> for_scalars(std::span<Scalar> scalars,
                                             std::span<const BoundedLaw> laws);

  const Scalar& scalar() const { return *scalar_; }
  // Sets the scalar's noise and its offset for a step. Raises a SharedError if its grid has been
  // too coarse for so long that a front has the wrong speed.
  void follow(std::span<const BoundedLaw> laws, const Ranges& ranges, const Step& step);

  void save(ArchiveWriter& archive) const;
  void restore(ArchiveReader& archive);

 private:
  FrontGuard(Scalar& scalar, std::vector<State> unstable)
      : scalar_(&scalar), unstable_(std::move(unstable)) {}

  State nearest_state(const Interval& first_range) const;
  void keep(const State& state);
  void guard_state_within(std::span<const BoundedLaw> laws, const Ranges& ranges, const Step& step);
  void require_speed(const Interval& heights, double growth, const Step& step,
                     bool is_seeded = false);

  Scalar* scalar_;
  std::vector<State> unstable_;
  std::optional<State> state_;  // the one of those that the first field has chosen
  double age_ = 0;              // the e-folds by which a seed has grown, since the front began
  double exposure_ = 0;         // those for which its speed has been wrong
};

}  // namespace batchelor
