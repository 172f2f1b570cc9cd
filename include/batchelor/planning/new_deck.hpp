// The work of `batchelor new`, which writes a deck for stationary mixing.
#pragma once

#include <string>
#include <vector>

namespace batchelor {

// All of its numbers are positive and finite.
struct MixingRequest {
  double taylor_reynolds = 0;
  std::vector<double> schmidt;
  double kmax_eta_b = 1.9;  // which a refine of sqrt(Sc) gives when kmax eta is about 1.3
};

// Returns a deck with comments. Raises an InputError if no deck can be that large.
std::string write_deck(const MixingRequest& request);

}  // namespace batchelor
