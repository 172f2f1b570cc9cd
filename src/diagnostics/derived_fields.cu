#include "derived_fields.hpp"

#include "lines/scalar_transform.hpp"
#include "tools/averages.hpp"

namespace batchelor {
namespace {

struct DepartureInStack {
  double origin;

  static Box items(const Box& piece) { return Stacks::of(piece); }

  BATCHELOR_PORTABLE Sums<1> operator()(const ConstRealView& piece, const Index3& stack) const {
    double sum = 0;
    Stacks::visit(piece, stack, [&](double value) { sum += value - origin; });
    return {{sum}};
  }
};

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
      derivatives_(context.simulation().derivatives(scalar)) {}

double DerivedFields::mean() {
  if (mean_) return *mean_;
  const double near = scalar_.rounded(scalar_.offset());
  const Sums<1> sum = reduce_pieces(context_.stream(), theta(), DepartureInStack{near});
  return mean_.emplace(near + average(context_.comm(), sum, grid().size())[0]);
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

const Real3& DerivedFields::squared_derivatives() {
  if (!squared_derivatives_) {
    squared_derivatives_ =
        context_.slab_derivatives(scalar_).read_gradient(derivatives_.workspace(), {});
  }
  return *squared_derivatives_;
}

double DerivedFields::gradient_variance(int axis) {
  const double variance = squared_derivatives().at(axis);
  return std::sqrt(variance) * grid().spacing(axis) <= round_off() ? 0 : variance;
}

double DerivedFields::mean_squared_gradient() {
  const auto [x, y, z] = squared_derivatives();
  return x + y + z;
}

void DerivedFields::read_gradient(const PieceReader<GradientPiece>& read) {
  forget();
  squared_derivatives_ =
      context_.slab_derivatives(scalar_).read_gradient(derivatives_.workspace(), read);
}

void DerivedFields::read_laplacian(const PieceReader<LaplacianPiece>& read) {
  forget();
  context_.slab_derivatives(scalar_).read_laplacian(derivatives_.workspace(), read);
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
