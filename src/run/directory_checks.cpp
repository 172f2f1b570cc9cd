#include "batchelor/run/directory_checks.hpp"

#include <fmt/format.h>

#include <sstream>

#include "batchelor/io/fields/checkpoints.hpp"
#include "batchelor/io/files.hpp"
#include "batchelor/io/output_directory.hpp"
#include "batchelor/planning/input_files.hpp"
#include "batchelor/run/job_records.hpp"
#include "batchelor/run/side_files.hpp"

namespace batchelor {
namespace {

namespace fs = std::filesystem;

constexpr const char* directory_key = "output.directory";
constexpr const char* way_out = "Choose another directory, or give --overwrite";

// Whether the deck in the directory describes the same run. A file that is not a valid deck does
// not.
bool holds_this_run(const OutputDirectory& directory, const Deck& deck) {
  if (!fs::is_regular_file(directory.deck())) return false;
  const std::string text = read_text(directory.deck());
  try {
    // The user's own deck, not yet filled in, is not a run's and must not be replaced.
    if (!fs::exists(directory.series()) && parse_deck(text, "").text != text) return false;
    return std::ranges::all_of(deck_changes(text, as_begun(deck, text).text),
                               &DeckChange::allowed_in_place);
  } catch (const InputError&) {
    return false;
  }
}

// Checks a directory that has no checkpoint. Its files may be overwritten only if they were left by
// this same run when it was killed.
void check_nothing_is_lost(const OutputDirectory& directory, const Deck& deck, bool continues) {
  if (directory.holds_nothing()) return;
  std::string content;
  if (directory.holds_timing()) {
    content = "a finished run, with no checkpoint to resume from";
  } else if (fs::exists(directory.checkpointed())) {
    content = "a run whose checkpoints are gone; bring the newest back to resume it";
  } else if (fs::exists(directory.series()) && fs::exists(directory.origin()) != continues) {
    content = continues
                  ? "a run that began without --from"
                  : "a run that began with --from, and has no checkpoint yet; give --from again";
  } else if (holds_this_run(directory, deck)) {
    return;
  } else if (!fs::exists(directory.series()) || !fs::exists(directory.deck())) {
    content = "files with the names of a run's";
  } else if (const std::string damage = deck_damage(directory.deck()); !damage.empty()) {
    content = fmt::format("results with no checkpoint, whose deck.toml is damaged: {}", damage);
  } else {
    content = "another deck's results";
  }
  throw InputError(directory_key,
                   fmt::format("{} holds {}. {}", directory.root().string(), content, way_out));
}

// Resuming cuts the results back to the checkpoint, which must not undo a job that ended in good
// order.
void check_no_job_went_further(const OutputDirectory& directory, const fs::path& newest) {
  const EarlierJob job = read_timing(directory.timing()).value_or(EarlierJob{});
  const auto in_order = [](const fs::path& path) { return std::pair(path.string().size(), path); };
  if (in_order(directory.checkpoint(job.last_step)) <= in_order(newest)) return;
  throw InputError(directory_key,
                   fmt::format("{} holds results up to step {}, beyond its newest checkpoint. To "
                               "give those up and resume from {}, remove {}",
                               directory.root().string(), job.last_step, newest.filename().string(),
                               directory.timing().string()));
}

void check_inputs_survive(const OutputDirectory& directory, const Deck& deck, const Plan& plan) {
  for (const InputFile& input : input_files(deck.simulation, plan)) {
    for (const fs::path& result : directory.results()) {
      std::error_code missing;  // reported when the input is opened
      if (!fs::equivalent(input.path, result, missing)) continue;
      throw InputError(input.key, fmt::format("--overwrite would remove {}. Choose another output "
                                              "directory",
                                              result.string()));
    }
  }
}

void check_origin_survives(const OutputDirectory& directory, const fs::path& file, bool overwrite) {
  std::error_code missing;  // reported when it is opened
  const auto is_file = [&](const fs::path& result) {
    return fs::equivalent(file, result, missing);
  };
  bool held = std::ranges::any_of(directory.results(), is_file);
  for (fs::path above = fs::canonical(file, missing); overwrite && above.has_relative_path();) {
    above = above.parent_path();
    held = held || fs::equivalent(above, directory.root(), missing);
  }
  if (!held) return;
  throw InputError(
      directory_key,
      fmt::format("{} holds {}, which --from must leave as it is. Choose a new directory",
                  directory.root().string(), file.string()));
}

// Checks the directory, and returns the names of its checkpoints, newest first and one on each
// line.
std::string survey(const Deck& deck, const Plan& plan, const RunOptions& options) {
  const OutputDirectory directory(deck.output.directory);
  if (options.from) check_origin_survives(directory, *options.from, options.overwrite);
  if (options.overwrite) {
    check_inputs_survive(directory, deck, plan);
    return "";
  }
  const std::vector<fs::path> checkpoints = directory.checkpoints();
  if (checkpoints.empty()) {
    check_nothing_is_lost(directory, deck, options.from.has_value());
    return "";
  }
  check_no_job_went_further(directory, checkpoints.back());
  std::string names;
  for (const fs::path& path : checkpoints) names.insert(0, path.filename().string() + "\n");
  return names;
}

// Returns the earlier value of each changed key, apart from those that may differ between jobs.
std::map<std::string, std::string> earlier_physics(const std::vector<DeckChange>& changes) {
  std::map<std::string, std::string> values;
  for (const DeckChange& change : changes) {
    if (!is_of_the_job(change.key) && !change.key.ends_with(".path"))
      values[change.key] = change.before;
  }
  return values;
}

// A file that was moved or copied is known by its step and time, and by its run's physics.
bool is_origin(const fs::path& file, const Origin& origin, const Deck& deck) {
  if (fs::absolute(file).lexically_normal() == fs::path(origin.file).lexically_normal())
    return true;
  const World alone(MPI_COMM_SELF);
  FieldFileReader checkpoint(alone, file, "");
  return earlier_physics(deck_changes(stored_deck(checkpoint), deck.text)) ==
             earlier_physics(origin.changes) &&
         checkpoint.read_integer("/", "step") == origin.step &&
         checkpoint.read_real("/", "time") == origin.time;
}

}  // namespace

std::unique_ptr<DirectoryLock> lock_directory(const World& world, const Deck& deck) {
  std::unique_ptr<DirectoryLock> lock;
  world.barrier();  // every rank has accepted the deck
  on_root(world, [&] {
    const bool for_hdf5 = deck.checkpoint.enabled || !deck.output.sampled_groups().empty() ||
                          deck.output.snapshot_interval || deck.output.writes_paths();
    const std::string why = why_unusable_directory(deck.output.directory, for_hdf5);
    if (!why.empty()) throw InputError(directory_key, why);
    lock = std::make_unique<DirectoryLock>(deck.output.directory, directory_key);
    return "";
  });
  return lock;
}

std::vector<fs::path> find_checkpoints(const World& world, const Deck& deck, const Plan& plan,
                                       const RunOptions& options) {
  std::istringstream names(on_root(world, [&] { return survey(deck, plan, options); }));
  fs::path path = OutputDirectory(deck.output.directory).checkpoint(0);
  std::vector<fs::path> paths;
  for (std::string name; std::getline(names, name);) paths.push_back(path.replace_filename(name));
  return paths;
}

void check_same_origin(const World& world, const Deck& deck, const fs::path& from) {
  on_root(world, [&] {
    const fs::path record = OutputDirectory(deck.output.directory).origin();
    const std::optional<Origin> origin = read_origin(record);
    // A damaged record, even one that has been set aside, cannot tell.
    if (!origin && (fs::exists(record) || fs::exists(record.string() + ".damaged"))) return "";
    std::string cause = from.string() + " would be ignored";
    try {
      if (origin && is_origin(from, *origin, deck)) return "";
    } catch (const InputError& error) {
      cause = error.what();
    }
    throw InputError(fmt::format(
        "--from: {}. {} holds a run that began {}. To resume that run, leave --from out; to start "
        "from this file, choose another directory or give --overwrite",
        cause, deck.output.directory.string(), origin ? "from " + origin->file : "without --from"));
  });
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
  throw InputError(
      key, fmt::format(
               "{}. The run in {} can resume only with changes to time, "
               "output, checkpoint and parallel keys, and to flow.precision. To continue it under "
               "this deck, give --from and a new directory; to start again, give --overwrite",
               refused, deck.output.directory.string()));
}

}  // namespace batchelor
