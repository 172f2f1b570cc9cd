#include "batchelor/scalar/semi_lagrangian/mass_keeper.hpp"

#include <algorithm>
#include <cmath>

namespace batchelor {

MassKeeper::MassKeeper(const Scalar& scalar)
    : scalar_(scalar), sums_(scalar.site().runtime.device(), 3, Memory::host) {}

void MassKeeper::begin() {
  const auto lap = scalar_.site().runtime.timers().time(Phase::mass, scalar_.site().stream);
  std::fill_n(sums_.data(), sums_.size(), Sums<6>{});
  queue_survey(sums_.data());
}

MassKeeper::Survey MassKeeper::survey(std::span<double> other_sums) const {
  Sums<6> own;
  for (const Sums<6>& part : std::span(sums_.data(), sums_.size())) own.merge(part);
  std::vector<double> all(own.value.begin(), own.value.end());
  all.insert(all.end(), other_sums.begin(), other_sums.end());
  scalar_.site().runtime.comm().all_reduce(all, Combine::sum);
  for (double& sum : all) sum /= double(scalar_.grid().size());
  std::copy(all.begin() + own.value.size(), all.end(), other_sums.begin());
  const bool has_bounds = scalar_.settings().bounds.exist();
  return {all[0], all[1], {all[2], has_bounds ? all[3] : all[2]}, {all[4], all[5]}};
}

double MassKeeper::finish(const Survey& survey, double missing, double mean) {
  const ScalarBounds& bounds = scalar_.settings().bounds;
  if (missing == 0 && !bounds.exist()) return 0;
  missing -= survey.clipped;
  mean += survey.clipped;
  const bool upwards = missing > 0;
  const double weight = survey.weights.at(upwards ? 0 : 1);
  const double by_weight = std::min(std::abs(missing), most_share_of_weight * weight);
  const double of_weight = by_weight > 0 ? by_weight / weight : 0;
  const double evenly = std::abs(missing) - by_weight;
  const double room = upwards ? bounds.upper - mean : mean - bounds.lower;
  const double of_room = evenly == 0 ? 0 : evenly < room ? evenly / room : 1;

  const auto lap = scalar_.site().runtime.timers().time(Phase::mass, scalar_.site().stream);
  const double sign = upwards ? 1 : -1;
  const bool may_skip = !bounds.exist() && evenly == 0;
  const double unseen =
      epsilon_of(scalar_.settings().precision) / 16 * std::abs(mean - scalar_.base());
  put_back({upwards, sign * of_weight, sign * of_room, std::isfinite(room) ? 0 : sign * evenly,
            may_skip ? unseen / of_weight : 0});
  const double phi_there = weight > 0 ? survey.weighted_phi.at(upwards ? 0 : 1) / weight : 0;
  return survey.clipped_squares - 2 * survey.clipped * phi_there;
}

}  // namespace batchelor
