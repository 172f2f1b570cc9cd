#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "batchelor/numerics/runge_kutta.hpp"

namespace batchelor {

// The measured value of a quantity that has a budget.
struct Content {
  double value = 0;
  double round_off = 0;  // a value below this means nothing
};

// The budget of one quantity, such as the kinetic energy. It holds the quantity's value when the
// budget was opened, and the time integral of each named source since then. Sinks are negative.
struct Budget {
  explicit Budget(std::vector<std::string> term_names = {})
      : names(std::move(term_names)), terms(names.size()) {}

  double opening = 0;
  std::vector<std::string> names;
  std::vector<double> terms;

  double& term(const std::string& name) {
    return terms.at(std::ranges::find(names, name) - names.begin());
  }

  // The part of the quantity's change that the terms do not explain.
  double residual(double present) const {
    double change = present - opening;
    for (const double term : terms) change -= term;
    return change;
  }
};

// Integrates the first terms of a budget over one substep, with the same Runge-Kutta scheme that
// advanced the field. The residual is then the scheme's error in time and nothing else.
class BudgetIntegral {
 public:
  explicit BudgetIntegral(Budget& budget) : budget_(budget), q_(budget.terms.size()) {}

  // `increments` are the terms' rates at this stage, times dt.
  void advance(const Stage& stage, std::span<const double> increments) {
    for (std::size_t i = 0; i < increments.size(); ++i) {
      q_.at(i) = stage.a * q_.at(i) + increments[i];
      budget_.terms.at(i) += stage.b * q_.at(i);
    }
  }

 private:
  Budget& budget_;
  std::vector<double> q_;
};

}  // namespace batchelor
