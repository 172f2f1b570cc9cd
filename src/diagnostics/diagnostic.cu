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

Workshop::Workshop(Simulation& simulation) : simulation_(simulation) {}
Workshop::~Workshop() = default;

WholeLines& Workshop::lines(const Scalar& scalar) {
  auto& lines = lines_[scalar.settings().refine];
  if (!lines) lines = std::make_unique<WholeLines>(simulation_, scalar.settings().refine);
  return *lines;
}

ScalarTransform& Workshop::transform(const Scalar& scalar) {
  auto& transform = transforms_[scalar.settings().refine];
  if (!transform) transform = std::make_unique<ScalarTransform>(*this, scalar);
  return *transform;
}

ScalarSample::ScalarSample(Workshop& workshop, Scalar& scalar, const HandOver& velocity)
    : workshop_(workshop), scalar_(scalar), velocity_(velocity), mean_(scalar.mean()) {}

const ScalarSample::Moments& ScalarSample::moments() {
  if (!moments_) {
    moments_ = average(workshop_.courier(), workshop_.stream(), block(), grid().size(),
                       Powers{theta(), mean_});
  }
  return *moments_;
}

double ScalarSample::deviation() { return std::sqrt(moments()[2]); }

const ScalarSample::Moments& ScalarSample::gradient_moments(int axis) {
  std::optional<Moments>& moments = gradient_moments_.at(axis);
  if (!moments) {
    moments = average(workshop_.courier(), workshop_.stream(), block(), grid().size(),
                      Powers{derivative(axis)});
  }
  return *moments;
}

ConstRealView ScalarSample::derivative(int axis) {
  if (std::exchange(held_, Held(axis)) != Held(axis)) scalar_.derivative(axis);
  return scalar_.scratch();
}

const ScalarSample::SquaredGradient& ScalarSample::squared_gradient() {
  if (std::exchange(held_, Held::squared) != Held::squared) {
    const ConstRealView values = scalar_.squared_gradient();
    SumAndLargest all = reduce(workshop_.stream(), block(), Magnitude{values});
    workshop_.courier().all_reduce({&all.sum, 1}, Combine::sum);
    workshop_.courier().all_reduce({&all.largest.value, 1}, Combine::maximum);
    squared_gradient_ = {values, all.sum / double(grid().size()), all.largest.value};
  }
  return squared_gradient_;
}

ConstRealView ScalarSample::coefficients() {
  if (std::exchange(held_, Held::coefficients) != Held::coefficients) {
    workshop_.transform(scalar_).run(theta(), mean_, scalar_.scratch());
  }
  return scalar_.scratch();
}

RealView ScalarSample::scratch() {
  held_ = Held::nothing;
  return scalar_.scratch();
}

}  // namespace batchelor
