// Runs a kernel over the pieces of a field, or of a pair of fields. The kernel holds no view of
// them, and is given the piece with each index. The indices are the piece's points, unless the
// kernel takes several points at a time and has a member `items` that maps their box to its own.
#pragma once

#include <functional>

#include "batchelor/device/histogram.hpp"
#include "batchelor/device/reduce.hpp"
#include "batchelor/scalar/pieces.hpp"

namespace batchelor {

template <class Piece, class Kernel>
struct OnPiece {
  Piece piece;
  Kernel kernel;

  Box items() const {
    if constexpr (requires(const Kernel& k) { k.items(Box{}); }) {
      return kernel.items(piece.box);
    } else {
      return piece.box;
    }
  }

  template <class... More>
  BATCHELOR_PORTABLE auto operator()(const Index3& i, const More&... more) const {
    return kernel(piece, i, more...);
  }
};

// Merges kernel(piece, i) over this rank's pieces, and waits for the result.
template <class Range, class Kernel>
auto reduce_pieces(Stream& stream, const Range& pieces, const Kernel& kernel) {
  using Piece = std::remove_cvref_t<decltype(*pieces.begin())>;
  decltype(kernel(Piece{}, Index3{})) total;
  for (const Piece& piece : pieces) {
    const OnPiece<Piece, Kernel> bound{piece, kernel};
    total.merge(reduce(stream, bound.items(), bound));
  }
  return total;
}

// Calls kernel(piece, i, histogram) over this rank's pieces, and waits for the total of each slot.
template <class Range, class Kernel>
std::vector<double> count_pieces(Stream& stream, const Range& pieces, int slots,
                                 const Kernel& kernel) {
  using Piece = std::remove_cvref_t<decltype(*pieces.begin())>;
  std::vector<double> totals(slots);
  for (const Piece& piece : pieces) {
    const OnPiece<Piece, Kernel> bound{piece, kernel};
    std::ranges::transform(totals, count_in_bins(stream, bound.items(), slots, bound),
                           totals.begin(), std::plus{});
  }
  return totals;
}

}  // namespace batchelor
