#include "batchelor/app/start.hpp"

#include <fmt/format.h>

#include "batchelor/app/failure.hpp"
#include "batchelor/app/preflight.hpp"
#include "batchelor/io/checkpoints.hpp"
#include "batchelor/io/files.hpp"
#include "batchelor/io/output_directory.hpp"
#include "batchelor/io/timing_file.hpp"

namespace batchelor {
namespace {

namespace fs = std::filesystem;

constexpr const char* directory_key = "output.directory";
constexpr const char* way_out = "Choose another directory, or give --overwrite";

// Whether the deck in the directory describes the same run. One that is no deck at all does not.
bool holds_this_run(const OutputDirectory& directory, const Deck& deck) {
  if (!fs::is_regular_file(directory.deck())) return false;
  // The user's own deck, not yet filled in, is not a run's and must not be replaced.
  if (!fs::exists(directory.series())) return read_text(directory.deck()) == deck.text;
  try {
    return std::ranges::all_of(deck_changes(read_text(directory.deck()), deck.text),
                               &DeckChange::allowed_in_place);
  } catch (const InputError&) {
    return false;
  }
}

// With no checkpoint, only what this same run left when it was killed may be written over.
void check_nothing_is_lost(const OutputDirectory& directory, const Deck& deck) {
  if (directory.holds_nothing()) return;
  const char* content = nullptr;
  if (directory.holds_timing()) {
    content = "a finished run, with no checkpoint to resume from";
  } else if (fs::exists(directory.checkpointed())) {
    content = "a run whose checkpoints are gone; bring the newest back to resume it";
  } else if (holds_this_run(directory, deck)) {
    return;
  } else {
    content = fs::exists(directory.series()) ? "another deck's results"
                                             : "files with the names of a run's";
  }
  throw InputError(directory_key,
                   fmt::format("{} holds {}. {}", directory.root().string(), content, way_out));
}

// Resuming cuts the results back to the checkpoint, which must not undo a finished job.
void check_no_job_went_further(const OutputDirectory& directory, const fs::path& newest) {
  if (!fs::exists(directory.timing())) return;
  const Index finished = last_step_of(directory.timing());
  const auto in_order = [](const fs::path& path) { return std::pair(path.string().size(), path); };
  if (in_order(directory.checkpoint(finished)) <= in_order(newest)) return;
  throw InputError(directory_key,
                   fmt::format("{} holds results up to step {}, beyond its newest checkpoint. To "
                               "give those up and resume from {}, remove {}",
                               directory.root().string(), finished, newest.filename().string(),
                               directory.timing().string()));
}

void check_inputs_survive(const OutputDirectory& directory, const Deck& deck) {
  for (const InputFile& input : input_files(deck.simulation)) {
    for (const fs::path& result : directory.results()) {
      std::error_code missing;  // reported when the input is opened
      if (!fs::equivalent(input.path, result, missing)) continue;
      throw InputError(input.key, fmt::format("--overwrite would remove {}. Choose another output "
                                              "directory",
                                              result.string()));
    }
  }
}

// The path of the checkpoint, or an empty string.
std::string survey(const Deck& deck, bool overwrite) {
  const OutputDirectory directory(deck.output.directory);
  if (overwrite) {
    check_inputs_survive(directory, deck);
    return "";
  }
  const std::vector<fs::path> checkpoints = directory.checkpoints();
  if (!checkpoints.empty()) {
    check_no_job_went_further(directory, checkpoints.back());
    return checkpoints.back();
  }
  check_nothing_is_lost(directory, deck);
  return "";
}

}  // namespace

std::string why_unusable_directory(const fs::path& directory, bool for_hdf5) {
  if (directory.empty()) return "the name is empty";
  fs::path existing = fs::absolute(directory);
  std::error_code error;
  while (!fs::exists(existing, error) && !error) existing = existing.parent_path();
  if (error) return fmt::format("{}: {}", directory.string(), error.message());
  if (!fs::is_directory(existing)) return existing.string() + " is not a directory";
  const std::string why = for_hdf5 ? hdf5::why_unusable_name(directory) : "";
  return why.empty() ? "" : fmt::format("{} cannot hold HDF5 files: {}", directory.string(), why);
}

std::unique_ptr<DirectoryLock> lock_directory(const World& world, const Deck& deck) {
  std::unique_ptr<DirectoryLock> lock;
  world.barrier();  // every rank has accepted the deck
  on_root(world, [&] {
    const bool for_hdf5 = deck.checkpoint.enabled || deck.output.statistics_interval.has_value();
    const std::string why = why_unusable_directory(deck.output.directory, for_hdf5);
    if (!why.empty()) throw InputError(directory_key, why);
    lock = std::make_unique<DirectoryLock>(deck.output.directory, directory_key);
    return "";
  });
  return lock;
}

std::optional<fs::path> find_start(const World& world, const Deck& deck, bool overwrite) {
  std::string checkpoint = on_root(world, [&] { return survey(deck, overwrite); });
  if (checkpoint.empty()) return {};
  return checkpoint;
}

std::vector<DeckChange> check_resumable(const Deck& deck, FieldFileReader& checkpoint) {
  std::vector<DeckChange> changes = deck_changes(stored_deck(checkpoint), deck.text);
  std::string key;
  std::string refused;
  for (const DeckChange& change : changes) {
    if (change.allowed_in_place) continue;
    refused += key.empty() ? "" : fmt::format("; {} ", change.key);
    refused += fmt::format("was {} and is now {}", change.before, change.after);
    if (key.empty()) key = change.key;
  }
  if (key.empty()) return changes;
  throw InputError(key, fmt::format("{}. The run in {} can resume only with changes to time, "
                                    "output, checkpoint and parallel keys. {}",
                                    refused, deck.output.directory.string(), way_out));
}

}  // namespace batchelor
