#pragma once

#include <optional>

#include "batchelor/core/archive.hpp"
#include "bounded_rates.hpp"

namespace batchelor {

// Keeps errors from igniting the empty region ahead of a front. It serves a scalar that cannot go
// below zero by its own rates, and that grows from the least seed. Whatever is negative in such a
// field is an error, and ripples have both signs, so the lowest value gives their size. The
// scalar's rates then see only what stands above that noise.
class FrontGuard {
 public:
  // Returns a guard for each scalar that needs one.
  static std::vector<FrontGuard> for_scalars(std::span<Scalar> scalars,
                                             std::span<const BoundedLaw> laws);

  const Scalar& scalar() const { return *scalar_; }
  // Sets the scalar's noise and its offset for a step. Raises a SharedError if its grid has been
  // too coarse for so long that a front has the wrong speed.
  void follow(std::span<const BoundedLaw> laws, const Ranges& ranges, const Step& step);

  void save(ArchiveWriter& archive) const;
  void restore(ArchiveReader& archive);

 private:
  explicit FrontGuard(Scalar& scalar) : scalar_(&scalar) {}

  void require_speed(const Interval& range, double growth, const Step& step);

  Scalar* scalar_;
  std::optional<bool> is_signed_;  // whether its first field or its rates make it negative
  double age_ = 0;                 // the e-folds by which a seed has grown, since the front began
  double exposure_ = 0;            // those for which its speed has been wrong
};

}  // namespace batchelor
