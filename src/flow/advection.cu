#include "batchelor/flow/advection.hpp"

#include "batchelor/device/reduce.hpp"
#include "load_spectrum.hpp"

namespace batchelor {
namespace {

struct Speed {
  VectorView u;
  Real3 per_spacing;

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const {
    return {crossing_rate(u[0][i], u[1][i], u[2][i], per_spacing.data())};
  }
};

struct SquaredLength {
  std::array<View<double>, 3> v;

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const {
    return {squared_length({v[0][i], v[1][i], v[2][i]})};
  }
};

}  // namespace

double Advection::local_speed() {
  const Loan<VectorView> u = velocity();
  return reduce(site_.stream, u->front().box, Speed{*u, site_.grid.per_spacing()}).value;
}

double Advection::local_steepness(Index scalar) {
  const auto gradient = workspace().borrow("the gradient of a scalar");
  load_gradient(site_, fft().spectrum<Mode>(), scalars_.at(scalar), false);
  fft().inverse(gradient->front().data);
  return std::sqrt(reduce(site_.stream, gradient->front().box, SquaredLength{*gradient}).value);
}

Index Advection::carry(const CarriedScalar& scalar) {
  scalars_.push_back(scalar);
  return std::ssize(scalars_) - 1;
}

}  // namespace batchelor
