// What a run may do with the directory that it finds. Both functions are collective, change
// nothing, and raise an InputError where going on would lose or mix up results.
#pragma once

#include <filesystem>
#include <optional>

#include "batchelor/deck/deck.hpp"
#include "batchelor/io/field_file.hpp"

namespace batchelor {

// The checkpoint to resume from, or none if the run is to start from step 0.
std::optional<std::filesystem::path> find_start(const World& world, const Deck& deck,
                                                bool overwrite);

// The keys in which `deck` differs from the checkpoint's, all of which may change in place.
std::vector<DeckChange> check_resumable(const Deck& deck, FieldFileReader& checkpoint);

}  // namespace batchelor
