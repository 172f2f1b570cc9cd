// Derivatives of a scalar for the statistics and the budgets, and the estimate of its grid error.
#include "batchelor/scalar/derivatives.hpp"

#include <limits>

#include "batchelor/device/reduce.hpp"

namespace batchelor {
namespace {

struct GradientAndSquares {
  ConstRealView squared_gradient;
  ConstRealView theta;
  double offset;

  BATCHELOR_PORTABLE Sums<3> operator()(const Index3& i) const {
    const double value = theta[i];
    return {{squared_gradient[i], value * value, (value - offset) * (value - offset)}};
  }
};

// Returns the grid error, which is the relative excess of <-phi D2 phi> over <|D1 phi|^2>. The last
// four arguments are the means of -phi D2 phi, |D1 phi|^2, the square of what theta's array holds,
// and phi^2.
double error_of_means(const Scalar& scalar, double sink, double gradient, double theta_squared,
                      double phi_squared) {
  double per_area = 0;
  for (int axis = 0; axis < 3; ++axis) per_area += std::pow(scalar.grid().spacing(axis), -2);
  // Three kinds of round-off must not count as grid error. D2's weights are rounded. The values of
  // theta are rounded, and those errors pile up from stage to stage. And the squares of a field
  // that has all but decayed underflow.
  const double round_off = with_precision(scalar.settings().precision, [&]<class T>(T /*zero*/) {
    const double epsilon = std::numeric_limits<T>::epsilon();
    return per_area * epsilon * (2 * phi_squared + 1e4 * epsilon * theta_squared) +
           (1 + per_area) * std::numeric_limits<T>::min();
  });
  const double excess = sink - gradient - round_off;
  return excess > 0 ? excess / (gradient + round_off) : 0;
}

}  // namespace

void Derivatives::sweep(int axis, bool squared, const Update& update, bool with_sums) const {
  Sweeper& sweeper = *workspace_->sweeper;
  sweeper.differentiate(
      {scalar_.theta().data, array().data, scalar_.stored_offset(), scalar_.settings().precision},
      axis, {1 / scalar_.grid().spacing(axis), squared}, update,
      with_sums ? sweeper.sums_by_axis() + axis : nullptr);
}

ConstRealView Derivatives::along(int axis) const {
  sweep(axis, false, {}, false);
  return array();
}

ConstRealView Derivatives::squared_gradient(bool with_sink) const {
  for (int axis = 0; axis < 3; ++axis)
    sweep(axis, true, {.keep = axis == 0 ? 0.0 : 1.0}, with_sink);
  return array();
}

double Derivatives::mean_sink() const {
  scalar_.site().stream.synchronise();
  std::array sum{0.0};
  for (int axis = 0; axis < 3; ++axis) {
    sum[0] -= workspace_->sweeper->sums_by_axis()[axis].transport.value[0];
  }
  scalar_.site().runtime.comm().all_reduce(sum, Combine::sum);
  return sum[0] / double(scalar_.grid().size());
}

double Derivatives::grid_error() const {
  squared_gradient(true);
  Sums<3> sums =
      reduce(scalar_.site().stream, array().box,
             GradientAndSquares{array(), scalar_.theta().with_base(0), scalar_.stored_offset()});
  scalar_.site().runtime.comm().all_reduce(sums.value, Combine::sum);
  const auto [gradient, theta_squared, phi_squared] = sums.value;
  const auto points = double(scalar_.grid().size());
  return error_of_means(scalar_, mean_sink(), gradient / points, theta_squared / points,
                        phi_squared / points);
}

double grid_error(const Scalar& scalar, double sink, double squared_gradient, double mean,
                  double variance) {
  return error_of_means(scalar, sink, squared_gradient,
                        variance + std::pow(mean - scalar.theta().base, 2),
                        variance + std::pow(mean - scalar.rounded_offset(), 2));
}

}  // namespace batchelor
