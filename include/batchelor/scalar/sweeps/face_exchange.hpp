#pragma once

#include <vector>

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/comm/runtime.hpp"
#include "batchelor/device/buffer.hpp"
#include "batchelor/scalar/sweeps/sweep.hpp"

namespace batchelor {

// Sends a block's face sums along one axis to its neighbours, and receives the sums over all the
// points beyond its two faces. If blocks are thinner than the reach of the CCD poles, the sums of
// more distant blocks are added too, each multiplied by the pole's decay over the points in
// between. On a very short line this includes the line's own periodic images.
class FaceExchange {
 public:
  // The planes travel in `slabs` exchanges, so that a sweep can start on the first to arrive.
  FaceExchange(Runtime& runtime, const Decomposition& decomposition, Index refine, int axis,
               Index slabs, Precision precision);

  const Faces& outgoing() const { return outgoing_; }
  const Faces& incoming() const { return sources_.front().faces; }

  Index slabs() const { return std::ssize(slabs_); }
  Index first_plane(Index slab) const { return slabs_[slab].box.first[2]; }
  Index planes(Index slab) const { return slabs_[slab].box.count[2]; }

  Load load() const;  // what this rank sends for all the slabs

  // Sends a slab's outgoing sums, once the work now on the stream has made them.
  void post(Index slab, Stream& stream);
  // Makes later work on the stream wait until that slab's incoming sums are complete.
  void wait(Index slab, Stream& stream);

 private:
  // The sums from the two blocks that lie a given number of blocks before and after this one, and
  // the number of points between each of them and this block.
  struct Source {
    Faces faces;
    Index gap_before = 0;
    Index gap_after = 0;
  };
  struct Slab {
    Box box;  // its part of a face's array; the axes are lanes, sums and planes
    Exchange exchange;
  };

  Faces allocate_faces(Device& device);
  RealView view(void* face) const;

  CommunicationThread& comm_;
  Precision precision_;
  Box face_;
  Index period_ = 0;  // the length of a line if it is shorter than the poles' reach, or else zero
  std::vector<RealField> buffers_;
  Faces outgoing_;
  std::vector<Source> sources_;
  std::vector<Slab> slabs_;
};

}  // namespace batchelor
