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

ConstRealView every_nth(const ConstRealView& field, const Index3& stride) {
  const Box kept = every_nth(field.box, stride);
  if (kept.empty()) return field.relabelled(kept);
  ConstRealView sparse = field.part(kept.scaled(stride)).relabelled(kept);
  for (int d = 0; d < 3; ++d) sparse.stride.at(d) *= stride.at(d);
  return sparse;
}

Pieces::Pieces(const ConstRealView& array, const Index3& parts) {
  for (Index n = 0; n < parts[0] * parts[1] * parts[2]; ++n) {
    const Box box = array.box.part(0, n % parts[0], parts[0])
                        .part(1, n / parts[0] % parts[1], parts[1])
                        .part(2, n / parts[0] / parts[1], parts[2]);
    if (!box.empty()) views_.push_back(array.part(box));
  }
}

Pieces Pieces::every_nth(const Index3& stride) const {
  Pieces sparse(ConstRealView{});
  for (const ConstRealView& piece : views_) {
    const ConstRealView kept = batchelor::every_nth(piece, stride);
    if (!kept.box.empty()) sparse.views_.push_back(kept);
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
