#pragma once

#include "batchelor/flow/flow.hpp"

namespace batchelor {

// Raises an InputError if the grid cannot hold the initial condition.
void check_initial(const FlowSite& site, const FlowInitial& initial);

// Sets this rank's modes, dealiased and made divergence-free. `points` is scratch memory for a
// velocity in physical space. Returns what a velocity from a file or from formulas lost.
LostEnergy set_initial(const FlowSite& site, const FlowInitial& initial, const ArchiveOpener& open,
                       DistributedFft& fft, FlowWorkspace::Components points,
                       const View<Mode>& modes);

inline constexpr std::array velocity_paths{"/velocity/u", "/velocity/v", "/velocity/w"};

}  // namespace batchelor
