#include "batchelor/deck/scalar_grids.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <numeric>

#include "batchelor/deck/keys.hpp"
#include "batchelor/deck/spelling.hpp"
#include "batchelor/scalar/tiles/tile_map.hpp"

namespace batchelor::deck {
namespace {

constexpr Index most_points_of_cube = 1 << 16;

Adaptation without_limits(const Grid& flow_grid, const SchemeTraits& traits) {
  const Index most = most_points_of_cube / std::ranges::max(flow_grid.points);
  return {.highest = std::clamp<Index>(most, 1, traits.most_refine), .is_bounded = false};
}

void read_limits(Table& table, const Grid& flow_grid, ScalarSettings& scalar) {
  Adaptation& limits = *scalar.adaptation;
  limits.is_bounded = limits.is_bounded || table.has("max_refine");
  table.read("min_refine", limits.lowest,
             {.low = 1, .high = double(limits.is_bounded ? max_points_per_axis : limits.highest)});
  if (limits.is_bounded) {
    limits.highest = std::max(limits.highest, limits.lowest);
    table.read("max_refine", limits.highest,
               {.low = double(limits.lowest), .high = max_points_per_axis});
    check_size(table, "max_refine", flow_grid.refined(limits.highest));
  }
  scalar.refine = limits.lowest;
  table.read("initial_refine", scalar.refine,
             {.low = double(limits.lowest), .high = double(limits.highest)});
  limits.tolerance = scalar.traits().refine_tolerance;
  table.read("refine_tolerance", limits.tolerance, {.low = 0, .high = 1, .excludes_low = true});
}

// On entry the scalar has the grid that it is to get if the deck gives no `refine`.
void read_grid(Table table, const Grid& flow_grid, ScalarSettings& scalar) {
  const SchemeTraits& traits = scalar.traits();
  if (table.has("refine") ? table.has_word("refine") : scalar.adaptation.has_value()) {
    std::string word = "auto";
    table.read("refine", word);
    if (word != "auto") {
      table.refuse("refine",
                   fmt::format(R"(expected a whole number or "auto", not {})", in_quotes(word)));
    }
    if (!scalar.adaptation) scalar.adaptation = without_limits(flow_grid, traits);
    read_limits(table, flow_grid, scalar);
  } else {
    scalar.adaptation.reset();
    table.read("refine", scalar.refine, {.low = 1, .high = max_points_per_axis});
    check_size(table, "refine", flow_grid.refined(scalar.refine));
    for (const char* key : {"min_refine", "max_refine", "initial_refine", "refine_tolerance"}) {
      if (table.has(key)) table.ignore(key, R"(refine = "auto")");
    }
  }
  if (traits.holds_modes && (scalar.refine != 1 || scalar.adaptation)) {
    table.refuse("refine", "a spectral scalar lives on the flow's modes, so its refine is 1");
  }
  if ((scalar.adaptation ? scalar.adaptation->highest : scalar.refine) > traits.most_refine) {
    table.refuse(scalar.adaptation ? "max_refine" : "refine",
                 fmt::format("the {} scheme allows at most {}", traits.title, traits.most_refine));
  }
}

// Scalars that sources or reactions join share their tiles with the first of them.
void join_tiles(const Table& table, const Grid& flow_grid, const ScalarSettings& first,
                ScalarSettings& scalar, std::size_t family) {
  const auto refuse_unlike = [&](const char* key) {
    table.refuse(
        key,
        fmt::format(
            "scalars that feed each other share their tiles, so this must be the same as for {}",
            first.name));
  };
  if (scalar.tiling.has_value() != first.tiling.has_value()) refuse_unlike("tiles");
  if (!scalar.tiling) return;
  if (scalar.start_time != first.start_time) refuse_unlike("start_time");
  scalar.tiling->family = family;
  if (scalar.adaptation || scalar.refine < Tiling::least_refine) {
    table.refuse(
        "refine",
        fmt::format("the grid of a scalar in tiles cannot adapt, so give it a refine of {} to {}",
                    Tiling::least_refine, most_long_step_refine));
  }
  const Index3 points = flow_grid.refined(scalar.refine).points;
  if (std::ranges::any_of(points, [](Index count) { return count % tile_side != 0; })) {
    table.refuse(
        "refine",
        fmt::format("tiles need a multiple of {} points along each axis, but this gives {}",
                    tile_side, fmt::join(points, " x ")));
  }
  if (Box{{}, tiles_on(points)}.volume() > most_tiles)
    table.refuse("refine", fmt::format("a grid may have at most {} tiles", most_tiles));
}

}  // namespace

// A name that is no scalar's is refused later, by the reaction that has it.
std::vector<std::size_t> number_families(const SimulationSettings& simulation) {
  std::map<std::string, std::size_t> places;
  for (const ScalarSettings& scalar : simulation.scalars)
    places.emplace(scalar.name, places.size());
  std::vector<std::size_t> families(places.size());
  std::iota(families.begin(), families.end(), 0);
  const auto join = [&](const std::string& a, const std::string& b) {
    if (!places.contains(a) || !places.contains(b)) return;
    std::ranges::replace(families, std::size_t{families[places[a]]},
                         std::size_t{families[places[b]]});
  };
  for (const ScalarSettings& scalar : simulation.scalars) {
    if (!scalar.source) continue;
    for (const std::string& name : scalar.source->scalars) join(name, scalar.name);
  }
  for (const ReactionSettings& reaction : simulation.couplings.reactions) {
    for (const std::string& name : reaction.reactants) join(name, reaction.reactants.front());
    if (reaction.product) join(*reaction.product, reaction.reactants.front());
  }
  return families;
}

// A scalar with no `refine` takes the grid of a partner that has one, and otherwise adapts. But a
// scalar that does not diffuse has no smallest scale, so its grid would never stop growing.
void read_scalar_grids(Table scalars, SimulationSettings& simulation) {
  const std::vector<std::size_t> families = number_families(simulation);
  std::multimap<int, std::size_t> order;  // those that say most of their grids come first
  for (std::size_t i = 0; i < families.size(); ++i) {
    Table table = scalars.table(simulation.scalars[i].name);
    const bool has_limits = table.has("min_refine") || table.has("max_refine");
    order.emplace(table.has("refine") ? 0 : has_limits ? 1 : 2, i);
  }
  std::map<std::size_t, const ScalarSettings*> leaders;
  for (const auto& [rank, i] : order) {
    ScalarSettings& scalar = simulation.scalars[i];
    const ScalarSettings& leader = *leaders.emplace(families[i], &scalar).first->second;
    if (rank > 0 && &leader != &scalar && leader.scheme == scalar.scheme) {
      scalar.refine = leader.refine;
      scalar.adaptation = leader.adaptation;
    } else if (!scalar.traits().holds_modes && simulation.flow.viscosity > 0) {
      scalar.adaptation = without_limits(simulation.grid, scalar.traits());
    }
    read_grid(scalars.table(scalar.name), simulation.grid, scalar);
    join_tiles(scalars.table(scalar.name), simulation.grid, leader, scalar, families[i]);
  }
}

}  // namespace batchelor::deck
