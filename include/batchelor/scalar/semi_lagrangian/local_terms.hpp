#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "batchelor/scalar/scalar.hpp"

namespace batchelor {

class SystemSolver;

// The half of a step before the passes, and the half after them.
enum class Half : std::uint8_t { first, second };

// A step, as the sources and reactions need to know it.
struct LocalStep {
  double time = 0;  // at its start
  double dt = 0;
  double end_of_run = 0;
  double tolerance = 0;
  // These two are those of Trajectories::Paths.
  std::array<const float*, 2> velocities{};
  Real3 fastest{};
};

// The sums over a scalar's points of its change c, and of c (2 phi + c), where phi is what its
// array held. The same two follow with the reactions' share of the change as the first factor.
using TermSums = Sums<4>;

// The sources and reactions of the scalars that take long steps. Before the passes, each point's
// fluid feels them along the first half of the path that it is about to take. After the passes it
// feels them along the second half of the path by which it came. Scalars that feed each other are
// solved together, in as many small steps as each point needs, so neither a thin source nor a fast
// reaction limits the step. Members that do work are collective, and queue it on the scalars'
// stream.
class LocalTerms {
 public:
  struct Changes {
    SplitChange by_reactions;
    SplitChange by_source;
  };

  explicit LocalTerms(std::span<Scalar* const> scalars);
  ~LocalTerms();

  bool needs_paths() const { return needs_paths_; }
  void release_arrays();
  void allocate_arrays();

  // The work of the last step must be done.
  void plan(const LocalStep& step);
  void advance(Half half);
  // A random forcing acts once, between two of the passes.
  void give_impulses(const Scalar& scalar);

  // This rank's sum of what the first half and the impulses have added, once that work is done.
  double sum_before_second_half(const Scalar& scalar) const;
  // Once all the work is done, this adds up the changes over the ranks, for the next two to return.
  void gather_changes();
  // `mean_at_passes` is that of the scalar's array, where that half meets the passes.
  Changes changes(const Scalar& scalar, Half half, double mean_at_passes) const;
  SplitChange change_by_impulse(const Scalar& scalar, std::size_t source) const;
  // If a formula was not finite, this says which, where and when.
  std::string describe_fault() const;

 private:
  TermSums* sums_of(Half half) const;
  Sums<3>* sums_of_impulse(const Scalar& scalar, std::size_t source) const;

  ScalarSite site_;
  std::vector<std::unique_ptr<SystemSolver>> solvers_;
  bool needs_paths_ = false;
  LocalStep step_;
  std::vector<Index>
      first_impulses_;  // each scalar's place among the impulses' sums, by its number
  Index impulse_count_ = 0;
  Buffer<TermSums> sums_;  // in pinned memory: those of each half, and then those of the impulses
};

}  // namespace batchelor
