// The tables whose keys depend on their `kind`: initial conditions and forcings. Whether a grid can
// hold one is for the solver to say, when the run is planned.
#include <fmt/format.h>

#include <cmath>
#include <utility>
#include <variant>

#include "batchelor/deck/keys.hpp"

namespace batchelor::deck {
namespace {

// What a scalar's defaults and ranges may depend on.
struct Field {
  Grid grid;  // the field's own
  std::string name;
  FormulaNames names;
};

constexpr Range modes{.low = -max_points_per_axis, .high = max_points_per_axis};

void read(Table& /*table*/, flow_initial::Rest& /*rest*/, const Field& /*field*/) {}

void read(Table& table, flow_initial::TaylorGreen& vortex, const Field& /*field*/) {
  table.read("amplitude", vortex.amplitude);
}

void read(Table& table, flow_initial::Abc& abc, const Field& /*field*/) {
  table.read("a", abc.a);
  table.read("b", abc.b);
  table.read("c", abc.c);
  table.read("mode", abc.mode, {.low = 1, .high = modes.high});
}

void read(Table& table, flow_initial::Random& random, const Field& /*field*/) {
  table.read("energy", random.energy, positive);
  table.read("peak_wavenumber", random.peak_wavenumber, positive);
  table.read("seed", random.seed, non_negative);
}

void read(Table& table, flow_initial::File& file, const Field& /*field*/) {
  table.require_input_path("path", file.path);
}

void read(Table& table, flow_initial::Formulas& formulas, const Field& field) {
  for (int d = 0; d < 3; ++d)
    formulas.components.at(d) = read_formula(table, {"uvw"[d]}, field.names);
}

// A band that has no end by default keeps none in the filled-in deck.
void read_band(Table& table, Band& band) {
  table.read("min_wavenumber", band.min_wavenumber, non_negative);
  if (table.has("max_wavenumber") || std::isfinite(band.max_wavenumber)) {
    table.read("max_wavenumber", band.max_wavenumber, positive);
  }
  if (band.min_wavenumber > band.max_wavenumber) {
    table.refuse("min_wavenumber",
                 fmt::format("must be at most max_wavenumber, which is {}", band.max_wavenumber));
  }
  table.read("shear_modes", band.shear_modes);
}

void read(Table& /*table*/, forcing::None& /*none*/, const Field& /*field*/) {}

void read(Table& table, forcing::ConstantPower& forcing, const Field& /*field*/) {
  table.require("power", forcing.power, positive);
  read_band(table, forcing.band);
}

void read(Table& table, forcing::FrozenShells& forcing, const Field& /*field*/) {
  read_band(table, forcing.band);
}

void read(Table& table, forcing::Stochastic& forcing, const Field& /*field*/) {
  table.require("power", forcing.power, positive);
  table.require("correlation_time", forcing.correlation_time, positive);
  read_band(table, forcing.band);
  table.read("seed", forcing.seed, non_negative);
}

void read(Table& table, forcing::Linear& forcing, const Field& /*field*/) {
  table.require("rate", forcing.rate, positive);
  read_band(table, forcing.band);
}

void read(Table& table, ScalarForcing& forcing, const Field& /*field*/) {
  table.require("injection", forcing.injection, positive);
  table.require("correlation_time", forcing.correlation_time, positive);
  read_band(table, forcing.band);
  table.read("seed", forcing.seed, non_negative);
}

void read(Table& table, Formula& formula, const Field& field) {
  table.demand("value");
  formula = read_formula(table, "value", field.names);
}

void read(Table& /*table*/, scalar_initial::Zero& /*zero*/, const Field& /*field*/) {}

void read(Table& table, scalar_initial::Sine& sine, const Field& /*field*/) {
  table.read("amplitude", sine.amplitude);
  table.read("mode", sine.mode, modes);
  table.read("phase", sine.phase);
  table.read("mean", sine.mean);
}

void read(Table& table, scalar_initial::Random& random, const Field& /*field*/) {
  table.read("variance", random.variance, positive);
  table.read("peak_wavenumber", random.peak_wavenumber, positive);
  table.read("seed", random.seed, non_negative);
  table.read("mean", random.mean);
}

void read(Table& table, scalar_initial::DoubleDelta& delta, const Field& /*field*/) {
  table.read("amplitude", delta.amplitude);
  table.read("smoothing", delta.smoothing, positive);
  table.read("peak_wavenumber", delta.peak_wavenumber, positive);
  table.read("seed", delta.seed, non_negative);
  table.read("mean", delta.mean);
}

void read(Table& table, scalar_initial::Slab& slab, const Field& field) {
  table.choose("axis", slab.axis, {{"x", 0}, {"y", 1}, {"z", 2}});
  const double length = field.grid.length[slab.axis];
  slab.centre = slab.thickness = length / 2;
  slab.edge = length / 32;
  table.read("centre", slab.centre);
  table.read("thickness", slab.thickness, {.low = 0, .high = length, .excludes_low = true});
  table.read("edge", slab.edge, positive);
  table.read("amplitude", slab.amplitude);
}

void read(Table& table, scalar_initial::Blob& blob, const Field& field) {
  const Real3& length = field.grid.length;
  blob.centre = {length[0] / 2, length[1] / 2, length[2] / 2};
  blob.radius = std::ranges::min(length) / 16;
  table.read("centre", blob.centre);
  table.read("radius", blob.radius, positive);
  table.read("amplitude", blob.amplitude);
}

void read(Table& table, scalar_initial::Copy& copy, const Field& /*field*/) {
  table.require("of", copy.of);
}

void read(Table& table, scalar_initial::File& file, const Field& field) {
  table.require_input_path("path", file.path);
  file.name = field.name;
  table.read("name", file.name);
  check_name(table, "name", file.name);
}

void read(Table& table, tracer_initial::Random& random, const Field& /*field*/) {
  table.read("seed", random.seed, non_negative);
}

void read(Table& table, tracer_initial::Pairs& pairs, const Field& field) {
  table.require("separations", pairs.separations,
                {.low = 0, .high = std::ranges::max(field.grid.length), .excludes_low = true});
  if (pairs.separations.empty()) table.refuse("separations", "must list at least one distance");
  table.read("seed", pairs.seed, non_negative);
}

void read(Table& table, tracer_initial::File& file, const Field& /*field*/) {
  table.require_input_path("path", file.path);
  table.read("name", file.name);
  if (file.name) check_name(table, "name", *file.name, "kind of particle");
}

// `kinds` pairs each word with its settings. A deck that leaves the table out gets the first.
template <class Variant>
Variant read_kind(Table& parent, const std::string& name, const Field& field,
                  const std::vector<std::pair<std::string, Variant>>& kinds) {
  Table table = parent.table(name);
  if (parent.has(name)) table.demand("kind");
  std::vector<std::string> words;
  words.reserve(kinds.size());
  for (const auto& kind : kinds) words.push_back(kind.first);
  Variant settings = kinds[table.read_word("kind", words)].second;
  std::visit([&](auto& kind) { read(table, kind, field); }, settings);
  return settings;
}

}  // namespace

FlowInitial read_flow_initial(Table flow, const FormulaNames& names) {
  using namespace flow_initial;
  flow.demand("initial");
  return read_kind<FlowInitial>(flow, "initial", {.names = names},
                                {{"rest", Rest{}},
                                 {"taylor-green", TaylorGreen{}},
                                 {"abc", Abc{}},
                                 {"random", Random{}},
                                 {"file", File{}},
                                 {"formula", Formulas{}}});
}

ForcingSettings read_forcing(Table flow) {
  using namespace forcing;
  return read_kind<ForcingSettings>(flow, "forcing", {},
                                    {{"none", None{}},
                                     {"constant-power", ConstantPower{}},
                                     {"frozen-shells", FrozenShells{}},
                                     {"stochastic", Stochastic{}},
                                     {"linear", Linear{}}});
}

std::optional<ScalarForcing> read_scalar_forcing(Table scalar) {
  const auto kind = read_kind<std::variant<forcing::None, ScalarForcing>>(
      scalar, "forcing", {}, {{"none", forcing::None{}}, {"stochastic", ScalarForcing{}}});
  if (const auto* forcing = std::get_if<ScalarForcing>(&kind)) return *forcing;
  return std::nullopt;
}

ScalarInitial read_scalar_initial(Table scalar, const Grid& grid, const std::string& name,
                                  const FormulaNames& names) {
  using namespace scalar_initial;
  return read_kind<ScalarInitial>(scalar, "initial", {grid, name, names},
                                  {{"zero", Zero{}},
                                   {"sine", Sine{}},
                                   {"random", Random{}},
                                   {"double-delta", DoubleDelta{}},
                                   {"slab", Slab{}},
                                   {"blob", Blob{}},
                                   {"copy", Copy{}},
                                   {"file", File{}},
                                   {"formula", Formula{}}});
}

TracerInitial read_tracer_initial(Table tracers, const Grid& grid) {
  using namespace tracer_initial;
  return read_kind<TracerInitial>(tracers, "initial", {grid},
                                  {{"random", Random{}}, {"pairs", Pairs{}}, {"file", File{}}});
}

ReactionSettings read_reaction(Table table, const std::string& name) {
  ReactionSettings reaction{.name = name};
  table.demand("kind");
  table.choose("kind", reaction.kind,
               {{"decay", ReactionKind::decay},
                {"fisher-kpp", ReactionKind::fisher_kpp},
                {"binary", ReactionKind::binary}});
  table.require("rate", reaction.rate, non_negative);
  if (reaction.kind != ReactionKind::binary) {
    table.require("scalar", reaction.reactants.emplace_back());
    return reaction;
  }
  table.require("reactants", reaction.reactants);
  if (reaction.reactants.size() != 2) {
    table.refuse("reactants",
                 fmt::format("must name 2 scalars, not {}", reaction.reactants.size()));
  }
  table.read("product", reaction.product);
  return reaction;
}

}  // namespace batchelor::deck
