// `batchelor new` prints a deck for stationary mixing.
#include <fmt/format.h>

#include <cmath>

#include "batchelor/app/commands.hpp"
#include "batchelor/comm/log.hpp"

namespace batchelor {

void new_command(const World& world, const MixingRequest& request) {
  const auto require_positive = [](const char* flag, double value) {
    if (std::isfinite(value) && value > 0) return;
    throw InputError(fmt::format("{} must be a positive number, not {}", flag, value));
  };
  require_positive("--reynolds", request.taylor_reynolds);
  for (const double schmidt : request.schmidt) require_positive("--schmidt", schmidt);
  require_positive("--kmax-eta-b", request.kmax_eta_b);
  say(world, write_deck(request));
}

}  // namespace batchelor
