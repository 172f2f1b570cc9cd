#include "batchelor/run/job_records.hpp"

#include <fmt/format.h>

#include <set>

#include "batchelor/core/error.hpp"
#include "batchelor/diagnostics/resolution_warnings.hpp"
#include "batchelor/io/fields/field_file.hpp"
#include "batchelor/io/files.hpp"
#include "batchelor/io/text/json_file.hpp"

namespace batchelor {
namespace {

using Json = nlohmann::ordered_json;

Json spread(const World& world, double seconds) {
  const double least = world.combined(seconds, Combine::minimum);
  const double most = world.combined(seconds, Combine::maximum);
  const double mean = world.combined(seconds, Combine::sum) / world.size();
  return {{"min", least}, {"mean", std::clamp(mean, least, most)}, {"max", most}};
}

// Lists the time of each phase. After the exposed part of each exchange it adds the hidden part,
// which overlapped computation.
Json describe_phases(const World& world, const PhaseSeconds& seconds) {
  const auto hidden = [&](Phase exchange, Phase exposed) {
    return std::max(0.0, seconds[std::size_t(exchange)] - seconds[std::size_t(exposed)]);
  };
  Json phases;
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    phases[phase_names[i]] = spread(world, seconds[i]);
    if (Phase(i) == Phase::face_exposed) {
      phases["face_hidden"] = spread(world, hidden(Phase::face_exchange, Phase::face_exposed));
    } else if (Phase(i) == Phase::flow_exposed) {
      phases["flow_hidden"] = spread(world, hidden(Phase::flow_exchange, Phase::flow_exposed));
    }
  }
  return phases;
}

// Returns every different text that the ranks have.
std::set<std::string> distinct(const World& world, const std::string& text) {
  std::set<std::string> texts;
  while (true) {
    const std::string next = world.first_text(texts.contains(text) ? "" : text);
    if (next.empty()) return texts;
    texts.insert(next);
  }
}

Json describe_hardware(const World& world, const Device& device) {
  const std::set<std::string> models = distinct(world, device.description());
  const double nodes = world.combined(world.node_rank() == 0 ? 1 : 0, Combine::sum);
  const double peak = world.combined(double(device.peak_bytes()), Combine::maximum);
  return {{"device", device.is_gpu() ? "gpu" : "cpu"},
          {"models", models},
          {"nodes", int(nodes)},
          {"peak_bytes", Index(peak)}};
}

Json describe_grids(const SimulationSettings& settings) {
  Json scalars = Json::object();
  for (const ScalarSettings& scalar : settings.scalars) {
    scalars[scalar.name] = settings.grid.refined(scalar.refine).points;
  }
  return {{"flow", settings.grid.points}, {"scalars", scalars}};
}

Json describe_changes(const std::vector<DeckChange>& changes) {
  Json keys = Json::object();
  for (const DeckChange& change : changes)
    keys[change.key] = {{"before", change.before}, {"after", change.after}};
  return keys;
}

Json describe_checkpoints(const std::vector<CheckpointTiming>& timings) {
  Json list = Json::array();
  for (const CheckpointTiming& timing : timings) {
    list.push_back({{"step", timing.step},
                    {"bytes", timing.bytes},
                    {"in_background", timing.in_background},
                    {"stall_seconds", timing.stall_seconds},
                    {"write_seconds", timing.write_seconds},
                    {"bytes_per_second", double(timing.bytes) / timing.write_seconds}});
  }
  return list;
}

// A path need not be UTF-8, but JSON must.
void write_json(const std::filesystem::path& path, const Json& content) {
  write_text(path, content.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

Json read_record(const std::filesystem::path& path) {
  constexpr std::size_t most_bytes = 1 << 30;  // timing.json lists every checkpoint of its job
  if (!std::filesystem::is_regular_file(path)) throw Error("it is not a regular file");
  return read_json(path, most_bytes);
}

Index steps_at(const Json& record, const char* key) {
  const auto found = record.find(key);
  if (found == record.end() || !found->is_number_unsigned() || found->get<double>() > 0x1p60) {
    throw Error(fmt::format("it has no whole number `{}`", key));
  }
  return found->get<Index>();
}

EarlierJob parse_timing(const std::filesystem::path& path) {
  const Json record = read_record(path);
  EarlierJob job{.last_step = steps_at(record, "first_step")};
  job.last_step += steps_at(record, "warm_up_steps") + steps_at(record, "steps");
  job.stopped_early = !record.value("stopped_by", Json()).is_null();
  try {
    const Json checkpoints = record.value("checkpoints", Json::array());
    if (!checkpoints.empty()) checkpoints.back().at("write_seconds").get_to(job.last_write_seconds);
  } catch (const Json::exception&) {
    throw Error("its last checkpoint has no number `write_seconds`");
  }
  return job;
}

Index parse_origin_step(const std::filesystem::path& path) {
  return steps_at(read_record(path), "step");
}

Origin parse_origin(const std::filesystem::path& path) {
  const Json record = read_record(path);
  Origin origin{.step = steps_at(record, "step")};
  try {
    record.at("file").get_to(origin.file);
    record.at("time").get_to(origin.time);
    for (const auto& [key, change] : record.at("changes").items()) {
      origin.changes.push_back(
          {key, change.at("before").get<std::string>(), change.at("after").get<std::string>()});
    }
  } catch (const Json::exception&) {
    throw Error("it lacks a valid `file`, `time` or `changes`");
  }
  return origin;
}

template <class Result>
struct Parsed {
  std::optional<Result> result;
  std::string damage;
};

template <class Result>
Parsed<Result> try_parsing(Result (*parse)(const std::filesystem::path&),
                           const std::filesystem::path& path) {
  try {
    return {.result = parse(path)};
  } catch (const Error& error) {
    return {.damage = error.what()};
  }
}

}  // namespace

void write_timing(const World& world, const OutputDirectory& directory, const JobTiming& timing,
                  const Runtime& runtime, const SimulationSettings& settings, const Plan& plan) {
  std::map<std::string, std::string> libraries = runtime.library_versions();
  libraries["hdf5"] = hdf5::library_version();
  const double per_step = world.combined(timing.seconds_per_step(), Combine::maximum);
  const Json report{
      {"code_version", code_version()},
      {"ranks", world.size()},
      {"layout", plan.layout},
      {"flow_layout", plan.flow_layout},
      {"flow_ranks", settings.parallel.flow_ranks},
      {"transport", runtime.transport_name()},
      {"overlap", settings.parallel.overlap},
      {"points", describe_grids(settings)},
      {"first_step", timing.first_step},
      {"warm_up_steps", timing.warm_up_steps},
      {"steps", timing.steps},
      {"step_limits", timing.step_limits},
      {"stopped_by", timing.stopped_by.empty() ? Json() : Json(timing.stopped_by)},
      {"seconds", world.combined(timing.seconds, Combine::maximum)},
      {"seconds_per_step", timing.steps > 0 ? Json(per_step) : Json()},
      {"phases", describe_phases(world, timing.phases)},
      {"checkpoints", describe_checkpoints(timing.checkpoints)},
      {"changes", describe_changes(timing.changes)},
      {"hardware", describe_hardware(world, runtime.device())},
      {"libraries", libraries},
  };
  if (!world.is_root()) return;
  directory.shelve_timing();
  write_json(directory.timing(), report);
}

std::optional<EarlierJob> read_timing(const std::filesystem::path& path) {
  return try_parsing(parse_timing, path).result;
}

std::string timing_damage(const std::filesystem::path& path) {
  return try_parsing(parse_timing, path).damage;
}

void write_origin(const std::filesystem::path& path, const Origin& origin) {
  write_json(path, {{"file", origin.file},
                    {"step", origin.step},
                    {"time", origin.time},
                    {"changes", describe_changes(origin.changes)}});
}

std::optional<Index> origin_step(const std::filesystem::path& path) {
  return try_parsing(parse_origin_step, path).result;
}

std::optional<Origin> read_origin(const std::filesystem::path& path) {
  return try_parsing(parse_origin, path).result;
}

std::string origin_damage(const std::filesystem::path& path) {
  return try_parsing(parse_origin_step, path).damage;
}

void write_criteria(const std::filesystem::path& path, const SimulationSettings& settings,
                    const Ledger& ledger) {
  const Grid& grid = settings.grid;
  const double kmax = largest_wavenumber(grid, settings.flow.dealias);
  const Json flow{{"budget_terms", ledger.energy().names},
                  {"least_kmax_eta", least_kmax_eta},
                  {"usual_kmax_eta", usual_kmax_eta},
                  {"most_enstrophy_tail", most_enstrophy_tail},
                  {"most_unresolved_buoyancy_work", most_unresolved_buoyancy_work},
                  {"buoyancy_settles_at", time_when_buoyancy_settles(settings)},
                  {"kmax_over_nyquist", kmax / nyquist_wavenumber(grid)}};
  Json scalars = Json::object();
  for (std::size_t i = 0; i < settings.scalars.size(); ++i) {
    const ScalarSettings& scalar = settings.scalars[i];
    scalars[scalar.name] = {{"budget_terms", ledger.scalar(i).variance.names},
                            {"least_kmax_eta_b", least_reach(scalar)},
                            {"usual_kmax_eta_b", usual_kmax_eta_b},
                            {"most_grid_error", scalar.traits().most_grid_error},
                            {"usual_grid_error", usual_grid_error},
                            {"most_refine", scalar.traits().most_refine},
                            {"refine_for_initial", refine_for_initial(grid, scalar)}};
  }
  write_json(path, {{"flow", flow}, {"scalars", scalars}});
}

}  // namespace batchelor
