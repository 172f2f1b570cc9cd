#include <fmt/format.h>

#include "batchelor/app/commands.hpp"
#include "batchelor/comm/heartbeat.hpp"
#include "batchelor/io/arrays/list_file.hpp"
#include "batchelor/planning/scheme_choice.hpp"
#include "batchelor/run/stopping.hpp"

namespace batchelor {
namespace {

Deck read_deck_of(const RunOptions& options) {
  std::vector<std::string> overrides = options.overrides;
  // The value is quoted, or TOML would read a directory named 1600 as a number.
  if (options.output) overrides.push_back(fmt::format("output.directory={:?}", *options.output));
  Deck deck = with_chosen_schemes(read_deck(options.deck, overrides, read_list));
  if (options.output) deck.origins["output.directory"] = "--output";
  return deck;
}

}  // namespace

Outcome run_command(const World& world, const RunOptions& options) {
  catch_stop_signals();
  const Deck deck = read_deck_of(options);
  Watchdog::set_timeout(deck.simulation.parallel.timeout);
  try {
    return launch_run(world, deck, options);
  } catch (const InputError& error) {
    throw deck.locate(error);
  }
}

}  // namespace batchelor
