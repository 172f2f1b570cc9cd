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
      velocity_(context.simulation().velocity_for(scalar, velocity)),
      derivatives_(context.simulation().derivatives(scalar)) {}

double DerivedFields::mean() {
  if (!mean_) mean_ = measure_mean(scalar_);
  return *mean_;
}

const Moments& DerivedFields::moments() {
  if (!moments_) moments_ = measure_moments(context_, context_.stream(), grid(), theta(), mean());
  return *moments_;
}

// Rounding errors pile up in the transforms and from step to step.
double DerivedFields::round_off() {
  const double variance = moments().plain[2];
  return 30 * scalar_.round_off(mean(), variance);
}

double DerivedFields::deviation() {
  const double rms = std::sqrt(moments().plain[2]);
  return rms <= round_off() ? 0 : rms;
}

const SlabMeans& DerivedFields::gradient_means() {
  if (!gradient_means_) read_gradient({});
  return *gradient_means_;
}

double DerivedFields::gradient_variance(int axis) {
  const double variance = gradient_means().squares.at(axis);
  return std::sqrt(variance) * grid().spacing(axis) <= round_off() ? 0 : variance;
}

void DerivedFields::read_gradient(const PieceReader<GradientPiece>& read) {
  forget();
  gradient_means_ =
      batchelor::read_gradient(scalar_, derivatives_.workspace(), scalar_.offset(), read);
}

void DerivedFields::read_laplacian(const PieceReader<LaplacianPiece>& read) {
  forget();
  batchelor::read_laplacian(scalar_, derivatives_.workspace(), read);
}

ConstRealView DerivedFields::coefficients(Index range, Index ranges) {
  if (ranges < fewest_ranges()) throw Error("a group of statistics reserved too small a workspace");
  const RealView array = derivatives_.workspace().array.reshaped(block().part(0, range, ranges));
  if (lacks(Held::coefficients, range, ranges))
    context_.transform(scalar_).run(dense_theta(), mean(), array);
  return array;
}

RealView DerivedFields::dense_scratch() {
  forget();
  return derivatives_.workspace().whole();
}

ConstRealView DerivedFields::derivative(int axis) {
  forget();
  return derivatives_.along(axis);
}

ConstRealView DerivedFields::laplacian() {
  forget();
  return derivatives_.laplacian();
}

void DerivedFields::prepare_advection(StatisticsContext& context) {
  for (const Scalar& scalar : context.simulation().scalars()) {
    context.reserve_whole_workspace(scalar);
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
  const RealView array = derivatives_.workspace().whole();
  if (!lacks(direction > 0 ? Held::advected_forward : Held::advected_back)) return array;
  const double dt = direction * advection_step();
  for_each(context_.stream(), block(), SetDeparture{dense_theta(), mean(), array});
  for (int axis = 0; axis < 3; ++axis) {
    const ComponentKnots component = knots_of(scalar_, axis);
    const RealView knots = with_precision(array.precision, [&]<class T>(T /*zero*/) {
      return RealView(context_.spare<T>(component.box()));
    });
    component.make(velocity_.at(axis), knots, context_.stream());
    derivatives_.add_advection(axis, component.knots(knots), mean(), dt);
  }
  context_.transform(scalar_).run(array, 0, array);
  return array;
}

}  // namespace batchelor
