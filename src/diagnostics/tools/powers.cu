#include "powers.hpp"

#include "averages.hpp"

namespace batchelor {
namespace {

template <class Orders>
struct PowersInStack {
  double origin;

  static Box items(const Box& piece) { return Stacks::of(piece); }

  BATCHELOR_PORTABLE Sums<Orders::count> operator()(const ConstRealView& piece,
                                                    const Index3& i) const {
    Sums<Orders::count> sums;
    Stacks::visit(piece, i, [&](double value) { Orders::add(sums, value - origin); });
    return sums;
  }
};

struct DepartureInStack {
  double origin;

  static Box items(const Box& piece) { return Stacks::of(piece); }

  BATCHELOR_PORTABLE Sums<1> operator()(const ConstRealView& piece, const Index3& stack) const {
    double sum = 0;
    Stacks::visit(piece, stack, [&](double value) { sum += value - origin; });
    return {{sum}};
  }
};

}  // namespace

double measure_mean(const Scalar& scalar) {
  const double near = scalar.rounded(scalar.offset());
  const Sums<1> sum = reduce_pieces(scalar.site().stream, scalar.pieces(), DepartureInStack{near});
  return near + average(scalar.site().runtime.comm(), sum, scalar.grid().size())[0];
}

Moments measure_moments(StatisticsContext& context, Stream& stream, const Grid& grid,
                        const Pieces& field, double origin) {
  const int max_order = context.settings().max_order;
  return with_powers(max_order, [&]<class Orders>(Orders /*orders*/) {
    const auto sums = reduce_pieces(stream, field, PowersInStack<Orders>{origin});
    return Orders::moments(average(context.comm(), sums, grid.size()), max_order);
  });
}

}  // namespace batchelor
