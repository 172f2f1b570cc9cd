#pragma once

#include <memory>

#include "batchelor/numerics/clock.hpp"
#include "batchelor/scalar/semi_lagrangian/local_terms.hpp"
#include "rate_system.hpp"

namespace batchelor {

// Lets the terms of one system act for half of a step. Members that do work are collective, and
// queue it on the scalars' stream.
class SystemSolver {
 public:
  virtual ~SystemSolver() = default;

  // These come before and after any scalar changes its grid.
  virtual void release_arrays() {}
  virtual void allocate_arrays() {}

  // Comes before the two halves of a step, once the work of the last step is done.
  virtual void plan(const LocalStep& /*step*/) {}
  // Adds to `sums`, in pinned memory, which are listed by the scalars' numbers.
  virtual void advance(const LocalStep& step, Half half, TermSums* sums) = 0;
  // If a formula was not finite, this says which, where and when.
  virtual std::string describe_fault() const { return ""; }
};

// For reactions that have a closed form. It returns null for any other system.
std::unique_ptr<SystemSolver> make_exact_solver(const RateSystem& system);
std::unique_ptr<SystemSolver> make_path_solver(RateSystem system);

}  // namespace batchelor
