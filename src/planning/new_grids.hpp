// The grids that `batchelor new` gives a deck, and what its cases have in common.
#pragma once

#include <string>
#include <vector>

#include "batchelor/simulation/settings.hpp"

namespace batchelor {

double to_digits(double value, int digits);

// The smallest grids that are fast to transform and that resolve a stationary flow and its scalars.
class NewGrids {
 public:
  // The grid of `settings` is the least that will be considered, and its shape is kept. An
  // InputError says that `problem` is too large, if no deck can be that large.
  NewGrids(SimulationSettings settings, double kmax_eta_b, const std::string& problem);

  double kolmogorov_scale() const { return eta_; }
  std::string grid_table() const;                 // without the box's length
  std::string scalar_keys(double schmidt) const;  // those of its grid and its scheme
  // The same for a scalar that must take long steps, and the spacing of its grid.
  std::string long_step_keys(double schmidt) const { return grid_keys(schmidt, true); }
  bool suits_tiles(double schmidt) const;
  double spacing(double schmidt) const {
    return settings_.grid.refined(refine_for(schmidt)).spacing(0);
  }
  static std::string flow_precision();
  // The keys that keep the statistics cheap beside the steps, if the usual interval is that long.
  // `rarest` are the groups that cost most.
  std::string sampling_keys(double interval, const std::vector<std::string>& rarest) const;

 private:
  std::string grid_keys(double schmidt, bool in_long_steps) const;
  double kmax_eta() const;
  double kmax_eta_b(double schmidt, Index refine) const;
  Index refine_for(double schmidt) const;
  bool takes_long_steps() const { return refine_for(highest_schmidt_) > 1; }
  void grow();

  SimulationSettings settings_;
  double least_kmax_eta_b_;
  double eta_;
  double highest_schmidt_ = 0;
  std::string reason_;  // for the flow's points
};

}  // namespace batchelor
