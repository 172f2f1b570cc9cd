// The deck's settings of the couplings. Buoyancy is a setting of each scalar.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "batchelor/particles/settings.hpp"

namespace batchelor {

enum class ReactionKind : std::uint8_t {
  decay,       // one scalar decays at the rate theta
  fisher_kpp,  // one scalar grows at the rate max(theta, 0) (1 - theta)
  binary,      // A + B -> P at the rate A B
};

struct ReactionSettings {
  std::string name;
  ReactionKind kind{};
  double rate{};
  std::vector<std::string> reactants;
  std::optional<std::string> product;
};

struct CouplingSettings {
  std::vector<ReactionSettings> reactions;
  std::optional<TracerSettings> tracers;
  Real3 rotation{};  // the angular velocity of the frame
};

}  // namespace batchelor
