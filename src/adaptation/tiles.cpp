// Tiles grow with the dye, until a dense array would be cheaper or the memory runs out.
#include "batchelor/scalar/tiles/tiles.hpp"

#include <fmt/format.h>

#include "batchelor/adaptation/grid_control.hpp"

namespace batchelor {
namespace {

// What a rank may need for its fine tiles by the end of the next step. Beside its stack it has a
// draft, which is larger, and on several ranks the tiles that it has fetched.
Index bytes_for_next_step(std::span<const Scalar> scalars, int ranks) {
  constexpr double most_growth = 1.25;
  const double stacks = ranks == 1 ? 3 : 5;
  double bytes = 0;
  for (const Scalar& scalar : scalars) {
    if (scalar.tiles() == nullptr) continue;
    const TileSet& fine = scalar.tiles()->fine();
    const double tiles = std::min(most_growth * double(fine.size()), double(fine.map().all()));
    bytes += stacks * tiles / ranks * double(tile_points * word_bytes(scalar.settings().precision));
  }
  return Index(bytes);
}

}  // namespace

std::string GridControl::lack_of_room_for_dense(const Scalar& scalar, Index in_passing) const {
  SimulationSettings trial = simulation_.settings();
  for (const Scalar& other : simulation_.scalars()) {
    if (other.tiles() == scalar.tiles()) trial.scalars[other.number()].tiling.reset();
  }
  return lack_of_room(trial, fmt::format("scalar {} needs a dense array", scalar.settings().name),
                      in_passing);
}

void GridControl::prepare_for_dense(std::size_t scalar) {
  refuse_if(lack_of_room_for_dense(simulation_.scalars()[scalar], 0));
}

std::string GridControl::lack_of_room_for_tiles(const Scalar& scalar) const {
  if (scalar.tiles() == nullptr) return "";
  return lack_of_room(simulation_.settings(),
                      fmt::format("{:.3g}% of the tiles of scalar {} are fine",
                                  100 * scalar.tiles()->fine_fraction(), scalar.settings().name),
                      bytes_for_next_step(simulation_.scalars(), simulation_.runtime().ranks()));
}

void GridControl::follow_tiles(const Scalar& scalar) {
  if (scalar.tiles() == nullptr || scalar.tile_field() != 0) return;
  const std::string& name = scalar.settings().name;
  const double fraction = scalar.tiles()->fine_fraction();
  const Index growing = bytes_for_next_step(simulation_.scalars(), simulation_.runtime().ranks());
  const std::string lack = lack_of_room_for_tiles(scalar);
  const bool is_full = fraction > scalar.settings().tiling->most_fine_fraction;
  if (lack.empty() && !is_full) return;
  // The drafts are given back before the dense arrays are filled.
  if (!lack_of_room_for_dense(scalar, growing / 2).empty()) {
    if (!lack.empty()) await_memory(scalar.number(), lack);
    return;
  }
  simulation_.go_dense(scalar.number(), true);
  notices_.push_back({fmt::format(
      "{} from tiles to a dense array at step {}, time {:.6g}: {:.3g}% of them were fine", name,
      simulation_.clock().step(), simulation_.clock().time(), 100 * fraction)});
}

}  // namespace batchelor
