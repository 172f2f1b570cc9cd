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
  // The residual that a budget of the quantity's square would have. The budget of a mean is linear
  // and always closes, so only this shows the error of the step in it.
  double residual_of_square = 0;

  double& term(const std::string& name) {
    return terms.at(std::ranges::find(names, name) - names.begin());
  }

  // What viscosity, diffusion and radiation have removed, which nothing gives back.
  double dissipated() const {
    double total = 0;
    for (std::size_t t = 0; t < terms.size(); ++t) {
      if (names[t] == "viscosity" || names[t] == "diffusion" || names[t] == "radiation")
        total -= terms[t];
    }
    return total;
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
    double increment = 0;
    double move = 0;
    for (std::size_t i = 0; i < increments.size(); ++i) {
      q_.at(i) = stage.a * q_.at(i) + increments[i];
      budget_.terms.at(i) += stage.b * q_.at(i);
      increment += increments[i];
      move += stage.b * q_.at(i);
    }
    q_of_square_ = stage.a * q_of_square_ + 2 * moved_ * increment;
    budget_.residual_of_square += move * (2 * moved_ + move) - stage.b * q_of_square_;
    moved_ += move;
  }

 private:
  Budget& budget_;
  std::vector<double> q_;
  double moved_ = 0;  // the quantity's change so far in this substep
  double q_of_square_ = 0;
};

}  // namespace batchelor
