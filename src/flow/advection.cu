#include "batchelor/flow/advection.hpp"

#include "batchelor/device/reduce.hpp"

namespace batchelor {
namespace {

struct Speed {
  VectorView u;
  Real3 per_spacing;

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const {
    return {crossing_rate(u[0][i], u[1][i], u[2][i], per_spacing.data())};
  }
};

}  // namespace

double Advection::local_speed() {
  const Loan<VectorView> u = velocity();
  return reduce(site_.stream, u->front().box, Speed{*u, site_.grid.per_spacing()}).value;
}

Index Advection::carry(const CarriedScalar& scalar) {
  scalars_.push_back(scalar);
  return std::ssize(scalars_) - 1;
}

}  // namespace batchelor
