#include "batchelor/app/preflight.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "batchelor/io/field_file.hpp"

namespace batchelor {
namespace {

std::string extents(const Index3& points) { return fmt::format("{}", fmt::join(points, " x ")); }

}  // namespace

std::string describe_bytes(Index bytes) {
  const double mebibytes = double(bytes) / (1 << 20);
  if (mebibytes < 1024) return fmt::format("{:.1f} MiB", mebibytes);
  return fmt::format("{:.1f} GiB", mebibytes / 1024);
}

std::vector<InputFile> input_files(const SimulationSettings& settings) {
  std::vector<InputFile> files;
  if (const auto* file = std::get_if<flow_initial::File>(&settings.flow.initial)) {
    files.push_back({"flow.initial.path",
                     file->path,
                     {"/velocity/u", "/velocity/v", "/velocity/w"},
                     settings.grid.points});
  }
  for (const ScalarSettings& scalar : settings.scalars) {
    if (const auto* file = std::get_if<scalar_initial::File>(&scalar.initial)) {
      files.push_back(
          {fmt::format("scalars.{}.initial.path", scalar.name),
           file->path,
           {fmt::format("/scalars/{}/theta", file->name)},
           settings.grid.refined(scalar.refine).points,
           scalar.adaptation ? "; initial_refine gives the grid that it is read on" : ""});
    }
  }
  if (settings.tracers) {
    if (const auto* file = std::get_if<tracer_initial::File>(&settings.tracers->initial)) {
      files.push_back({"tracers.initial.path",
                       file->path,
                       {tracer_position_path},
                       {3, settings.tracers->count, 1}});
    }
  }
  return files;
}

void check_input_files(const World& world, const SimulationSettings& settings) {
  for (const InputFile& file : input_files(settings)) {
    FieldFileReader reader(world, file.path, file.key);
    try {
      for (const std::string& array : file.arrays) reader.require_array(array, file.shape);
    } catch (const InputError& error) {
      throw InputError(error.key(), error.what() + file.advice);
    }
  }
}

void check_memory(const World& world, const SimulationSettings& settings, const Plan& plan,
                  Index available_bytes) {
  std::array least{double(available_bytes)};
  world.all_reduce(least, Combine::minimum);
  if (double(plan.bytes) <= least[0]) return;

  // A scalar holds two words a point, so from refine 2 on it outweighs the flow.
  std::string key = "grid.points";
  Grid largest = settings.grid;
  for (const ScalarSettings& scalar : settings.scalars) {
    const Grid grid = settings.grid.refined(scalar.refine);
    if (grid.points[0] <= largest.points[0]) continue;
    key = fmt::format("scalars.{}.refine", scalar.name);
    largest = grid;
  }
  if (settings.tracers && settings.tracers->count > largest.size()) key = "tracers.count";
  throw InputError(key,
                   fmt::format("the run needs {} of memory on a rank, but only {} is free; its "
                               "largest grid is {}. Use more ranks or fewer points",
                               describe_bytes(plan.bytes), describe_bytes(Index(least[0])),
                               extents(largest.points)));
}

std::string describe_plan(const SimulationSettings& settings, const Plan& plan, int ranks) {
  std::string text = fmt::format("flow       {} points\n", extents(settings.grid.points));
  for (const ScalarSettings& scalar : settings.scalars) {
    text += fmt::format("scalar     {}: {} points, Sc {}{}{}", scalar.name,
                        extents(settings.grid.refined(scalar.refine).points), scalar.schmidt,
                        scalar.precision == Precision::fp32 ? ", single precision" : "",
                        scalar.is_buoyant() ? ", buoyant" : "");
    if (const auto& limits = scalar.adaptation) {
      text += fmt::format("; refine adapts between {} and {}", limits->lowest, limits->highest);
    }
    text += "\n";
  }
  for (const Reaction& reaction : settings.reactions) {
    text += fmt::format(
        "reaction   {}: {}{}, at rate {}\n", reaction.name, fmt::join(reaction.reactants, " + "),
        reaction.kind == ReactionKind::fisher_kpp ? " grows"
        : reaction.kind == ReactionKind::decay    ? " decays"
                                                  : " -> " + reaction.product.value_or("nothing"),
        reaction.rate);
  }
  if (settings.tracers) text += fmt::format("tracers    {}\n", settings.tracers->count);
  text += fmt::format("ranks      {}, with the flow on {}{}\n", ranks, plan.flow_ranks,
                      settings.parallel.flow_ranks > 0 ? " of its own" : "");
  text += fmt::format("layout     {}\n", extents(plan.layout));
  text += fmt::format("memory     {} on the fullest rank\n", describe_bytes(plan.bytes));
  return text;
}

std::string heading(const SimulationSettings& settings, const Runtime& runtime, const Plan& plan) {
  return fmt::format("batchelor {}\ndevice     {}\ntransport  {}\n{}", code_version(),
                     runtime.device_report(), runtime.transport_report(),
                     describe_plan(settings, plan, runtime.ranks()));
}

}  // namespace batchelor
