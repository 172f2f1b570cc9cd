#pragma once

#include <vector>

#include "batchelor/comm/settings.hpp"

namespace batchelor {

// A range of `size` consecutive ranks, starting at `first`.
struct Team {
  int first = 0;
  int size = 1;

  bool has(int rank) const { return rank >= first && rank < first + size; }
};

// Says which rank holds which part of the grids. The scalars' team cuts the cells of the flow's
// grid into blocks, so a rank holds the same region of every scalar. The flow is held by the same
// team, or by the ranks that follow it.
class Decomposition {
 public:
  // Raises an InputError for an impossible layout, with the valid ones nearest to it.
  Decomposition(const Index3& cells, int ranks, const ParallelSettings& settings);

  int ranks() const { return ranks_; }
  const Index3& cells() const { return cells_; }
  const Index3& layout() const { return layout_; }
  // Whether the face sums along an axis go through the transport even when a rank is its own
  // neighbour.
  bool loopback(int axis) const { return loopback_.at(axis); }
  const Team& scalar_team() const { return scalar_team_; }
  const Team& flow_team() const { return flow_team_; }

  // Returns a rank's points on the grid that is `refine` times finer than the flow's. The box is
  // empty if the rank holds no scalars.
  Box block(int rank, Index refine = 1) const;
  std::vector<Box> blocks(Index refine = 1) const;  // indexed by rank

  // These give the position of a rank's block in the layout, and the rank that lies `steps` blocks
  // further along an axis. The rank must be in the scalars' team.
  Index3 position(int rank) const;
  int neighbour(int rank, int axis, Index steps) const;

 private:
  int ranks_;
  Index3 cells_;
  std::array<bool, 3> loopback_;
  Team scalar_team_;
  Team flow_team_;
  Index3 layout_{};
};

}  // namespace batchelor
