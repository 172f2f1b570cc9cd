#pragma once

#include <utility>

#include "batchelor/device/reduce.hpp"
#include "batchelor/scalar/source.hpp"

namespace batchelor {

template <class Kernel>
struct AddSourcePoint {
  Kernel source_at;
  ConstRealView theta;
  double offset;
  RealView q;
  double keep;
  double dt;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& i) const {
    const double increment = dt * source_at(i);
    q[i] = keep == 0 ? increment : keep * q[i] + increment;
    return {{increment, (theta[i] - offset) * increment}};
  }
};

// Adds the source whose value at point i is kernel(i), and measures its terms in the budgets.
template <class Kernel>
void add_source(SourceSum& sum, const Kernel& kernel) {
  const AddSourcePoint<Kernel> add{kernel, sum.theta, sum.offset, sum.q, std::exchange(sum.keep, 1),
                                   sum.dt};
  if (sum.budget != nullptr) {
    reduce_into(sum.stream, sum.q.box, add, sum.budget);
  } else {
    for_each(sum.stream, sum.q.box, add);
  }
}

}  // namespace batchelor
