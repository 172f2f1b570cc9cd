#include "batchelor/flow/advection.hpp"

#include <cmath>
#include <utility>

#include "batchelor/device/reduce.hpp"

namespace batchelor {
namespace {

struct Speed {
  RealVectorView u;
  Real3 per_spacing;

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const {
    return {crossing_rate(u[0][i], u[1][i], u[2][i], per_spacing.data())};
  }
};

struct SizeOfGradient {
  CarriedScalar scalar;
  ModeSet set;

  BATCHELOR_PORTABLE Largest operator()(const Index3& m) const {
    if (is_mean(m)) return {std::sqrt(squared_length(scalar.mean_gradient))};
    const Complex mode = scalar.modes[m];
    return {std::sqrt(squared_length(set.k(m))) * (std::fabs(mode.real) + std::fabs(mode.imag))};
  }
};

}  // namespace

double Advection::local_speed() {
  const Loan<RealVectorView> u = velocity();
  return reduce(site_.stream, u->front().box, Speed{*u, site_.grid.per_spacing()}).value;
}

Index Advection::carry(const CarriedScalar& scalar) {
  scalars_.push_back(scalar);
  return std::ssize(scalars_) - 1;
}

// The units are far apart, so that the kernels' graphs are seldom made anew.
void Advection::fit_unit(Index scalar) {
  if (site_.precision == Precision::fp64) return;
  CarriedScalar& carried = scalars_.at(scalar);
  std::array size{
      reduce(site_.stream, carried.modes.box, SizeOfGradient{carried, site_.modes}).value};
  site_.runtime.comm().all_reduce(size, Combine::maximum);
  constexpr int bits = 20;
  const double unit =
      std::isnormal(size[0]) ? std::ldexp(1.0, bits * (std::ilogb(size[0]) / bits)) : 1;
  if (std::exchange(carried.unit, unit) != unit) forget_constants();
}

}  // namespace batchelor
