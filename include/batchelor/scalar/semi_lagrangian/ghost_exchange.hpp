#pragma once

#include <vector>

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/comm/runtime.hpp"
#include "batchelor/scalar/semi_lagrangian/pass.hpp"

namespace batchelor {

// No shift may be longer than this, in cells of the flow's grid.
inline constexpr int longest_shift = 4;
// A GPU holds the part of a line within a shift's reach in shared memory, which also limits the
// shift to this many points of the scalar's grid. The ghosts round that up by at most a quarter of
// a cell.
inline constexpr int longest_shift_in_points = 168;

// Gives a block the ghosts for a pass along one axis. Each block within reach of a face makes its
// own share of them, which is zero at the points that it does not hold, and the shares are added
// up. So blocks may be thinner than a shift, and a lone block is its own neighbour.
class GhostExchange {
 public:
  // The memory that it needs on this rank, while a pass along that axis is under way.
  static Index bytes_needed(const Decomposition& decomposition, int rank, Index refine, int axis,
                            Precision precision);

  // `theta` is this rank's block, which must not be empty. `memory` has the bytes needed.
  GhostExchange(Runtime& runtime, const Decomposition& decomposition, Index refine, int axis,
                const ConstRealView& theta, char* memory);

  // The planes travel in slabs, so that a pass can start on the first to arrive.
  Index slabs() const { return std::ssize(slabs_); }
  Index first_plane(Index slab) const { return slabs_[slab].first[2]; }
  Index planes(Index slab) const { return slabs_[slab].count[2]; }

  // Sends ghosts that serve shifts of up to that many cells, which all ranks must agree on. They
  // are made from theta as the work now on the stream leaves it.
  void post(double shift, double offset, bool keeps_tails, Stream& stream);
  // Later work on the stream finds that slab of the ghosts complete.
  Ghosts wait(Index slab, Stream& stream);

  Load load(double shift) const;

 private:
  // The two arrays of ghosts that one block makes for another.
  struct Share {
    char* before = nullptr;
    char* after = nullptr;
  };
  // The blocks that lie a given number of steps back and on.
  struct Neighbours {
    Share outgoing;  // `before` is for the block further on, and `after` for the one further back
    Share incoming;
    Index before_next = 0;  // the points just outside those blocks, where their ghosts begin
    Index after_previous = 0;
  };
  // Ghosts are sent only as deep as a step needs, to the next eighth of a cell.
  struct Level {
    int depth = 0;
    std::vector<Exchange> exchanges;  // one for each slab
  };

  static std::size_t level_for(double shift);

  CommunicationThread& comm_;
  Timers& timers_;
  int axis_;
  ConstRealView theta_;
  Index period_;
  std::vector<Neighbours> neighbours_;
  std::vector<Box> slabs_;  // the ranges of lanes, sides and planes
  std::vector<Level> levels_;
  std::size_t posted_level_ = 0;
};

}  // namespace batchelor
