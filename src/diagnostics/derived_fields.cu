#include "derived_fields.hpp"

#include "lines/scalar_transform.hpp"

namespace batchelor {
namespace {

struct SetDeparture {
  ConstRealView theta;
  double mean;
  RealView departure;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const { departure[i] = theta[i] - mean; }
};

ComponentKnots knots_of(const Scalar& scalar, int axis) {
  const ScalarSite& site = scalar.site();
  return {site.decomposition.block(site.runtime.rank()), scalar.settings().refine, axis};
}

}  // namespace

DerivedFields::DerivedFields(StatisticsContext& context, Scalar& scalar, const VectorView& velocity)
    : context_(context),
      scalar_(scalar),
      velocity_(velocity),
      derivatives_(context.simulation().derivatives(scalar)),
      mean_(scalar.mean()) {}

const Moments& DerivedFields::moments() {
  if (!moments_) moments_ = measure_moments(context_, context_.stream(), grid(), theta(), mean_);
  return *moments_;
}

// Rounding errors pile up in the transforms and from step to step.
double DerivedFields::round_off() { return 30 * scalar_.round_off(mean_, moments().plain[2]); }

double DerivedFields::deviation() {
  const double rms = std::sqrt(moments().plain[2]);
  return rms <= round_off() ? 0 : rms;
}

double DerivedFields::gradient_variance(int axis) {
  const double variance = gradient_moments(axis).plain[2];
  return std::sqrt(variance) * grid().spacing(axis) <= round_off() ? 0 : variance;
}

const Moments& DerivedFields::gradient_moments(int axis) {
  std::optional<Moments>& moments = gradient_moments_.at(axis);
  if (!moments) moments = measure_moments(context_, context_.stream(), grid(), derivative(axis));
  return *moments;
}

double DerivedFields::mean_squared_gradient() {
  if (mean_squared_gradient_) return *mean_squared_gradient_;
  for (int axis = 0; axis < 3; ++axis) {
    if (!differentiated_.at(axis)) derivatives_.measure(axis);
  }
  return mean_squared_gradient_.emplace(derivatives_.means().squared_gradient);
}

Pieces DerivedFields::derivative(int axis) {
  differentiated_.at(axis) = true;
  return lacks(Held(axis)) ? derivatives_.along(axis) : derivatives_.last_field();
}

Pieces DerivedFields::squared_gradient() {
  differentiated_.fill(true);
  return lacks(Held::squared) ? derivatives_.squared_gradient() : derivatives_.last_field();
}

Pieces DerivedFields::laplacian() {
  return lacks(Held::laplacian) ? derivatives_.laplacian() : derivatives_.last_field();
}

ConstRealView DerivedFields::coefficients() {
  if (lacks(Held::coefficients)) {
    context_.transform(scalar_).run(dense_theta(), mean_, derivatives_.array());
  }
  return derivatives_.array();
}

RealView DerivedFields::dense_scratch() {
  held_ = Held::nothing;
  return derivatives_.array();
}

void DerivedFields::prepare_advection(StatisticsContext& context) {
  for (const Scalar& scalar : context.simulation().scalars()) {
    context.transform(scalar);
    for (int axis = 0; axis < 3; ++axis) {
      const Index bytes =
          knots_of(scalar, axis).box().volume() * word_bytes(scalar.settings().precision);
      context.reserve_spare(ceil_div(bytes, sizeof(double)));
    }
  }
}

// The difference of the squares loses fewest digits where dt N is about as large as theta'. That is
// so in the middle of the spectrum if the fluid crosses about one cell of the flow's grid.
double DerivedFields::advection_step() {
  const double speed = context_.simulation().speed();
  return std::isnormal(speed) ? std::exp2(-std::ilogb(speed)) : 1;
}

ConstRealView DerivedFields::advected_coefficients(int direction) {
  const RealView array = derivatives_.array();
  if (!lacks(direction > 0 ? Held::advected_forward : Held::advected_back)) return array;
  const double dt = direction * advection_step();
  for_each(context_.stream(), block(), SetDeparture{dense_theta(), mean_, array});
  for (int axis = 0; axis < 3; ++axis) {
    const ComponentKnots component = knots_of(scalar_, axis);
    const RealView knots = with_precision(array.precision, [&]<class T>(T /*zero*/) {
      return RealView(context_.spare<T>(component.box()));
    });
    component.make(velocity_.at(axis), knots, context_.stream());
    derivatives_.add_advection(axis, component.knots(knots), mean_, dt);
  }
  context_.transform(scalar_).run(array, 0, array);
  return array;
}

}  // namespace batchelor
