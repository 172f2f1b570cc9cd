#include "batchelor/bench/tiles.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "batchelor/planning/turbulence_model.hpp"
#include "batchelor/scalar/tiles/tiles.hpp"
#include "cases.hpp"

namespace batchelor {
namespace {

BlobRun follow_blob(const World& world, const BenchCase& request, bool in_tiles) {
  SimulationSettings settings = with_scheme(request, SchemeKind::semi_lagrangian, spin_up_time);
  const Turbulence flow{settings.flow.viscosity, forcing_power};
  ScalarSettings& blob = settings.scalars.front();
  blob.mean_gradient = {};
  blob.initial = scalar_initial::Blob{{3, 3, 3}, flow.kolmogorov_scale()};
  if (in_tiles) blob.tiling.emplace();
  const double end = spin_up_time + blob_lifetime * std::sqrt(flow.viscosity / flow.dissipation);

  Runtime runtime(world, request.device, settings.parallel);
  require_room(runtime, request, plan_simulation(settings, 1).bytes);
  Simulation simulation(runtime, settings);
  const Scalar& dye = simulation.scalars().front();
  simulation.initialise({});
  while (!dye.started()) {
    simulation.step(end);
    simulation.start_scalars_due();
  }
  simulation.synchronise();
  runtime.timers().collect();
  BlobRun run;
  run.seconds = seconds_of([&] {
    for (; !simulation.clock().reached(end); ++run.steps) {
      simulation.step(end);
      if (in_tiles) run.fine_fraction = dye.tiles()->fine_fraction();
      run.point_steps += run.fine_fraction * request.volume();
    }
    simulation.synchronise();
  });
  run.phases = runtime.timers().collect();
  run.peak_bytes = runtime.device().peak_bytes();
  run.variance = dye.variance();
  return run;
}

// It counts all the work on the scalar, that on its uniform tiles too, but not the flow's.
double seconds_per_point(const BlobRun& run) {
  double seconds = 0;
  for (const Phase phase :
       {Phase::interpolation, Phase::face_sums, Phase::passes, Phase::mass, Phase::regridding})
    seconds += run.phases.at(std::size_t(phase));
  return seconds / run.point_steps;
}

double cost_of_fine_point(const TileTimes& times) {
  return seconds_per_point(times.tiled) / seconds_per_point(times.dense);
}

nlohmann::ordered_json blob_as_json(const BlobRun& run) {
  nlohmann::ordered_json entry{{"steps", run.steps},
                               {"seconds", run.seconds},
                               {"peak_bytes", run.peak_bytes},
                               {"variance", run.variance},
                               {"fine_fraction", run.fine_fraction}};
  for (std::size_t i = 0; i < phase_names.size(); ++i) {
    if (run.phases.at(i) > 0) entry["phase_seconds"][phase_names.at(i)] = run.phases.at(i);
  }
  return entry;
}

}  // namespace

TileTimes time_tiles(const World& world, const BenchCase& request) {
  if (request.points % tile_side != 0 || request.refine < Tiling::least_refine) {
    throw InputError(
        fmt::format("--tiles needs a multiple of {} --points, and a --refine of {} or more",
                    tile_side, Tiling::least_refine));
  }
  return {follow_blob(world, request, false), follow_blob(world, request, true)};
}

void print_tiles_table(const BenchCase& request, const TileTimes& times) {
  const auto& [dense, tiled] = times;
  fmt::print("a blob for {} Kolmogorov times, on {} points a side, refine {}, in {} steps\n",
             blob_lifetime, request.points, request.refine, dense.steps);
  fmt::print("  {:<8}{:>10}{:>10}{:>16}{:>16}\n", "", "seconds", "GiB", "fine at the end",
             "variance");
  for (const auto& [name, run] : {std::pair("dense", dense), std::pair("tiles", tiled)}) {
    fmt::print("  {:<8}{:>10.3f}{:>10.3f}{:>15.2f}%{:>16.6e}\n", name, run.seconds,
               double(run.peak_bytes) / 0x1p30, 100 * run.fine_fraction, run.variance);
  }
  fmt::print(
      "  tiles are {:.1f} times as fast, in {:.3f} of the memory; a fine point costs {:.2f} dense "
      "ones\n",
      dense.seconds / tiled.seconds, double(tiled.peak_bytes) / double(dense.peak_bytes),
      cost_of_fine_point(times));
  std::fflush(stdout);
}

void print_tiles_json(std::span<const BenchCase> requests, std::span<const TileTimes> results) {
  auto cases = nlohmann::ordered_json::array();
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const auto& [dense, tiled] = results[i];
    cases.push_back({{"points", requests[i].points},
                     {"refine", requests[i].refine},
                     {"dense", blob_as_json(dense)},
                     {"tiles", blob_as_json(tiled)},
                     {"times_as_fast", dense.seconds / tiled.seconds},
                     {"share_of_memory", double(tiled.peak_bytes) / double(dense.peak_bytes)},
                     {"cost_of_fine_point", cost_of_fine_point(results[i])}});
  }
  fmt::print("{}\n", nlohmann::ordered_json{{"cases", cases}}.dump(2));
}

}  // namespace batchelor
