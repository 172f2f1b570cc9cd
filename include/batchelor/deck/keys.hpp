// The keys of a deck. A new one is a line in keys.cpp, or in kinds.cpp if it belongs to a kind, and
// an entry in inputs/annotated.toml and docs/deck.md.
#pragma once

#include <string>

#include "batchelor/deck/deck.hpp"
#include "batchelor/deck/table.hpp"

namespace batchelor::deck {

inline constexpr Index max_points_per_axis = Index(1) << 20;

// Reads every key into the settings. On entry `deck.output.directory` must hold its default.
void read_keys(Table top, Deck& deck);

FlowInitial read_flow_initial(Table flow);
ForcingSettings read_forcing(Table flow);
ScalarInitial read_scalar_initial(Table scalar, const Grid& grid, const std::string& name);
TracerInitial read_tracer_initial(Table tracers);
ReactionSettings read_reaction(Table table, const std::string& name);

// Refuses `key` of `table` unless `name` is safe in a path, a CSV header and XML.
void check_scalar_name(const Table& table, const std::string& key, const std::string& name);

}  // namespace batchelor::deck
