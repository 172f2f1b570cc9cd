// Derivatives of a scalar for the statistics and the budgets, and the estimate of its grid error.
#include "batchelor/scalar/derivatives.hpp"

#include <limits>

namespace batchelor {

const RealView& ScalarWorkspace::whole() const {
  if (parts > 1) throw Error("a scalar's workspace is wanted whole, and was not reserved so");
  return array;
}

void Derivatives::sweep(int axis, Derivative::Kind kind, const Update& update) const {
  sweep(axis, kind, update, scalar_.offset());
}

void Derivatives::sweep(int axis, Derivative::Kind kind, const Update& update,
                        double origin) const {
  Sweeper& sweeper = *workspace_->sweeper;
  const RealView& array = update.store_q ? workspace_->whole() : workspace_->array;
  sweeper.differentiate(
      {scalar_.theta().data, array.data, scalar_.in_array(origin), scalar_.settings().precision},
      axis, {1 / scalar_.grid().spacing(axis), kind}, update,
      kind == Derivative::Kind::second ? nullptr : sweeper.sums_by_axis() + axis);
}

ConstRealView Derivatives::along(int axis) const {
  sweep(axis, Derivative::Kind::first, {});
  return workspace_->array;
}

ConstRealView Derivatives::laplacian() const {
  for (int axis = 0; axis < 3; ++axis) {
    sweep(axis, Derivative::Kind::second, {.keep = axis == 0 ? 0.0 : 1.0});
  }
  return workspace_->array;
}

void Derivatives::add_advection(int axis, const Knots& velocity, double mean, double dt) const {
  const RealView theta = scalar_.theta();
  workspace_->sweeper->advect(
      {theta.data, workspace_->whole().data, mean - theta.base, theta.precision}, axis, velocity,
      {-dt / (2 * scalar_.grid().spacing(axis)), 0, 0}, {.keep = 1});
}

GradientMeans Derivatives::means() const {
  scalar_.site().stream.synchronise();
  std::array<double, 2> sums{};
  for (int axis = 0; axis < 3; ++axis) {
    const Sums<3>& along = workspace_->sweeper->sums_by_axis()[axis].transport;
    sums = {sums[0] + along.value[1], sums[1] - along.value[0]};
  }
  scalar_.site().runtime.comm().all_reduce(sums, Combine::sum);
  const auto points = double(scalar_.grid().size());
  return {sums[0] / points, sums[1] / points};
}

GradientMeans Derivatives::measure_about(double mean) const {
  for (int axis = 0; axis < 3; ++axis)
    sweep(axis, Derivative::Kind::first, {.store_q = false}, mean);
  return means();
}

double Derivatives::grid_error() const {
  const double offset = scalar_.rounded(scalar_.offset());
  const auto [variance, drift] = scalar_.variance_near(offset);
  return batchelor::grid_error(scalar_, measure_about(offset + drift), offset + drift, variance);
}

// The grid error is the relative excess of <-theta' D2 theta'> over <|D1 theta'|^2>.
double grid_error(const Scalar& scalar, const GradientMeans& means, double mean, double variance) {
  // A mean that passes through zero still has the rounding errors of the values that it just had.
  const double recent = scalar.base() + 10 * scalar.last_drift();
  if (std::sqrt(variance) <= 30 * scalar.round_off(recent, 0)) return 0;
  double per_area = 0;
  for (int axis = 0; axis < 3; ++axis) per_area += std::pow(scalar.grid().spacing(axis), -2);
  const double rounding = scalar.round_off(mean, variance);
  // Three kinds of round-off must not count as grid error. D2's weights are rounded. The values of
  // theta are rounded, and those errors pile up from stage to stage. And the squares of a field
  // that has all but decayed underflow.
  const double round_off = with_precision(scalar.settings().precision, [&]<class T>(T /*zero*/) {
    const double epsilon = std::numeric_limits<T>::epsilon();
    return per_area * (2 * epsilon * variance + 1e4 * rounding * rounding) +
           (1 + per_area) * std::numeric_limits<T>::min();
  });
  const double excess = means.sink - means.squared_gradient - round_off;
  return excess > 0 ? excess / (means.squared_gradient + round_off) : 0;
}

}  // namespace batchelor
