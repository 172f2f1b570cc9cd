// A box may be millions of times larger than its cloud, so the background must be right to many
// digits. An extreme value would not be, because of ripples. It is the commonest value on a
// lattice.
#include "batchelor/scalar/background.hpp"

#include <algorithm>
#include <cmath>

#include "batchelor/device/for_each.hpp"

namespace batchelor {
namespace {

constexpr Index lattice_side = 16;
static_assert(lattice_side * lattice_side * lattice_side * sizeof(double) <= Stream::scratch_bytes);

struct CopyToLattice {
  Piece theta;
  Index3 stride;
  View<double> lattice;

  BATCHELOR_PORTABLE void operator()(const Index3& j) const {
    const Index3 i = theta.stacking.index(Box{j}.scaled(stride).first);
    if (theta.box.contains(i)) lattice[j] = theta[i];
  }
};

// The values on a coarse lattice of the grid's points, in rising order.
std::vector<double> sorted_lattice(const Scalar& scalar, Stream& stream) {
  const Grid& grid = scalar.grid();
  Index3 stride{};
  for (int d = 0; d < 3; ++d) stride.at(d) = ceil_div(grid.points.at(d), lattice_side);
  const View<double> lattice(static_cast<double*>(stream.scratch()), every_nth(grid.box(), stride));
  const Index count = lattice.box.volume();
  stream.zero(lattice.data, count * Index{sizeof(double)});
  for (const Piece& piece : scalar.pieces())
    for_each(stream, lattice.box, CopyToLattice{piece, stride, lattice});
  std::vector<double> values(count);
  stream.copy(values.data(), lattice.data, count * Index{sizeof(double)});
  stream.synchronise();
  scalar.site().runtime.comm().all_reduce(values, Combine::sum);
  std::ranges::sort(values);
  return values;
}

// The half-sample mode: the narrowest half of the values, then the narrowest half of that, and so
// on.
double commonest(std::span<const double> sorted) {
  while (sorted.size() > 1) {
    const std::size_t half = (sorted.size() + 1) / 2;
    const auto width = [&](std::size_t first) { return sorted[first + half - 1] - sorted[first]; };
    std::size_t best = 0;
    for (std::size_t first = 1; first + half <= sorted.size(); ++first) {
      if (width(first) < width(best)) best = first;
    }
    sorted = sorted.subspan(best, half);
  }
  return sorted.front();
}

}  // namespace

double find_background(const Scalar& scalar, Stream& stream, double mean, double usual) {
  const std::vector<double> sorted = sorted_lattice(scalar, stream);
  const auto quantile = [&](double share) { return sorted[Index(share * double(sorted.size()))]; };
  const double clear = 1e-4 * std::abs(mean - usual);
  if (quantile(0.1) <= usual + clear && quantile(0.9) >= usual - clear) return usual;
  const double mode = commonest(sorted);
  const double side = mean > mode ? 1 : -1;  // on which the cloud lies
  const double far = quantile(0.5 - 0.4 * side);
  const double slight = 0.1 * std::abs(mean - mode);
  const bool is_one_sided = side * (mode - far) <= slight;
  const bool is_uniform = std::abs(quantile(0.5 - 0.25 * side) - far) <=
                          std::min(slight, 0.01 * std::abs(mode - usual));
  return is_one_sided && is_uniform ? mode : usual;
}

}  // namespace batchelor
