#pragma once

#include <string>

#include "batchelor/flow/flow.hpp"

namespace batchelor {

// Returns a warning's text, with the amount and the likely cause, if reading a velocity removed
// more than the fraction `least` of its energy. Otherwise returns an empty string. `dealias` is the
// name under which the user chooses the dealiasing rule.
std::string describe_lost_energy(const LostEnergy& lost, double least, const std::string& dealias);

}  // namespace batchelor
