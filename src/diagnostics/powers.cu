#include "powers.hpp"

#include "averages.hpp"

namespace batchelor {
namespace {

template <class Orders>
struct PowersInStack {
  Stacks stacks;
  double origin;

  BATCHELOR_PORTABLE Sums<Orders::count> operator()(const Index3& i) const {
    Sums<Orders::count> sums;
    stacks.visit(i, [&](double value) { Orders::add(sums, value - origin); });
    return sums;
  }
};

}  // namespace

Moments measure_moments(StatisticsContext& context, Stream& stream, const Grid& grid,
                        const ConstRealView& field, double origin) {
  const int max_order = context.settings().max_order;
  return with_powers(max_order, [&]<class Orders>(Orders /*orders*/) {
    const PowersInStack<Orders> kernel{{field}, origin};
    return Orders::moments(
        average(context.comm(), stream, kernel.stacks.box(), grid.size(), kernel), max_order);
  });
}

}  // namespace batchelor
