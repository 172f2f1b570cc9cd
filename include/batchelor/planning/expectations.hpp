// What a run from time zero is expected to give and to cost.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "batchelor/planning/time_model.hpp"

namespace batchelor {

// Each is absent if the deck does not determine it.
struct Expectations {
  std::optional<double> taylor_reynolds;
  std::optional<double> kmax_eta;
  std::map<std::string, std::optional<double>> kmax_eta_b;  // by scalar
  std::optional<double> dt;                                 // at the end of the run
  std::optional<double> steps;
  std::optional<double> wall_seconds;
  std::optional<double> gpu_hours;
};

Expectations find_expectations(const Deck& deck, const Plan& plan, const Machine& machine);

// How many multiples of the interval a run of that many steps passes after time zero.
double multiples_passed(const Deck& deck, std::optional<double> interval,
                        std::optional<double> steps);

}  // namespace batchelor
