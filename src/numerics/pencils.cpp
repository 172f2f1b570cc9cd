#include "batchelor/numerics/pencils.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace batchelor {
namespace {

// Returns how many times its fair share the fullest rank holds, if `ranks` in `rows` cut a table.
double imbalance(Index ranks, Index rows, Index table_rows, Index table_columns) {
  return double(ceil_div(table_rows, rows) * ceil_div(table_columns, ranks / rows) * ranks) /
         double(table_rows * table_columns);
}

std::vector<Index> divisors(Index number) {
  std::vector<Index> found;
  for (Index divisor = 1; divisor <= number; ++divisor) {
    if (number % divisor == 0) found.push_back(divisor);
  }
  return found;
}

// Lists the numbers of rows whose imbalance is nearly the least.
template <class Imbalance>
std::vector<Index> balanced_rows(Index ranks, const Imbalance& imbalance_of) {
  constexpr double tolerated = 1.25;
  std::vector<Index> choices = divisors(ranks);
  const double least = imbalance_of(std::ranges::min(choices, {}, imbalance_of));
  std::erase_if(choices, [&](Index rows) { return imbalance_of(rows) > tolerated * least; });
  return choices;
}

// Returns the largest of the choices up to `wanted`, or else the smallest.
Index nearest_below(const std::vector<Index>& choices, Index wanted) {
  const auto above = std::ranges::upper_bound(choices, wanted);
  return above == choices.begin() ? *above : *(above - 1);
}

}  // namespace

Pencils::Pencils(const Team& team, const Index3& points, const Box& modes, const PencilRule& rule)
    : team_(team), points_(points), modes_(modes), rows_(choose_rows(rule)), mode_rows_(rows_) {
  if (rule.one_grid) return;
  const auto of_modes = [&](Index rows) {
    return imbalance(team.size, rows, modes.count[1], modes.count[0]);
  };
  mode_rows_ = nearest_below(balanced_rows(team.size, of_modes), rows_);
}

// Slabs need only one transpose. Pencils need two, but with fewer and larger messages.
Index Pencils::choose_rows(const PencilRule& rule) const {
  const Index ranks = team_.size;
  if (rule.choice == FlowLayoutChoice::slabs) return nearest_below(divisors(ranks), points_[2]);
  const std::vector<Index> choices = balanced_rows(ranks, [&](Index rows) {
    return imbalance(ranks, rows, points_[2], points_[1]) +
           imbalance(ranks, rows, points_[2], modes_.count[0]) +
           (rule.one_grid ? imbalance(ranks, rows, modes_.count[1], modes_.count[0]) : 0);
  });
  if (rule.choice == FlowLayoutChoice::pencils)
    return nearest_below(choices, Index(std::sqrt(2 * ranks)));
  return std::ranges::min(choices, {}, [&](Index rows) {
    return std::pair(rule.link.seconds(load_of_stage(rows, rule.precision)), -rows);
  });
}

// Estimates what the fullest rank would send in a stage. The fields go to the points and their
// products come back, each way in up to twelve pieces of about half a million points.
Load Pencils::load_of_stage(Index rows, Precision precision) const {
  constexpr Index fields = 8;
  const Index columns = team_.size / rows;
  const Index planes = ceil_div(points_[2], rows);
  const Index lines = ceil_div(points_[1], columns);
  const Index pieces =
      std::clamp<Index>(planes * lines * points_[0] >> 19, 1, std::min<Index>(12, planes));
  const Index bytes_of_line =
      fields * planes * ceil_div(modes_.count[0], columns) * 2 * word_bytes(precision);
  const auto transpose = [&](Index peers, Index lines_for_each) {
    return Load{.bytes = peers * lines_for_each * bytes_of_line,
                .exchanges = peers > 0 ? 2 * pieces : 0,
                .messages = 2 * pieces * peers};
  };
  Load load = transpose(rows - 1, ceil_div(modes_.count[1], rows));
  return load += transpose(columns - 1, lines);
}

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
