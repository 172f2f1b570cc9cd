// The deck is the TOML file that describes a run. This file has its settings, and the functions
// that read and compare decks.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "batchelor/core/archive.hpp"
#include "batchelor/core/error.hpp"
#include "batchelor/diagnostics/settings.hpp"
#include "batchelor/simulation/settings.hpp"

namespace batchelor {

namespace deck {
struct Source;
}

using SchemesByName = std::map<std::string, SchemeKind>;

struct TimeSettings {
  double end{};
  std::optional<Index> max_steps;
  std::optional<double> wall_limit;    // seconds from the start of the process
  std::optional<double> wall_reserve;  // the least time that is kept for the last checkpoint
};

struct OutputSettings {
  std::filesystem::path directory;
  Index series_every = 10;
  std::optional<double> statistics_interval;  // simulated time
  std::vector<std::string> statistics;        // groups, in the order in which they are computed
  std::optional<double> snapshot_interval;    // simulated time
  Index snapshot_stride = 1;
  bool single_precision_snapshots = false;
  std::optional<double> tracer_interval;               // simulated time
  std::map<std::string, double> statistics_intervals;  // of the groups that have their own
  StatisticsSettings sampling;
  std::vector<Real3> probes;
  bool automatic_statistics = false;  // whether statistics_interval is "auto"
  bool has_default_groups = false;    // whether it is, and the deck names no groups either
  bool automatic_paths = false;       // whether tracer_interval is "auto", in a deck with particles

  // The groups that are sampled at intervals of time, each with its interval.
  std::map<std::string, double> group_intervals() const;
  std::vector<std::string> automatic_groups() const;  // those sampled at the automatic steps
  std::vector<std::string> sampled_groups() const;    // those of both kinds
  // The same without the one default group that takes an array of its own, which is `pdfs`.
  OutputSettings lean() const;
  bool writes_paths() const { return tracer_interval || automatic_paths; }
};

// Output whose interval is "auto" is written at steps 0, 1, 3, 6, 10 and so on. So a run of any
// length records something, a long one spends little on it, and no step is shortened for it. Since
// the end of the run plays no part, a run that is extended writes what an unbroken one would.
bool is_automatic_step(Index step);
double automatic_samples(double steps);  // how many of those a run of so many steps has

enum class HostCopyChoice : std::uint8_t { automatic, always, never };

struct CheckpointSettings {
  bool enabled = true;
  std::optional<double> interval;  // simulated time
  double wall_interval = 3600;     // seconds
  Index keep = 2;
  std::map<std::string, std::string> mpi_hints;
  HostCopyChoice host_copy = HostCopyChoice::automatic;
};

// A validated deck. Paths inside it are absolute, apart from the output directory.
struct Deck {
  SimulationSettings simulation;
  TimeSettings time;
  OutputSettings output;
  CheckpointSettings checkpoint;

  std::string text;  // as TOML, with every default and override filled in; it runs as it stands
  std::filesystem::path path;
  std::map<std::string, std::string> origins;  // dotted key to "file:line" or "--set"
  // Warnings about keys that have no effect, and about reaction fronts that are too thin.
  std::vector<std::string> warnings;

  // Every dotted key that this deck could hold, with the valid words of those that are choices.
  std::map<std::string, std::vector<std::string>> vocabulary;

  // The scalars whose scheme is "auto", each with the one that it has for now.
  SchemesByName automatic_schemes;
  std::shared_ptr<const deck::Source> source;  // as the user wrote it, if it came from read_deck

  // Every kind of output that is written at intervals of simulated time.
  std::vector<Schedule> schedules() const;

  // Returns the error with the deck's file, the line and the key put before its cause. A key that
  // the deck leaves out takes the line of its table. An error with no key is returned unchanged,
  // and the result has no key, so locating an error twice is harmless.
  InputError locate(const InputError& error) const;
};

// Reads and validates a deck. `overrides` are the KEY=VALUE of --set. Errors are InputErrors that
// already name their file and line. A scheme of "auto" is Runge-Kutta until with_schemes says
// otherwise, unless the scalar radiates.
Deck read_deck(const std::filesystem::path& path, const std::vector<std::string>& overrides = {},
               const ListReader& read_list = {});

// Returns a deck from read_deck with these schemes for the scalars that have "auto", and with the
// defaults that go with them.
Deck with_schemes(const Deck& deck, const SchemesByName& schemes);

// Parses a filled-in deck (Deck::text), such as a checkpoint holds. `label` names it in messages.
Deck parse_deck(const std::string& text, const std::string& label);

// Returns the groups of statistics in `names`, once each and in the order in which they are
// computed. The name "all" stands for every group. It raises an InputError with `key` if the list
// is empty or a name is unknown, and then suggests the nearest valid name.
std::vector<std::string> choose_statistics(const std::vector<std::string>& names,
                                           const std::string& key, bool has_tiles = false);

// Returns the deck under which a run resumes from a checkpoint that holds the deck `stored`. The
// run keeps what it began with, even if a default or the choice of a scheme has changed since.
Deck as_begun(const Deck& given, const std::string& stored);

// Whether the value of a dotted key may differ from one job of a run to the next.
bool is_of_the_job(const std::string& key);

struct DeckChange {
  std::string key;     // dotted
  std::string before;  // as TOML, or "absent"
  std::string after;
  bool allowed_in_place = false;  // whether a run may resume in its own directory despite it
};

// Returns the keys in which two filled-in decks (Deck::text) differ. Both are filled in again
// first, so a key that an older deck lacks counts as its default. If the scalars' names or their
// order differ, the key `scalars` lists them. A change to the path of an input file is allowed in
// place if the file keeps its name.
std::vector<DeckChange> deck_changes(const std::string& before, const std::string& after);

}  // namespace batchelor
