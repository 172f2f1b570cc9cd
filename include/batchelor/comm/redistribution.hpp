#pragma once

#include <vector>

#include "batchelor/comm/runtime.hpp"
#include "batchelor/device/box_copy.hpp"
#include "batchelor/device/buffer.hpp"

namespace batchelor {

// The points of a source box that lie in a target box once they are moved by `shift`.
struct Overlap {
  Box box;
  Index3 shift{};
};

// Lists the overlaps of `target` with `source` and with its periodic images. An axis whose period
// is zero is not periodic.
std::vector<Overlap> overlaps(const Box& source, const Box& target, const Index3& period);

// The list of box_of(rank) for all the ranks.
template <class BoxOf>
std::vector<Box> boxes_of_ranks(int ranks, const BoxOf& box_of) {
  std::vector<Box> boxes(ranks);
  for (int rank = 0; rank < ranks; ++rank) boxes[rank] = box_of(rank);
  return boxes;
}

// Moves an array from one set of boxes, one for each rank, to another: intersect, pack, exchange,
// unpack. Source boxes are disjoint; target boxes may overlap, and may reach past the period to
// take in halos. Points in no box of the other set are left alone.
class Redistribution {
 public:
  static constexpr Index default_round_size = Index{1} << 25;

  // The buffers hold about `round_size` values each; more than that takes several rounds. The
  // values travel in the precision `wire`, which may be the narrower of the two arrays'.
  Redistribution(Runtime& runtime, const std::vector<Box>& sources, const std::vector<Box>& targets,
                 const Index3& period, Traffic traffic, Index round_size = default_round_size,
                 Precision wire = Precision::fp64);
  Redistribution(Runtime& runtime, const std::vector<Box>& sources, const std::vector<Box>& targets,
                 const Index3& period, Traffic traffic, Precision wire)
      : Redistribution(runtime, sources, targets, period, traffic, default_round_size, wire) {}

  // Moves the array. The views must cover this rank's boxes, and may have any strides and
  // precisions. With CopyMode::accumulate the source boxes may overlap too, which gives the adjoint
  // of filling halos.
  void run(const ConstRealView& source, const RealView& target, Stream& stream,
           CopyMode mode = CopyMode::overwrite);
  Load load() const;  // what this rank sends in one run

 private:
  struct Parcel {
    Box box;
    Index offset = 0;  // in the buffer, in bytes
  };
  struct Round {
    std::vector<Parcel> outgoing;
    std::vector<Parcel> incoming;
    Exchange exchange;
  };

  CommunicationThread& comm_;
  Precision wire_;
  std::vector<Overlap> local_;
  Buffer<char> outgoing_;
  Buffer<char> incoming_;
  std::vector<Round> rounds_;
};

}  // namespace batchelor
