#include "diagnostic.hpp"

#include <utility>

#include "averages.hpp"
#include "scalar_transform.hpp"
#include "whole_lines.hpp"

namespace batchelor {
namespace {

struct SumAndLargest {
  double sum = 0;
  Largest largest;

  BATCHELOR_PORTABLE void merge(const SumAndLargest& other) {
    sum += other.sum;
    largest.merge(other.largest);
  }
};

struct Magnitude {
  ConstRealView field;

  BATCHELOR_PORTABLE SumAndLargest operator()(const Index3& i) const {
    return {field[i], {field[i]}};
  }
};

}  // namespace

StatisticsContext::StatisticsContext(Simulation& simulation) : simulation_(simulation) {}
StatisticsContext::~StatisticsContext() = default;

WholeLines& StatisticsContext::lines(const Scalar& scalar) {
  auto& lines = lines_[scalar.settings().refine];
  if (!lines) lines = std::make_unique<WholeLines>(simulation_, scalar.settings().refine);
  return *lines;
}

ScalarTransform& StatisticsContext::transform(const Scalar& scalar) {
  auto& transform = transforms_[scalar.settings().refine];
  if (!transform) transform = std::make_unique<ScalarTransform>(*this, scalar);
  return *transform;
}

DerivedFields::DerivedFields(StatisticsContext& context, Scalar& scalar, const VectorView& velocity)
    : context_(context),
      scalar_(scalar),
      velocity_(velocity),
      derivatives_(context.simulation().derivatives(scalar)),
      mean_(scalar.mean()) {}

const DerivedFields::Moments& DerivedFields::moments() {
  if (!moments_) {
    moments_ =
        average(context_.comm(), context_.stream(), block(), grid().size(), Powers{theta(), mean_});
  }
  return *moments_;
}

// Rounding errors pile up in the transforms and from step to step.
double DerivedFields::round_off() { return 30 * scalar_.round_off(mean_, moments()[2]); }

double DerivedFields::deviation() {
  const double rms = std::sqrt(moments()[2]);
  return rms <= round_off() ? 0 : rms;
}

double DerivedFields::gradient_variance(int axis) {
  const double variance = gradient_moments(axis)[2];
  return std::sqrt(variance) * grid().spacing(axis) <= round_off() ? 0 : variance;
}

const DerivedFields::Moments& DerivedFields::gradient_moments(int axis) {
  std::optional<Moments>& moments = gradient_moments_.at(axis);
  if (!moments) {
    moments = average(context_.comm(), context_.stream(), block(), grid().size(),
                      Powers{derivative(axis)});
  }
  return *moments;
}

ConstRealView DerivedFields::derivative(int axis) {
  if (std::exchange(held_, Held(axis)) != Held(axis)) derivatives_.along(axis);
  return derivatives_.array();
}

const DerivedFields::SquaredGradient& DerivedFields::squared_gradient() {
  if (std::exchange(held_, Held::squared) != Held::squared) {
    const ConstRealView values = derivatives_.squared_gradient();
    SumAndLargest all = reduce(context_.stream(), block(), Magnitude{values});
    context_.comm().all_reduce({&all.sum, 1}, Combine::sum);
    context_.comm().all_reduce({&all.largest.value, 1}, Combine::maximum);
    squared_gradient_ = {values, all.sum / double(grid().size()), all.largest.value};
  }
  return squared_gradient_;
}

ConstRealView DerivedFields::coefficients() {
  if (std::exchange(held_, Held::coefficients) != Held::coefficients) {
    context_.transform(scalar_).run(theta(), mean_, derivatives_.array());
  }
  return derivatives_.array();
}

RealView DerivedFields::scratch() {
  held_ = Held::nothing;
  return derivatives_.array();
}

}  // namespace batchelor
