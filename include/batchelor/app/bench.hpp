#pragma once

#include <CLI/App.hpp>

#include "batchelor/comm/world.hpp"

namespace batchelor {

// Adds the subcommand `bench`, which runs when the command line has been parsed.
void add_bench_command(CLI::App& app, const World& world);

}  // namespace batchelor
