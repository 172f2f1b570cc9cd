// Reads each table of the deck into its settings. The scalars are in scalars.cpp, the output in
// output.cpp, and the tables that have a `kind` are in kinds.cpp.
#include "batchelor/deck/keys.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "batchelor/deck/scalar_grids.hpp"
#include "batchelor/deck/spelling.hpp"

namespace batchelor::deck {
namespace {

// With the limit on the scalars, this keeps the bytes of all fields below 2^63.
constexpr Index max_points_per_grid = Index(1) << 48;
constexpr size_t max_kinds_of_particle = 1000;
constexpr size_t max_reactions = 4000;
constexpr Index max_tracers = Index(1) << 48;
constexpr Index max_substeps = 1 << 20;
constexpr size_t max_name_length = 64;
constexpr size_t max_hint_name = 254;  // these two are as much as MPICH takes
constexpr size_t max_hint_value = 1023;
constexpr int max_ranks = std::numeric_limits<int>::max();

void read_grid(Table table, Grid& grid) {
  table.demand("points");
  table.read_per_axis("points", grid.points, {.low = 4, .high = max_points_per_axis});
  table.read_per_axis("length", grid.length, positive);
  for (const Index points : grid.points) {
    if (points % 2 != 0) table.refuse("points", fmt::format("must be even, not {}", points));
  }
  check_size(table, "points", grid);
}

std::array<Formula, 3> read_body_force(Table& table, const FormulaNames& names) {
  std::vector<std::string> texts;
  table.read("body_force", texts);
  if (texts.size() != 3) {
    table.refuse("body_force",
                 fmt::format("expected three formulas, one for each axis, not {}", texts.size()));
  }
  const auto parse = [&](int d) {
    return parse_formula(table.key_of("body_force"), texts[d], names);
  };
  return {parse(0), parse(1), parse(2)};
}

DragSettings read_drag(Table table) {
  DragSettings drag;
  table.require("rate", drag.rate, non_negative);
  table.require("max_wavenumber", drag.max_wavenumber, non_negative);
  table.read("shear_modes_only", drag.shear_modes_only);
  return drag;
}

void read_flow(Table table, const FormulaNames& names, FlowSettings& flow,
               CouplingSettings& couplings) {
  table.require("viscosity", flow.viscosity, non_negative);
  table.choose("dealias", flow.dealias,
               {{"two-thirds", Dealias::two_thirds}, {"phase-shift", Dealias::phase_shift}});
  table.choose("precision", flow.precision,
               {{"double", Precision::fp64}, {"single", Precision::fp32}});
  table.read("rotation", couplings.rotation);
  if (table.has("body_force")) couplings.body_force = read_body_force(table, names);
  flow.initial = read_flow_initial(table, names);
  flow.forcing = read_forcing(table);
  if (table.has("drag")) couplings.drag = read_drag(table.table("drag"));
}

void read_reactions(Table table, std::vector<ReactionSettings>& reactions) {
  for (const std::string& name : table.names()) {
    if (reactions.size() == max_reactions) {
      table.refuse(name, fmt::format("a deck may have at most {} reactions", max_reactions));
    }
    if (!is_bare(name)) {
      table.refuse(name, "a reaction's name is made of the characters A-Z, a-z, 0-9, _ and -");
    }
    reactions.push_back(read_reaction(table.table(name), name));
  }
}

void read_tracers(Table table, const Grid& grid, ParticleSettings& tracers) {
  table.require("count", tracers.count, {.low = 1, .high = max_tracers});
  table.read("start_time", tracers.start_time, non_negative);
  table.read("record_gradient", tracers.record_gradient);
  table.read("record_acceleration", tracers.record_acceleration);
  table.read("record_scalar_gradients", tracers.record_scalar_gradients);
  table.read("record_deformation", tracers.record_deformation);
  tracers.initial = read_tracer_initial(table, grid);
  if (const auto* pairs = std::get_if<tracer_initial::Pairs>(&tracers.initial)) {
    const Index least = 2 * std::ssize(pairs->separations);
    if (tracers.count % 2 == 0 && tracers.count >= least) return;
    table.refuse("count", fmt::format("must be even and at least {}, to give each separation a "
                                      "pair, not {}",
                                      least, tracers.count));
  }
}

void read_particles(Table kinds, const Grid& grid, std::vector<ParticleSettings>& particles) {
  for (const std::string& name : kinds.names()) {
    if (particles.size() == max_kinds_of_particle) {
      kinds.refuse(
          name, fmt::format("a deck may have at most {} kinds of particle", max_kinds_of_particle));
    }
    check_name(kinds, name, name, "kind of particle");
    ParticleSettings& kind = particles.emplace_back(ParticleSettings{.name = name});
    Table table = kinds.table(name);
    table.require("response_time", kind.response_time, {.low = 1e-100, .high = 1e100});
    table.read("gravity", kind.gravity);
    read_tracers(table, grid, kind);
  }
}

void read_long_steps(Table& table, bool takes_long_steps, StepControl& stepping) {
  const auto read_if = [&](bool has_effect, const char* key, auto& value, const Range& range,
                           const char* needed) {
    if (takes_long_steps && has_effect) {
      table.read(key, value, range);
    } else if (table.has(key)) {
      table.ignore(key, takes_long_steps ? needed : R"(scheme = "semi-lagrangian")");
    }
  };
  read_if(!stepping.dt, "deformation", stepping.deformation, positive, "an adaptive step");
  read_if(stepping.dt.has_value(), "substeps", stepping.substeps, {.low = 2, .high = max_substeps},
          "time.dt");
  if (stepping.substeps % 2 != 0) {
    table.refuse("substeps", fmt::format("must be even, not {}, because a long step needs the "
                                         "velocity at its middle",
                                         stepping.substeps));
  }
}

void read_time(Table table, TimeSettings& time, SimulationSettings& simulation) {
  StepControl& stepping = simulation.stepping;
  if (simulation.takes_long_steps()) stepping.cfl = default_substep_cfl;
  table.require("end", time.end, non_negative);
  table.read("dt", stepping.dt, positive);
  if (table.has("cfl") && stepping.dt) table.refuse("dt", "give either `dt` or `cfl`, not both");
  if (!stepping.dt) table.read("cfl", stepping.cfl, positive);
  table.read("tolerance", stepping.tolerance, {.low = 1e-10, .high = 0.1});
  if (table.has("max_dt") && stepping.dt) {
    table.ignore("max_dt", "an adaptive step");
  } else if (table.has("max_dt")) {
    table.read("max_dt", stepping.max_dt, positive);
  }
  // The error of a long step is of second order in its deformation.
  stepping.deformation *= std::min(1.0, stepping.leniency(2));
  read_long_steps(table, simulation.takes_long_steps(), stepping);
  table.read("max_steps", time.max_steps, non_negative);
  table.read_duration("wall_limit", time.wall_limit);
  table.read_duration("wall_reserve", time.wall_reserve);
  if (time.wall_limit && time.wall_reserve >= time.wall_limit) {
    table.refuse("wall_reserve", "must be less than `wall_limit`");
  }
}

void read_checkpoint(Table table, CheckpointSettings& checkpoint) {
  table.read("enabled", checkpoint.enabled);
  table.read("interval", checkpoint.interval, positive);
  table.read_duration("wall_interval", checkpoint.wall_interval);
  table.read("keep", checkpoint.keep, positive);
  table.read_pairs("mpi_hints", checkpoint.mpi_hints);
  for (const auto& [name, value] : checkpoint.mpi_hints) {
    if (name.size() <= max_hint_name && value.size() <= max_hint_value) continue;
    table.refuse("mpi_hints",
                 fmt::format("a hint may have at most {} bytes in its name and {} in its value",
                             max_hint_name, max_hint_value));
  }
  table.choose("host_copy", checkpoint.host_copy,
               {{"auto", HostCopyChoice::automatic},
                {"always", HostCopyChoice::always},
                {"never", HostCopyChoice::never}});
}

void read_parallel(Table table, ParallelSettings& parallel) {
  table.read("layout", parallel.layout, {.low = 1, .high = max_points_per_axis});
  table.choose("transport", parallel.transport,
               {{"auto", TransportChoice::automatic},
                {"nccl", TransportChoice::nccl},
                {"mpi", TransportChoice::mpi}});
  table.choose("staging", parallel.staging,
               {{"auto", StagingChoice::automatic},
                {"always", StagingChoice::always},
                {"never", StagingChoice::never}});
  table.choose("transforms", parallel.transforms,
               {{"auto", TransformChoice::automatic},
                {"fused", TransformChoice::fused},
                {"library", TransformChoice::library}});
  table.choose("flow_layout", parallel.flow_layout,
               {{"auto", FlowLayoutChoice::automatic},
                {"slabs", FlowLayoutChoice::slabs},
                {"pencils", FlowLayoutChoice::pencils}});
  table.read("link_bandwidth", parallel.link.bandwidth, positive);
  table.read("link_latency", parallel.link.latency, positive);
  table.read("flow_ranks", parallel.flow_ranks, non_negative);
  table.read("overlap", parallel.overlap);
  table.read_duration("timeout", parallel.timeout);
  table.read("memory_gib", parallel.memory_gib, positive);
  if (parallel.layout && Box{.count = *parallel.layout}.volume() > max_ranks) {
    table.refuse("layout", fmt::format("MPI allows at most {} ranks", max_ranks));
  }
}

}  // namespace

void check_size(const Table& table, const std::string& key, const Grid& grid) {
  if (std::ranges::max(grid.points) > max_points_per_axis || grid.size() > max_points_per_grid) {
    table.refuse(key, fmt::format("a grid of {} exceeds the limit of 2^20 points on an axis and "
                                  "2^48 in all",
                                  fmt::join(grid.points, " x ")));
  }
}

void check_name(const Table& table, const std::string& key, const std::string& name,
                const char* of) {
  if (!is_bare(name) || name.front() == '-' || name.size() > max_name_length) {
    table.refuse(key, fmt::format("a {}'s name is 1 to {} of the characters A-Z, a-z, 0-9, _ "
                                  "and -, and does not begin with -",
                                  of, max_name_length));
  }
}

void read_keys(Table top, Deck& deck) {
  SimulationSettings& simulation = deck.simulation;
  read_grid(top.required_table("grid"), simulation.grid);
  const FormulaNames names{.constants = read_constants(top.table("constants"))};
  read_flow(top.required_table("flow"), names, simulation.flow, simulation.couplings);
  read_scalars(top.table("scalars"), simulation.grid, names, simulation.scalars,
               deck.automatic_schemes);
  read_reactions(top.table("reactions"), simulation.couplings.reactions);
  read_scalar_grids(top.table("scalars"), simulation);
  if (top.has("tracers"))
    read_tracers(top.table("tracers"), simulation.grid, simulation.couplings.tracers.emplace());
  read_particles(top.table("particles"), simulation.grid, simulation.couplings.particles);
  read_time(top.required_table("time"), deck.time, simulation);
  read_output(top.table("output"), simulation, deck.output);
  read_checkpoint(top.table("checkpoint"), deck.checkpoint);
  read_parallel(top.table("parallel"), simulation.parallel);
  // Unknown keys are reported first. Otherwise a misspelt `start_time` could show up as a confusing
  // error about a copy.
  top.refuse_unknown_keys();
  check_copies(simulation.scalars);
}

}  // namespace batchelor::deck
