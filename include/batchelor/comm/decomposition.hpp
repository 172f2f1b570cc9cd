#pragma once

#include <vector>

#include "batchelor/comm/settings.hpp"

namespace batchelor {

// The ranks first, first + 1, ... of a job.
struct Team {
  int first = 0;
  int size = 1;

  bool has(int rank) const { return rank >= first && rank < first + size; }
};

// Who holds what. The scalars' team cuts the cells of the flow's grid into blocks, so that a rank
// holds the same region of every scalar. The flow has the same team, or the ranks after it.
class Decomposition {
 public:
  // Raises an InputError for an impossible layout, with the valid ones nearest to it.
  Decomposition(const Index3& cells, int ranks, const ParallelSettings& settings);

  int ranks() const { return ranks_; }
  const Index3& cells() const { return cells_; }
  const Index3& layout() const { return layout_; }
  // Whether the faces along an axis go through the transport even to the rank itself.
  bool loopback(int axis) const { return loopback_.at(axis); }
  const Team& scalar_team() const { return scalar_team_; }
  const Team& flow_team() const { return flow_team_; }

  // A rank's points on the grid `refine` times the flow's; none if it holds no scalars.
  Box block(int rank, Index refine = 1) const;
  std::vector<Box> blocks(Index refine = 1) const;  // of every rank

  // Where a rank of the scalars' team lies in the layout, and who lies `steps` blocks further on.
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
