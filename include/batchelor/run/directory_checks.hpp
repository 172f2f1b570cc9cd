// Checks of the output directory that a run finds when it starts. They change none of the results
// in it.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "batchelor/deck/deck.hpp"
#include "batchelor/io/directory_lock.hpp"
#include "batchelor/io/fields/field_file.hpp"
#include "batchelor/planning/plan.hpp"
#include "batchelor/run/launch.hpp"

namespace batchelor {

// These are collective, and raise an InputError where going on would lose or mix up results.

// Locks the output directory. The root holds the lock, and the other ranks get null.
std::unique_ptr<DirectoryLock> lock_directory(const World& world, const Deck& deck);

// Returns the checkpoints from which the run could resume, newest first, or none if it is to start
// afresh.
std::vector<std::filesystem::path> find_checkpoints(const World& world, const Deck& deck,
                                                    const Plan& plan, const RunOptions& options);

// Checks that a run which resumes did begin from the file that --from names.
void check_same_origin(const World& world, const Deck& deck, const std::filesystem::path& from);

// Returns the keys in which `deck` differs from the checkpoint's. It raises an InputError if any of
// them may not change when a run resumes.
std::vector<DeckChange> check_resumable(const Deck& deck, FieldFileReader& checkpoint);

}  // namespace batchelor
