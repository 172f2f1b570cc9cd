#include "batchelor/comm/decomposition.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>

#include "batchelor/core/error.hpp"

namespace batchelor {
namespace {

// Returns the area, in cells, of the largest block's faces, counting one for each axis that is cut.
Index face_traffic(const Index3& cells, const Index3& layout) {
  Index area = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const int a = (axis + 1) % 3;
    const int b = (axis + 2) % 3;
    if (layout[axis] > 1) area += ceil_div(cells[a], layout[a]) * ceil_div(cells[b], layout[b]);
  }
  return area;
}

// Lists every layout that gives each rank at least one cell, with the least traffic first. Ties go
// to the layout with the fewest cuts along x, which keeps the rows in memory long.
std::vector<Index3> valid_layouts(const Index3& cells, Index ranks) {
  std::vector<Index3> layouts;
  for (Index x = 1; x <= std::min(ranks, cells[0]); ++x) {
    if (ranks % x != 0) continue;
    for (Index y = 1; y <= std::min(ranks / x, cells[1]); ++y) {
      if (ranks / x % y == 0 && ranks / x / y <= cells[2]) layouts.push_back({x, y, ranks / x / y});
    }
  }
  std::ranges::sort(layouts, {}, [&](const Index3& layout) {
    return std::tuple(face_traffic(cells, layout), layout);
  });
  return layouts;
}

std::string nearest_layouts(std::vector<Index3> layouts, const Index3& wanted) {
  std::ranges::stable_sort(layouts, {}, [&](const Index3& layout) {
    double distance = 0;
    for (int d = 0; d < 3; ++d)
      distance += std::abs(std::log(double(layout[d]) / double(wanted[d])));
    return distance;
  });
  layouts.resize(std::min<std::size_t>(layouts.size(), 4));
  return fmt::format("{}", fmt::join(layouts, ", "));
}

Index3 choose_layout(const Index3& cells, Index ranks, const std::optional<Index3>& wanted) {
  const std::vector<Index3> layouts = valid_layouts(cells, ranks);
  if (layouts.empty()) {
    Index fewer = std::min(ranks, cells[0] * cells[1] * cells[2]);
    while (valid_layouts(cells, fewer).empty()) --fewer;
    throw InputError(
        "parallel.layout",
        fmt::format("no layout of {} scalar ranks gives each a cell of the {} flow "
                    "grid; {} ranks would do, as {}",
                    ranks, fmt::join(cells, " x "), fewer, valid_layouts(cells, fewer).front()));
  }
  if (!wanted) return layouts.front();
  if (std::ranges::count(layouts, *wanted) == 0) {
    throw InputError("parallel.layout",
                     fmt::format("{} does not cut the {} flow grid among {} scalar rank{}; valid "
                                 "layouts nearby: {}",
                                 *wanted, fmt::join(cells, " x "), ranks, ranks == 1 ? "" : "s",
                                 nearest_layouts(layouts, *wanted)));
  }
  return *wanted;
}

}  // namespace

Decomposition::Decomposition(const Index3& cells, int ranks, const ParallelSettings& settings)
    : ranks_(ranks),
      cells_(cells),
      loopback_(settings.loopback),
      scalar_team_{0, ranks - settings.flow_ranks},
      flow_team_(settings.flow_ranks == 0 ? scalar_team_
                                          : Team{scalar_team_.size, settings.flow_ranks}) {
  if (scalar_team_.size < 1) {
    throw InputError("parallel.flow_ranks",
                     fmt::format("{} leaves none of the job's {} rank{} for the scalars",
                                 settings.flow_ranks, ranks, ranks == 1 ? "" : "s"));
  }
  layout_ = choose_layout(cells, scalar_team_.size, settings.layout);
}

Box Decomposition::block(int rank, Index refine) const {
  if (!scalar_team_.has(rank)) return {};
  const Index3 at = position(rank);
  Box box{{}, cells_};
  for (int axis = 0; axis < 3; ++axis) box = box.part(axis, at[axis], layout_[axis]);
  return box.scaled({refine, refine, refine});
}

std::vector<Box> Decomposition::blocks(Index refine) const {
  std::vector<Box> boxes(ranks_);
  for (int rank = 0; rank < ranks_; ++rank) boxes[rank] = block(rank, refine);
  return boxes;
}

Index3 Decomposition::position(int rank) const {
  return {rank % layout_[0], rank / layout_[0] % layout_[1], rank / layout_[0] / layout_[1]};
}

int Decomposition::neighbour(int rank, int axis, Index steps) const {
  Index3 at = position(rank);
  at[axis] = wrap(at[axis] + steps, layout_[axis]);
  return int(at[0] + layout_[0] * (at[1] + layout_[1] * at[2]));
}

}  // namespace batchelor
