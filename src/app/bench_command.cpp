// `batchelor bench` times the solver, or calibrates the time model for this machine.
#include <fmt/format.h>

#include <cmath>

#include "batchelor/app/commands.hpp"
#include "batchelor/bench/calibration.hpp"
#include "batchelor/bench/report.hpp"
#include "batchelor/bench/tiles.hpp"
#include "batchelor/planning/machine_file.hpp"

namespace batchelor {
namespace {

Precision named(const std::string& word) {
  return word == "single" ? Precision::fp32 : Precision::fp64;
}

std::vector<BenchCase> list_cases(BenchOptions options) {
  BenchCase request = options.common;
  if (options.machine) request.machine = read_machine(*options.machine);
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
      if ((request.long_steps || options.tiles) && refine > most_long_step_refine) {
        throw InputError(
            fmt::format("long steps allow a --refine of at most {}", most_long_step_refine));
      }
      request.points = points;
      request.refine = refine;
      for (const std::string& precision : options.precisions) {
        request.precision = named(precision);
        for (const std::string& of_flow : options.flow_precisions) {
          request.flow_precision = named(of_flow);
          cases.push_back(request);
        }
      }
    }
  }
  return cases;
}

void bench_limited_link(const World& world, const std::vector<BenchCase>& requests, double rate,
                        bool json) {
  if (std::isnan(rate)) throw InputError("--link-rate is not a number");
  std::vector<LimitedLinkTimes> results;
  for (const BenchCase& request : requests) {
    results.push_back(time_limited_link(world, request, rate));
    if (!json) print_limited_link_table(request, results.back());
  }
  if (json) print_limited_link_json(requests, results);
}

void bench_tiles(const World& world, const std::vector<BenchCase>& requests, bool json) {
  std::vector<TileTimes> results;
  for (const BenchCase& request : requests) {
    results.push_back(time_tiles(world, request));
    if (!json) print_tiles_table(request, results.back());
  }
  if (json) print_tiles_json(requests, results);
}

}  // namespace

void bench_command(const World& world, const BenchOptions& options) {
  if (options.calibrate) {
    const Machine machine = calibrate(world, list_cases(options).front());
    if (world.is_root()) fmt::print("{}\n", machine_as_json(machine));
    return;
  }
  if (world.size() > 1) {
    throw InputError("bench times one rank; a run of several writes its times to timing.json");
  }
  const std::vector<BenchCase> requests = list_cases(options);
  if (options.link_rate)
    return bench_limited_link(world, requests, 1e9 * *options.link_rate, options.json);
  if (options.tiles) return bench_tiles(world, requests, options.json);
  std::vector<BenchResult> results;
  for (const BenchCase& request : requests) {
    results.push_back(run_benchmark(world, request));
    if (!options.json) print_bench_table(request, results.back());
  }
  if (options.json) print_bench_json(requests, results);
}

}  // namespace batchelor
