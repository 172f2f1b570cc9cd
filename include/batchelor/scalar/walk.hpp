// Runs a kernel over the pieces of a field, or of a pair of fields. The kernel holds no view of
// them, and is given the piece with each index. The indices are the piece's own, unless the kernel
// takes several values at a time and has a member `items` that maps their box to its own.
#pragma once

#include <functional>

#include "batchelor/device/histogram.hpp"
#include "batchelor/device/reduce.hpp"
#include "batchelor/scalar/pieces.hpp"

namespace batchelor {

template <class Part, class Kernel>
struct OnPiece {
  static constexpr int blocks_at_once = launch::blocks_at_once<Kernel>;

  Part piece;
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

// The next two are for kernels that do not mind where on the grid a value lies.

// Merges kernel(piece, i) over this rank's pieces, and waits for the result.
template <class Range, class Kernel>
auto reduce_pieces(Stream& stream, const Range& pieces, const Kernel& kernel) {
  using Part = std::remove_cvref_t<decltype(*pieces.begin())>;
  decltype(kernel(Part{}, Index3{})) total;
  for (const Part& piece : pieces) {
    const OnPiece<Part, Kernel> bound{piece, kernel};
    auto result = reduce(stream, bound.items(), bound);
    result.scale(piece.stacking.weight());
    total.merge(result);
  }
  return total;
}

// Calls kernel(piece, i, histogram) over this rank's pieces, and waits for the total of each slot.
template <class Range, class Kernel>
std::vector<double> count_pieces(Stream& stream, const Range& pieces, int slots,
                                 const Kernel& kernel) {
  using Part = std::remove_cvref_t<decltype(*pieces.begin())>;
  std::vector<double> totals(slots);
  for (const Part& piece : pieces) {
    const OnPiece<Part, Kernel> bound{piece, kernel};
    const std::vector<double> counts = count_in_bins(stream, bound.items(), slots, bound);
    for (int slot = 0; slot < slots; ++slot) totals[slot] += piece.stacking.weight() * counts[slot];
  }
  return totals;
}

}  // namespace batchelor
