#include "batchelor/scalar/pieces.hpp"

namespace batchelor {

Box every_nth(const Box& box, const Index3& stride) {
  Box kept;
  for (int d = 0; d < 3; ++d) {
    const Index first = ceil_div(box.first.at(d), stride.at(d));
    kept = kept.with(d, first, ceil_div(box.end(d), stride.at(d)) - first);
  }
  return kept;
}

Pieces::Pieces(const ConstRealView& array, const Index3& parts) : block_(array.box) {
  for (Index n = 0; n < parts[0] * parts[1] * parts[2]; ++n) {
    const Box box = block_.part(0, n % parts[0], parts[0])
                        .part(1, n / parts[0] % parts[1], parts[1])
                        .part(2, n / parts[0] / parts[1], parts[2]);
    if (!box.empty()) views_.push_back(array.part(box));
  }
}

Pieces Pieces::every_nth(const Index3& stride) const {
  Pieces sparse(ConstRealView{});
  sparse.block_ = batchelor::every_nth(block_, stride);
  for (const ConstRealView& piece : views_) {
    const Box kept = batchelor::every_nth(piece.box, stride);
    if (kept.empty()) continue;
    ConstRealView& view =
        sparse.views_.emplace_back(piece.part(kept.scaled(stride)).relabelled(kept));
    for (int d = 0; d < 3; ++d) view.stride.at(d) *= stride.at(d);
  }
  return sparse;
}

std::vector<PieceOfPair> paired(const Pieces& first, const Pieces& second) {
  std::vector<PieceOfPair> pairs;
  for (const ConstRealView& a : first) {
    for (const ConstRealView& b : second) {
      if (const Box both = intersect(a.box, b.box); !both.empty()) pairs.push_back({both, a, b});
    }
  }
  return pairs;
}

}  // namespace batchelor
