// What a run may do with the directory that it finds. Nothing here changes its results.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "batchelor/deck/deck.hpp"
#include "batchelor/io/directory_lock.hpp"
#include "batchelor/io/field_file.hpp"
#include "batchelor/planning/plan.hpp"
#include "batchelor/run/launch.hpp"

namespace batchelor {

// These are collective, and raise an InputError where going on would lose or mix up results.

// Null on all ranks but the root.
std::unique_ptr<DirectoryLock> lock_directory(const World& world, const Deck& deck);

// Those to resume from, newest first; none if the run is to begin.
std::vector<std::filesystem::path> find_checkpoints(const World& world, const Deck& deck,
                                                    const Plan& plan, const RunOptions& options);

// The keys in which `deck` differs from the checkpoint's, all of which may change in place.
std::vector<DeckChange> check_resumable(const Deck& deck, FieldFileReader& checkpoint);

}  // namespace batchelor
