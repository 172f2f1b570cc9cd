#include "batchelor/scalar/tiles/replica.hpp"

#include "batchelor/numerics/spline.hpp"

namespace batchelor {

Replica::Replica(const ScalarSite& site, Precision precision, Index width) : stream_(site.stream) {
  const int ranks = site.runtime.ranks();
  if (ranks == 1) return;
  const Index3 scale{width, 1, 1};
  const Box cells{{}, site.decomposition.cells()};
  whole_ = {site.runtime.device(), spline::support(cells).scaled(scale), precision};
  gather_.emplace(
      site.runtime,
      boxes_of_ranks(ranks, [&](int rank) { return site.decomposition.block(rank).scaled(scale); }),
      std::vector(ranks, whole_.box()), cells.scaled(scale).count, Traffic::other, precision);
}

ConstRealView Replica::of(const ConstRealView& on_block) {
  if (!gather_) return on_block;
  gather_->run(on_block, whole_.view(), stream_);
  return whole_.view();
}

}  // namespace batchelor
