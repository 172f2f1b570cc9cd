#include "batchelor/planning/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "batchelor/flow/transform_choice.hpp"
#include "batchelor/io/fields/field_file.hpp"

namespace batchelor {
namespace {

std::string extents(const Index3& points) { return fmt::format("{}", fmt::join(points, " x ")); }

}  // namespace

std::string describe_bytes(Index bytes) {
  const double mebibytes = double(bytes) / (1 << 20);
  if (mebibytes < 1024) return fmt::format("{:.1f} MiB", mebibytes);
  return fmt::format("{:.1f} GiB", mebibytes / 1024);
}

std::string describe_plan(const SimulationSettings& settings, const Plan& plan) {
  std::string text =
      fmt::format("flow       {} points{}\n", extents(settings.grid.points),
                  settings.flow.precision == Precision::fp32 ? ", single precision" : "");
  for (const ScalarSettings& scalar : settings.scalars) {
    text += fmt::format("scalar     {}: {} points, Sc {}{}{}", scalar.name,
                        extents(settings.grid.refined(scalar.refine).points), scalar.schmidt,
                        scalar.precision == Precision::fp32 ? ", single precision" : "",
                        scalar.is_buoyant() ? ", buoyant" : "");
    if (const std::string title = scalar.traits().title; !title.empty()) text += ", " + title;
    if (scalar.tiling) text += ", in tiles";
    if (scalar.radiation)
      text += fmt::format(", radiating in {} terms", scalar.radiation->weights.size());
    if (const auto& limits = scalar.adaptation) {
      text += limits->is_bounded ? fmt::format("; refine adapts between {} and {}", limits->lowest,
                                               limits->highest)
                                 : fmt::format("; refine adapts from {} up", limits->lowest);
    }
    text += "\n";
  }
  text += plan.description;
  text += fmt::format("ranks      {}, with the flow on {}{}\n", plan.ranks, plan.flow_ranks,
                      settings.parallel.flow_ranks > 0 ? " of its own" : "");
  const ChosenTransforms transforms =
      choose_transforms(settings.parallel, {0, plan.flow_ranks}, settings.grid, settings.flow);
  text += transforms.is_fused
              ? "transforms fused\n"
              : fmt::format("transforms the FFT library's, since {}\n",
                            settings.spares_memory ? "the fused ones would not fit in memory"
                                                   : transforms.reason);
  text += fmt::format("layout     {}", extents(plan.layout));
  if (plan.flow_ranks > 1) {
    text += fmt::format(", and the flow in {} {}", extents(plan.flow_layout),
                        plan.flow_layout[1] > 1 && plan.flow_layout[2] > 1 ? "pencils" : "slabs");
  }
  text += "\n";
  text += fmt::format("memory     {} on the fullest rank{}\n", describe_bytes(plan.bytes),
                      settings.has_tiles() ? ", and more for each fine tile" : "");
  return text;
}

std::string describe_automatic_schemes(const Deck& deck) {
  std::string text;
  for (const ScalarSettings& scalar : deck.simulation.scalars) {
    if (deck.automatic_schemes.contains(scalar.name))
      text += fmt::format("scheme     {}: {}, by \"auto\"\n", scalar.name, scalar.traits().word);
  }
  return text;
}

std::string heading(const SimulationSettings& settings, const Runtime& runtime, const Plan& plan) {
  std::string text = fmt::format("batchelor {}\ndevice     {}\ntransport  {}\n", code_version(),
                                 runtime.device_report(), runtime.transport_report());
  if (const std::vector<std::string> defaults = runtime.defaults_in_force(); !defaults.empty()) {
    text += fmt::format("defaults   {}\n", fmt::join(defaults, " "));
  }
  return text + describe_plan(settings, plan);
}

}  // namespace batchelor
