#include "powers.hpp"

#include "averages.hpp"

namespace batchelor {
namespace {

template <class Orders>
struct PowersAtPoint {
  ConstRealView field;
  double origin;

  BATCHELOR_PORTABLE Sums<Orders::count> operator()(const Index3& i) const {
    Sums<Orders::count> sums;
    Orders::add(sums, field[i] - origin);
    return sums;
  }
};

}  // namespace

Moments measure_moments(StatisticsContext& context, Stream& stream, const Grid& grid,
                        const ConstRealView& field, double origin) {
  const int max_order = context.settings().max_order;
  return with_powers(max_order, [&]<class Orders>(Orders /*orders*/) {
    const PowersAtPoint<Orders> kernel{field, origin};
    return Orders::moments(average(context.comm(), stream, field.box, grid.size(), kernel),
                           max_order);
  });
}

}  // namespace batchelor
