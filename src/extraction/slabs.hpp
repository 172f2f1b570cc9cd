// Arrays that the ranks share as slabs of z planes, and the arithmetic that is done on them.
#pragma once

#include <functional>

#include "batchelor/comm/runtime.hpp"
#include "batchelor/device/buffer.hpp"

namespace batchelor::extraction {

// What all the work on one file shares.
struct Site {
  const World& world;
  Runtime& runtime;
  Stream& stream;
  Real3 length;  // of the periodic domain

  Device& device() const { return runtime.device(); }
  Box slab_of(const Box& whole, int rank) const { return whole.part(2, rank, world.size()); }
  Box slab_of(const Box& whole) const { return slab_of(whole, world.rank()); }

  // How many layers of this many points are worked on at a time. A chunk must be large to keep a
  // GPU busy, and small to stay in a CPU's cache.
  Index layers_in_chunk(Index layer_points) const {
    return std::max<Index>(1, (Index{1} << (stream.on_gpu() ? 23 : 14)) / layer_points);
  }
  Index planes_in_chunk(const Index3& points) const {
    return std::min(layers_in_chunk(points[0] * points[1]), points[2]);
  }
};

// Calls `work` on each part of the box that has `planes` z planes. The last may have fewer.
void for_each_chunk(const Box& box, Index planes, const std::function<void(const Box&)>& work);

// Owns this rank's slab of an array. The members that take a site are collective.
class Slabs {
 public:
  // Raises an InputError if some rank has no room. Floats hold the values less `base`.
  Slabs(const Site& site, const Box& whole, Precision precision = Precision::fp64, double base = 0);

  const Box& whole() const { return whole_; }
  const Index3& points() const { return whole_.count; }
  const RealView& view() const { return view_; }

  double mean(const Site& site) const;
  double mean_square_about(const Site& site, double level) const;

 private:
  Box whole_;
  RealField field_;
  RealView view_;
};

// Fills a dense view of some z planes of this rank's slab of a field, which need not be stored
// anywhere.
using PlaneSource = std::function<void(const RealView& planes)>;

// These work on the box of `to`, which may be the same array as another argument.
// to = from + addend
void copy_shifted(Stream& stream, const ConstRealView& from, double addend, const RealView& to);
// to += factor * a * b
void add_product(Stream& stream, double factor, const ConstRealView& a, const ConstRealView& b,
                 const RealView& to);

}  // namespace batchelor::extraction
