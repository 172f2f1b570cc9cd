// The work of `batchelor new`, which writes a deck for one of a few standard problems.
#pragma once

#include <string>
#include <vector>

#include "batchelor/core/box.hpp"

namespace batchelor {

// The numbers of every request, apart from the seed, are positive and finite.
struct CommonRequest {
  double kmax_eta_b = 1.9;  // which a refine of sqrt(Sc) gives when kmax eta is about 1.3
  Index seed = 1;
};

struct MixingRequest {
  double taylor_reynolds = 0;
  std::vector<double> schmidt;
};

// Dye that is released into that turbulence, all at once or from a steady source.
struct DyeRequest {
  MixingRequest mixing;
  bool is_plume = false;
};

struct StratifiedRequest {
  double buoyancy_reynolds = 0;
  double taylor_reynolds = 0;
  std::vector<double> prandtl;
};

struct FingersRequest {
  double prandtl = 0;
  double tau = 0;  // the diffusivity of salt over that of heat
  double density_ratio = 0;
};

// The product of the Froude number and R_lambda, which the buoyancy Reynolds number fixes.
double froude_times_taylor_reynolds(double buoyancy_reynolds);

// Each returns a deck with comments, or raises an InputError if no deck can meet the request.
std::string write_deck(const MixingRequest& request, const CommonRequest& common);
std::string write_deck(const DyeRequest& request, const CommonRequest& common);
std::string write_deck(const StratifiedRequest& request, const CommonRequest& common);
std::string write_deck(const FingersRequest& request, const CommonRequest& common);

}  // namespace batchelor
