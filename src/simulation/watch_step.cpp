// What a simulation checks after each step.
#include <fmt/format.h>

#include <algorithm>

#include "batchelor/core/error.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

void Simulation::watch_step() {
  watch_long_step_scalars();
  if (!step_.is_fixed) return;
  synchronise();
  ledger_->settle();
  // A force that the pressure balances leaves a flow of round-off, which moves nothing.
  if (step_.dt * speed() > 1e-6) require_stable(ledger_->read_flow());
  for (const Scalar& scalar : scalars_) {
    if (scalar.started() && !scalar.settings().takes_long_steps())
      require_stable(ledger_->read(scalar));
  }
}

// Their passes measure them anyway, so they are watched as soon as each step's sums are in.
void Simulation::watch_long_step_scalars() {
  for (const Scalar& scalar : scalars_) {
    if (ledger_->scalar(scalar.number()).after_passes) require_stable(ledger_->read(scalar));
  }
}

void Simulation::require_stable(const Reading& reading) {
  if (watch_.is_stable(reading)) return;
  const std::string advice =
      step_.is_fixed
          ? fmt::format(
                "The fixed step of {:.6g} is too long, and a finer grid would make that worse. {}",
                *settings_.stepping.dt, advise_step(std::min(step_.sound_dt, step_.dt / 2)))
          : "A smaller time.deformation may help";
  throw SharedError(fmt::format(
      "the run became unstable at step {}: {} grew by more than its sources supplied. {}",
      clock_.step(), reading.quantity, advice));
}

}  // namespace batchelor
