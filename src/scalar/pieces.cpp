#include "batchelor/scalar/pieces.hpp"

#include "batchelor/core/error.hpp"

namespace batchelor {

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
    if (!box.empty()) pieces_.push_back({array.part(box)});
  }
}

Pieces::Pieces(std::vector<Piece> pieces) : pieces_(std::move(pieces)) {
  std::erase_if(pieces_, [](const Piece& piece) { return piece.box.empty(); });
}

Pieces Pieces::every_nth(const Index3& stride) const {
  if (stride == Index3{1, 1, 1}) return *this;
  std::vector<Piece> sparse;
  for (const Piece& piece : pieces_) {
    if (piece.stacking.kind != Stacking::none) throw Error("tiles cannot be read with a stride");
    sparse.push_back({batchelor::every_nth(piece, stride)});
  }
  return Pieces(std::move(sparse));
}

Box common_part(const Box& box, const Stacking& stacking, const Piece& other) {
  if (stacking.fine.words != other.stacking.fine.words)
    throw Error("two fields that do not share their tiles cannot be read together");
  return stacking.kind == other.stacking.kind ? intersect(box, other.box) : Box{};
}

std::vector<PieceOfPair> paired(const Pieces& first, const Pieces& second) {
  std::vector<PieceOfPair> pairs;
  for (const Piece& a : first) {
    for (const Piece& b : second) {
      const Box both = common_part(a.box, a.stacking, b);
      if (!both.empty()) pairs.push_back({both, a, b, a.stacking});
    }
  }
  return pairs;
}

}  // namespace batchelor
