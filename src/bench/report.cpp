#include "batchelor/bench/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "batchelor/numerics/runge_kutta.hpp"

namespace batchelor {
namespace {

using Json = nlohmann::ordered_json;

const char* precision_name(Precision precision) {
  return precision == Precision::fp32 ? "single" : "double";
}

double hidden_fraction(const StageTimes& times) {
  return std::max(0.0, 1 - times.phase(Phase::face_exposed) / times.phase(Phase::face_exchange));
}

Json to_json(const PhaseSeconds& phases) {
  Json entry;
  for (std::size_t i = 0; i < phase_names.size(); ++i) {
    if (phases.at(i) > 0) entry[phase_names.at(i)] = phases.at(i);
  }
  return entry;
}

Json to_json(const Paces& paces) {
  return {{"seconds_per_unit_time",
           {{"semi-lagrangian", paces.semi_lagrangian}, {"runge-kutta", paces.runge_kutta}}},
          {"times_sooner", paces.times_sooner()}};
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
    entry["phase_seconds"] = to_json(times.phases);
    return entry;
  };
  Json entry{{"points", request.points},
             {"cubes", request.cubes},
             {"refine", request.refine},
             {"precision", precision_name(request.precision)},
             {"flow_precision", precision_name(request.flow_precision)},
             {"device", result.device},
             {"bytes_per_point", double(result.bytes) / points},
             {"planned_bytes_per_point", double(result.planned_bytes) / points},
             {"copy", timing(result.copy)},
             {"scalar_stage", timing(result.scalar)},
             {"interpolation", timing(result.interpolation)},
             {"flow_stage", timing(result.flow)},
             {"transforms", result.is_fused ? "fused" : "library"},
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
                         {"flow_stage", loop->flow ? timing(*loop->flow) : Json()},
                         {"in_line", stage(loop->in_line)},
                         {"hidden_fraction", hidden_fraction(loop->overlapped)}};
  }
  if (const auto& times = result.long_steps) {
    entry["long_steps"] = {
        {"step", stage(times->step)},
        {"substeps", times->substeps},
        {"bytes_per_point", double(times->bytes) / points},
        {"planned_bytes_per_point", double(times->planned_bytes) / points},
        {"modelled_step", result.modelled ? timing(times->modelled) : Json()},
        {"loopback_step", times->loopback ? stage(*times->loopback) : Json()},
        {"buoyant",
         {{"step", stage(times->buoyant_step)},
          {"substeps", times->buoyant_substeps},
          {"over_passive", times->buoyant_step.whole / times->step.whole},
          {"modelled_step", result.modelled ? timing(times->modelled_buoyant) : Json()}}}};
    entry["long_steps"].update(to_json(times->paces));
    entry["long_steps"]["buoyant"].update(to_json(times->buoyant_paces));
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

// Prints one line of the table.
struct TableRow {
  double points;
  double copy;

  void operator()(const std::string& name, double seconds, const std::string& note = "") const {
    fmt::print("  {:<32}{:>10.3f} {:>8.2f}{:>11.3g}{}\n", name, 1e3 * seconds, seconds / copy,
               points / seconds, note);
  }
};

void print_paces(const Paces& paces) {
  fmt::print(
      "  a unit of time takes {:.4g} s in long steps and {:.4g} s by Runge-Kutta, which is "
      "{:.1f} times as long\n",
      paces.semi_lagrangian, paces.runge_kutta, paces.times_sooner());
}

void print_long_steps(const TableRow& row, const LongStepTimes& times, bool with_model) {
  const double step = times.step.whole;
  row("long step", step,
      fmt::format("  {:.1f} substeps, {:.2f} bytes per point", times.substeps,
                  double(times.bytes) / row.points));
  row("  its passes", times.step.phase(Phase::passes));
  row("  its ghosts", times.step.phase(Phase::face_sums));
  row("  its trajectories", times.step.phase(Phase::trajectories));
  if (with_model) {
    row("  by the model", times.modelled,
        fmt::format("  {:.3f} of the step", times.modelled / step));
  }
  if (times.loopback) {
    row("  with loopback", times.loopback->whole,
        fmt::format("  {:.3f} of the step", times.loopback->whole / step));
  }
  print_paces(times.paces);
  row("buoyant long step", times.buoyant_step.whole,
      fmt::format("  {:.1f} substeps, {:.3f} passive steps", times.buoyant_substeps,
                  times.buoyant_step.whole / step));
  print_paces(times.buoyant_paces);
}

}  // namespace

void print_bench_table(const BenchCase& request, const BenchResult& result) {
  const double points = request.volume();
  const Index side = request.points;
  const Index3 shape = Box{{}, request.cubes}.scaled({side, side, side}).count;
  const TableRow row{points, result.copy};
  fmt::print("{}, refine {}, {}{}, {:.2f} bytes per point, on {}\n  {:<32}{:>10}{:>9}{:>11}\n",
             fmt::join(shape, " x "), request.refine, precision_name(request.precision),
             request.flow_precision == Precision::fp32 ? ", the flow in single" : "",
             double(result.bytes) / points, result.device, "", "ms", "copies", "points/s");
  row("copy", result.copy);
  row("scalar stage", result.scalar);
  row("interpolation", result.interpolation);
  row("flow stage", result.flow, result.is_fused ? "  fused transforms" : "");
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
    if (loop->flow)
      row("loopback, flow stage", *loop->flow,
          fmt::format("  {:.3f} flow stages", *loop->flow / result.flow));
    fmt::print("  through {}\n", loop->transport);
  }
  if (result.long_steps) print_long_steps(row, *result.long_steps, result.modelled.has_value());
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

void print_bench_json(std::span<const BenchCase> requests, std::span<const BenchResult> results) {
  Json cases = Json::array();
  for (std::size_t i = 0; i < requests.size(); ++i)
    cases.push_back(to_json(requests[i], results[i]));
  fmt::print("{}\n", Json{{"cases", cases}}.dump(2));
}

// The parts are those of the step without overlap, in which they do not slow each other.
void print_limited_link_table(const BenchCase& request, const LimitedLinkTimes& times) {
  fmt::print(
      "{} points a side, refine {}, {}, the flow in {}, on a limited link through {}\n  "
      "{:<32}{:>10}\n",
      request.points, request.refine, precision_name(request.precision),
      precision_name(request.flow_precision), times.transport, "", "ms");
  const auto row = [](const std::string& name, double seconds, const std::string& note = "") {
    fmt::print("  {:<32}{:>10.3f}{}\n", name, 1e3 * seconds, note);
  };
  const auto step_rows = [&](const std::string& name, const LimitedLinkTimes::Step& step) {
    row(name, step.times.whole, fmt::format("  {:.1f} substeps", step.substeps));
    if (!step.modelled) return;
    row("  by the model", *step.modelled,
        fmt::format("  {:.3f} of the step", *step.modelled / step.times.whole));
  };
  step_rows("long step, with overlap", times.overlapped);
  step_rows("long step, without overlap", times.in_line);
  row("  the flow's messages", times.in_line.times.phase(Phase::flow_exchange));
  row("  the ghosts' messages", times.in_line.times.phase(Phase::face_exchange));
  row("  the passes", times.in_line.times.phase(Phase::passes));
  std::fflush(stdout);
}

void print_limited_link_json(std::span<const BenchCase> requests,
                             std::span<const LimitedLinkTimes> results) {
  const auto of_step = [](const LimitedLinkTimes::Step& step) {
    return Json{{"seconds", step.times.whole},
                {"substeps", step.substeps},
                {"modelled_seconds", step.modelled ? Json(*step.modelled) : Json()},
                {"phase_seconds", to_json(step.times.phases)}};
  };
  Json cases = Json::array();
  for (std::size_t i = 0; i < requests.size(); ++i) {
    cases.push_back({{"points", requests[i].points},
                     {"refine", requests[i].refine},
                     {"precision", precision_name(requests[i].precision)},
                     {"flow_precision", precision_name(requests[i].flow_precision)},
                     {"transport", results[i].transport},
                     {"overlapped", of_step(results[i].overlapped)},
                     {"in_line", of_step(results[i].in_line)}});
  }
  fmt::print("{}\n", Json{{"cases", cases}}.dump(2));
}

}  // namespace batchelor
