#pragma once

#include <vector>

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/comm/runtime.hpp"
#include "batchelor/device/buffer.hpp"
#include "batchelor/scalar/sweeps/sweep.hpp"

namespace batchelor {

// Trades a block's face sums along one axis for the sums over everything beyond its two faces.
// Where blocks are thinner than the poles' reach, it adds in the sums of the blocks further off,
// each decayed over the points between, round the period as often as they matter.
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

  Load load() const;  // of all the slabs

  // Sends a slab's outgoing sums, once the work now on the stream has made them.
  void post(Index slab, Stream& stream);
  // Later work on the stream finds that slab's incoming sums complete.
  void wait(Index slab, Stream& stream);

 private:
  // The sums of the blocks a given number of steps back and on, and the points in between.
  struct Source {
    Faces faces;
    Index gap_before = 0;
    Index gap_after = 0;
  };
  struct Slab {
    Box box;  // of a face's array: lanes, sums, planes
    Exchange exchange;
  };

  Faces allocate_faces(Device& device);
  RealView view(void* face) const;

  CommunicationThread& comm_;
  Precision precision_;
  Box face_;
  Index period_ = 0;  // zero unless the poles reach all the way round
  std::vector<RealField> buffers_;
  Faces outgoing_;
  std::vector<Source> sources_;
  std::vector<Slab> slabs_;
};

}  // namespace batchelor
