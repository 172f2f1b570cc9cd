#include "batchelor/numerics/pencils.hpp"

#include <algorithm>
#include <cmath>

namespace batchelor {
namespace {

// Returns how many times its fair share the fullest rank holds, if `ranks` in `rows` cut a table.
double imbalance(Index ranks, Index rows, Index table_rows, Index table_columns) {
  return double(ceil_div(table_rows, rows) * ceil_div(table_columns, ranks / rows) * ranks) /
         double(table_rows * table_columns);
}

// Returns the divisor of `ranks` that is the largest up to `wanted`, or else the smallest above it,
// among those whose imbalance is nearly the least.
template <class Imbalance>
Index choose_rows(Index ranks, Index wanted, const Imbalance& imbalance_of) {
  constexpr double tolerated = 1.25;
  std::vector<Index> choices;
  for (Index rows = 1; rows <= ranks; ++rows) {
    if (ranks % rows == 0) choices.push_back(rows);
  }
  const double least = imbalance_of(std::ranges::min(choices, {}, imbalance_of));
  std::erase_if(choices, [&](Index rows) { return imbalance_of(rows) > tolerated * least; });
  const auto above = std::ranges::upper_bound(choices, wanted);
  return above == choices.begin() ? *above : *(above - 1);
}

}  // namespace

// A small team is cut into slabs, which need only one transpose. A large team is cut into pencils,
// which need two transposes but far fewer messages.
Pencils::Pencils(const Team& team, const Index3& points, const Box& modes, bool one_grid)
    : team_(team),
      points_(points),
      modes_(modes),
      rows_(choose_rows(
          team.size, std::max<Index>(32, Index(std::sqrt(team.size))),
          [&](Index rows) {
            return imbalance(team.size, rows, points[2], points[1]) +
                   imbalance(team.size, rows, points[2], modes.count[0]) +
                   (one_grid ? imbalance(team.size, rows, modes.count[1], modes.count[0]) : 0);
          })),
      mode_rows_(one_grid ? rows_ : choose_rows(team.size, rows_, [&](Index rows) {
        return imbalance(team.size, rows, modes.count[1], modes.count[0]);
      })) {}

Box Pencils::share(const Box& box, int rank, Index rows, int row_axis, int column_axis) const {
  if (!team_.has(rank)) return {};
  const Index member = rank - team_.first;
  const Index columns = team_.size / rows;
  return box.part(row_axis, member / columns, rows).part(column_axis, member % columns, columns);
}

Box Pencils::points(int rank) const { return share({{}, points_}, rank, rows_, 2, 1); }

Box Pencils::modes(int rank) const { return share(modes_, rank, mode_rows_, 1, 0); }

Box Pencils::y_lines(int rank) const {
  return share({{}, {modes_.count[0], points_[1], points_[2]}}, rank, rows_, 2, 0);
}

std::vector<Box> Pencils::everyones_points(int ranks) const {
  std::vector<Box> boxes(ranks);
  for (int rank = 0; rank < ranks; ++rank) boxes[rank] = points(rank);
  return boxes;
}

}  // namespace batchelor
