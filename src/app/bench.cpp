#include "batchelor/app/bench.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <limits>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <vector>

#include "batchelor/app/calibration.hpp"
#include "batchelor/core/error.hpp"
#include "batchelor/io/machine_file.hpp"
#include "batchelor/numerics/runge_kutta.hpp"

namespace batchelor {
namespace {

using Json = nlohmann::ordered_json;

struct BenchOptions {
  std::vector<Index> points;
  std::vector<Index> refines{8};
  std::vector<std::string> precisions{"double"};
  Index3 cubes{1, 1, 1};
  std::optional<std::string> machine;
  std::string device = "auto";
  std::string transport = "auto";
  std::string loopback;
  int repeats = 5;
  bool diagnostics = false;
  bool couplings = false;
  bool calibrate = false;
  bool json = false;
};

const std::map<std::string, DeviceChoice> devices{
    {"auto", DeviceChoice::automatic}, {"gpu", DeviceChoice::gpu}, {"cpu", DeviceChoice::cpu}};
const std::map<std::string, TransportChoice> transports{{"auto", TransportChoice::automatic},
                                                        {"nccl", TransportChoice::nccl},
                                                        {"mpi", TransportChoice::mpi}};

std::vector<BenchCase> list_cases(BenchOptions options) {
  BenchCase request{.cubes = options.cubes,
                    .device = devices.at(options.device),
                    .machine = options.machine ? read_machine(*options.machine) : Machine{},
                    .repeats = options.repeats,
                    .diagnostics = options.diagnostics,
                    .couplings = options.couplings};
  request.parallel.transport = transports.at(options.transport);
  for (const char axis : options.loopback) request.parallel.loopback.at(axis - 'x') = true;
  if (options.points.empty()) {
    const bool on_gpu = request.device != DeviceChoice::cpu && why_no_gpu().empty();
    options.points = on_gpu ? std::vector<Index>{256, 512} : std::vector<Index>{128, 256};
    if (options.calibrate) options.points = {on_gpu ? 512 : 128};
  }
  std::vector<BenchCase> cases;
  for (const Index points : options.points) {
    for (const Index refine : options.refines) {
      if (points % (2 * refine) != 0 || points < 4 * refine) {
        throw InputError(
            fmt::format("--points {} is not --refine {} times an even flow grid of at least 4",
                        points, refine));
      }
      request.points = points;
      request.refine = refine;
      for (const std::string& precision : options.precisions) {
        request.precision = precision == "single" ? Precision::fp32 : Precision::fp64;
        cases.push_back(request);
      }
    }
  }
  return cases;
}

const char* precision_name(const BenchCase& request) {
  return request.precision == Precision::fp32 ? "single" : "double";
}

double hidden_fraction(const StageTimes& times) {
  return std::max(0.0, 1 - times.phase(Phase::face_exposed) / times.phase(Phase::face_exchange));
}

Json to_json(const BenchCase& request, const BenchResult& result) {
  const double points = request.volume();
  const auto timing = [&](double seconds) {
    return Json{{"seconds", seconds},
                {"copies", seconds / result.copy},
                {"points_per_second", points / seconds}};
  };
  const auto stage = [&](const StageTimes& times) {
    Json entry = timing(times.whole);
    for (std::size_t i = 0; i < phase_names.size(); ++i) {
      if (times.phases.at(i) > 0) entry["phase_seconds"][phase_names.at(i)] = times.phases.at(i);
    }
    return entry;
  };
  Json entry{{"points", request.points},
             {"cubes", request.cubes},
             {"refine", request.refine},
             {"precision", precision_name(request)},
             {"device", result.device},
             {"bytes_per_point", double(result.bytes) / points},
             {"planned_bytes_per_point", double(result.planned_bytes) / points},
             {"copy", timing(result.copy)},
             {"scalar_stage", timing(result.scalar)},
             {"flow_stage", timing(result.flow)},
             {"whole_stage", stage(result.stage)},
             {"fft_baseline", result.fft ? timing(*result.fft) : Json()},
             {"flow_fft_baseline", result.flow_fft ? timing(*result.flow_fft) : Json()},
             {"modelled_stage", result.modelled ? timing(*result.modelled) : Json()}};
  if (result.queueing > 0) entry["host_queueing"] = timing(result.queueing);
  for (const CouplingTimes& coupling : result.couplings) {
    entry["couplings"][coupling.name] = {
        {"with", timing(coupling.with)},
        {"without", timing(coupling.without)},
        {"adds", coupling.with / coupling.without - 1},
        {"modelled_adds", result.modelled ? Json(coupling.modelled - 1) : Json()}};
  }
  if (const auto& loop = result.loopback) {
    entry["loopback"] = {{"transport", loop->transport},
                         {"overlapped", stage(loop->overlapped)},
                         {"in_line", stage(loop->in_line)},
                         {"hidden_fraction", hidden_fraction(loop->overlapped)}};
  }
  if (const auto& extra = result.diagnostics) {
    Json& section = entry["diagnostics"];
    section = {{"budgets_add", extra->budgets_over_none - 1},
               {"series_row", timing(extra->series_row)},
               {"bytes_per_point", double(extra->bytes) / points}};
    for (const auto& [name, seconds] : extra->samples) section["samples"][name] = timing(seconds);
  }
  return entry;
}

void print_table(const BenchCase& request, const BenchResult& result) {
  const double points = request.volume();
  const Index side = request.points;
  const Index3 shape = Box{{}, request.cubes}.scaled({side, side, side}).count;
  const auto row = [&](const std::string& name, double seconds, const std::string& note = "") {
    fmt::print("  {:<22}{:>10.3f}{:>9.2f}{:>11.3g}{}\n", name, 1e3 * seconds, seconds / result.copy,
               points / seconds, note);
  };
  fmt::print("{}, refine {}, {}, {:.2f} bytes per point, on {}\n  {:<22}{:>10}{:>9}{:>11}\n",
             fmt::join(shape, " x "), request.refine, precision_name(request),
             double(result.bytes) / points, result.device, "", "ms", "copies", "points/s");
  row("copy", result.copy);
  row("scalar stage", result.scalar);
  row("flow stage", result.flow);
  row("whole stage", result.stage.whole);
  if (result.queueing > 0) {
    row("host, queueing it", result.queueing,
        fmt::format("  {:.2f} of the whole stage", result.queueing / result.stage.whole));
  }
  for (const CouplingTimes& coupling : result.couplings) {
    std::string note = fmt::format("  adds {:.1f}%", 100 * (coupling.with / coupling.without - 1));
    if (result.modelled)
      note += fmt::format("; by the model {:.1f}%", 100 * (coupling.modelled - 1));
    row("with " + coupling.name, coupling.with, note);
  }
  if (result.fft) {
    row("four library FFTs", *result.fft,
        fmt::format("  {:.2f} scalar stages", *result.fft / result.scalar));
  } else if (request.precision == Precision::fp64) {
    fmt::print("  four library FFTs do not fit in memory\n");
  }
  if (result.flow_fft) {
    row("nine on the flow grid", *result.flow_fft,
        fmt::format("  the flow stage is {:.3f} of that", result.flow / *result.flow_fft));
  }
  if (result.modelled) {
    row("model", *result.modelled,
        fmt::format("  {:.3f} of the whole stage, for {}", *result.modelled / result.stage.whole,
                    request.machine.name));
  }
  fmt::print("  the plan has {:.3f} of the memory\n",
             double(result.planned_bytes) / double(result.bytes));
  if (const auto& loop = result.loopback) {
    const auto looped = [&](const std::string& name, const StageTimes& times) {
      row(name, times.whole,
          fmt::format("  {:.3f} whole stages; {:.3f} ms of exchange, {:.1f}% hidden",
                      times.whole / result.stage.whole, 1e3 * times.phase(Phase::face_exchange),
                      100 * hidden_fraction(times)));
    };
    looped("loopback, overlapped", loop->overlapped);
    looped("loopback, in line", loop->in_line);
    fmt::print("  through {}\n", loop->transport);
  }
  if (const auto& extra = result.diagnostics) {
    const auto in_steps = [&](const std::string& name, double seconds) {
      row(name, seconds,
          fmt::format("  {:.2f} steps", seconds / (carpenter_kennedy.size() * result.stage.whole)));
    };
    in_steps("series row", extra->series_row);
    for (const auto& [name, seconds] : extra->samples) in_steps(name, seconds);
    fmt::print("  budgets add {:.1f}% to a step; the statistics add {:.1f}% to the memory\n",
               100 * (extra->budgets_over_none - 1),
               100 * double(extra->bytes) / double(result.bytes));
  }
  std::fflush(stdout);
}

void bench_command(const World& world, const BenchOptions& options) {
  if (options.calibrate) {
    const Machine machine = calibrate(world, list_cases(options).front());
    if (world.is_root()) fmt::print("{}\n", machine_as_json(machine));
    return;
  }
  if (world.size() > 1) {
    throw InputError("bench times one rank; a run of several writes its times to timing.json");
  }
  Json cases = Json::array();
  for (const BenchCase& request : list_cases(options)) {
    const BenchResult result = run_benchmark(world, request);
    cases.push_back(to_json(request, result));
    if (!options.json) print_table(request, result);
  }
  if (options.json) fmt::print("{}\n", Json{{"cases", cases}}.dump(2));
}

}  // namespace

void add_bench_command(CLI::App& app, const World& world) {
  constexpr int most_points = 16384;
  const auto options = std::make_shared<BenchOptions>();
  CLI::App& bench = *app.add_subcommand("bench", "Time the solver beside its baselines");
  bench.add_option("--points", options->points, "Sides of the scalar's cube; one case for each")
      ->delimiter(',')
      ->check(CLI::Range(4, most_points));
  bench.add_option("--refine", options->refines, "Scalar points per flow point; default 8")
      ->delimiter(',')
      ->check(CLI::Range(1, most_points));
  bench.add_option("--precision", options->precisions, "Of the scalar; one case for each")
      ->delimiter(',')
      ->check(CLI::IsMember({"double", "single"}));
  bench.add_option("--cubes", options->cubes, "A box of X,Y,Z such cubes")
      ->delimiter(',')
      ->check(CLI::Range(1, 64));
  bench.add_option("--machine", options->machine, "The model's figures; default: an H100")
      ->type_name("FILE");
  bench.add_option("--device", options->device, "Where to compute")->check(CLI::IsMember(devices));
  bench.add_option("--loopback", options->loopback, "Also send these axes' faces to this rank")
      ->check(CLI::IsMember({"x", "y", "z", "xy", "xz", "yz", "xyz"}));
  bench.add_option("--transport", options->transport, "What carries the loopback")
      ->check(CLI::IsMember(transports));
  bench
      .add_option("--repeats", options->repeats, "Timings of which the median is taken; default 5")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()));
  bench.add_flag("--diagnostics", options->diagnostics, "Also time the budgets and the statistics");
  bench.add_flag("--couplings", options->couplings, "Also time buoyancy, reactions and tracers");
  bench.add_flag("--calibrate", options->calibrate, "Print the model's figures for this machine")
      ->excludes("--refine", "--precision", "--cubes", "--machine", "--loopback", "--diagnostics",
                 "--couplings");
  bench.add_flag("--json", options->json, "Print the results as JSON");
  bench.callback([&world, options] { bench_command(world, *options); });
}

}  // namespace batchelor
