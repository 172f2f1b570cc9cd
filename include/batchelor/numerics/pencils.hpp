#pragma once

#include <vector>

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/core/precision.hpp"

namespace batchelor {

// What decides the shape of the ranks' grid.
struct PencilRule {
  bool one_grid = false;  // whether the modes have the same grid as the points, chosen to suit both
  FlowLayoutChoice choice = FlowLayoutChoice::automatic;
  Link link;
  Precision precision = Precision::fp64;  // of the messages
};

// Divides the points and the modes of a transform among a team. The ranks form a grid, whose rows
// cut z and m_y and whose columns cut y and m_x. The modes have a grid of another shape if that one
// would share them out badly, as in a box that is thin along y. Ranks that are left over, or
// outside the team, hold empty boxes.
class Pencils {
 public:
  Pencils(const Team& team, const Index3& points, const Box& modes, const PencilRule& rule = {});

  const Team& team() const { return team_; }
  const Index3& all_points() const { return points_; }
  const Box& all_modes() const { return modes_; }
  Index rows() const { return rows_; }
  Index columns() const { return team_.size / rows_; }
  // Whether the ranks must trade values between the transforms along z and those along y.
  bool cuts_z_or_my() const { return rows_ > 1 || mode_rows_ > 1; }
  Box points(int rank) const;
  Box modes(int rank) const;
  // Returns the lines along y that a rank transforms, as a box of m_x, y and z.
  Box y_lines(int rank) const;
  std::vector<Box> everyones_points(int ranks) const;

 private:
  Index choose_rows(const PencilRule& rule) const;
  Load load_of_stage(Index rows, Precision precision) const;
  Box share(const Box& box, int rank, Index rows, int row_axis, int column_axis) const;

  Team team_;
  Index3 points_;
  Box modes_;
  Index rows_;
  Index mode_rows_;
};

}  // namespace batchelor
