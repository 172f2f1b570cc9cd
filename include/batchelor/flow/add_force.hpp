#pragma once

#include <utility>

#include "batchelor/device/reduce.hpp"
#include "batchelor/flow/body_force.hpp"

namespace batchelor {

template <class Kernel>
struct AddForceMode {
  Kernel force_at;
  View<const Mode> velocity;
  View<Mode> total;
  ModeSet set;
  bool is_first;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& m) const {
    const Mode force = force_at(m);
    total[m] = is_first ? force : total[m] + force;
    return {{set.keeps(m) ? multiplicity(m) * inner(velocity[m], force) : 0}};
  }
};

// Adds the force whose Fourier mode m is kernel(m), and measures its power. The flow removes the
// part of it that is not solenoidal.
template <class Kernel>
void add_force(ForceSum& sum, const Kernel& kernel) {
  const AddForceMode<Kernel> add{kernel, sum.velocity, sum.total, sum.site.modes,
                                 std::exchange(sum.is_empty, false)};
  if (sum.power != nullptr) {
    reduce_into(sum.site.stream, sum.total.box, add, reinterpret_cast<Sums<1>*>(sum.power));
  } else {
    for_each(sum.site.stream, sum.total.box, add);
  }
}

}  // namespace batchelor
