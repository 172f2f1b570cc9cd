// What a run from time zero is expected to give and to cost.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "batchelor/planning/tile_model.hpp"

namespace batchelor {

// The wall time of a run, by what takes it.
struct RunCost {
  int ranks = 1;
  double write_bandwidth = 0;  // bytes a second
  double step_seconds = 0;
  double statistics_seconds = 0;  // with the series
  double file_seconds = 0;

  double seconds() const { return step_seconds + statistics_seconds + file_seconds; }
};

// Each is absent if the deck does not determine it.
struct Expectations {
  std::optional<double> taylor_reynolds;
  std::optional<double> kmax_eta;
  std::map<std::string, std::optional<double>> kmax_eta_b;  // by scalar
  std::optional<double> dt;                                 // at the end of the run
  std::optional<double> steps;
  std::map<std::string, TileEstimate> tiles;  // by scalar
  std::optional<RunCost> cost;
};

Expectations find_expectations(const Deck& deck, const Plan& plan, const Machine& machine);

}  // namespace batchelor
