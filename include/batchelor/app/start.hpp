// What a run may do with the directory that it finds. Nothing here changes it.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "batchelor/deck/deck.hpp"
#include "batchelor/io/directory_lock.hpp"
#include "batchelor/io/field_file.hpp"

namespace batchelor {

// What stands in the way of files in `directory`, which need not exist yet; or nothing.
std::string why_unusable_directory(const std::filesystem::path& directory, bool for_hdf5);

// The rest are collective, and raise an InputError where going on would lose or mix up results.

// Null on all ranks but the root.
std::unique_ptr<DirectoryLock> lock_directory(const World& world, const Deck& deck);

// The checkpoint to resume from, or none if the run is to start from step 0.
std::optional<std::filesystem::path> find_start(const World& world, const Deck& deck,
                                                bool overwrite);

// The keys in which `deck` differs from the checkpoint's, all of which may change in place.
std::vector<DeckChange> check_resumable(const Deck& deck, FieldFileReader& checkpoint);

}  // namespace batchelor
