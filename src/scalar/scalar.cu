#include "batchelor/scalar/scalar.hpp"

#include <limits>
#include <utility>

#include "batchelor/core/error.hpp"
#include "batchelor/device/reduce.hpp"
#include "batchelor/device/transfer.hpp"
#include "batchelor/numerics/resample.hpp"

namespace batchelor {
namespace {

struct Departure {
  ConstRealView theta;
  double from;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& i) const {
    const double departure = theta[i] - from;
    return {{departure, departure * departure}};
  }
};

struct Span {
  ConstRealView theta;

  BATCHELOR_PORTABLE Extremes operator()(const Index3& i) const { return Extremes::of(theta[i]); }
};

struct GradientAndSquares {
  ConstRealView squared_gradient;
  ConstRealView theta;
  double offset;

  BATCHELOR_PORTABLE Sums<3> operator()(const Index3& i) const {
    const double value = theta[i];
    return {{squared_gradient[i], value * value, (value - offset) * (value - offset)}};
  }
};

}  // namespace

// The sweeps square the field, and a float ends near 1e-38 and 1e38.
bool fits_single(double mean, double variance) {
  const double size = std::hypot(mean, std::sqrt(variance));
  return size == 0 || (size >= 1e-12 && size <= 1e12);
}

Scalar::Scalar(Runtime& runtime, const Decomposition& decomposition, const Grid& flow_grid,
               double viscosity, ScalarSettings settings, Stream& stream)
    : runtime_(runtime),
      decomposition_(decomposition),
      courier_(runtime.courier()),
      stream_(stream),
      settings_(std::move(settings)),
      grid_(flow_grid.refined(settings_.refine)),
      diffusivity_(viscosity / settings_.schmidt),
      failed_step_(runtime.device(), 1),
      failed_step_on_host_(runtime.device(), 1, Memory::host),
      sink_by_axis_(runtime.device(), 3, Memory::host) {
  change_grid(settings_.refine);
}

void Scalar::change_grid(Index refine) {
  theta_ = {};
  q_ = {};
  sweeper_.reset();
  theta_ = {runtime_.device(), decomposition_.block(runtime_.rank(), refine), settings_.precision};
  allocate_for(refine);
}

void Scalar::regrid(Index refine) {
  q_ = {};
  sweeper_.reset();
  {
    const RealField before = std::exchange(
        theta_,
        {runtime_.device(), decomposition_.block(runtime_.rank(), refine), settings_.precision});
    resample(runtime_, decomposition_, {before.view(), settings_.refine}, {theta(), refine},
             refine > settings_.refine ? theta() : before.view(), stream_);
    stream_.synchronise();
  }
  allocate_for(refine);
}

// All but theta.
void Scalar::allocate_for(Index refine) {
  settings_.refine = refine;
  grid_ = Grid{decomposition_.cells(), grid_.length}.refined(refine);
  q_ = {runtime_.device(), theta_.box(), settings_.precision};
  sweeper_ =
      std::make_unique<Sweeper>(runtime_, decomposition_, refine, settings_.precision, stream_);
}

void Scalar::require_range() {
  if (settings_.precision == Precision::fp64 || fits_single(mean(), variance())) return;
  throw InputError("scalars." + settings_.name + ".precision",
                   "single needs a scalar of r.m.s. 1e-12 to 1e12; rescale it, or use double");
}

void Scalar::start() {
  offset_ = mean();
  require_range();
  begin_advancing();
}

void Scalar::begin_advancing() {
  started_ = true;
  stream_.zero(failed_step_.data(), failed_step_.bytes());
  *failed_step_on_host_.data() = 0;
}

double Scalar::stiffness(double speed) const {
  constexpr double stable_cfl = 1.46;  // 3.34 on the imaginary axis over CCD's largest k'h, 2.282
  double diffusion = 0;
  for (int axis = 0; axis < 3; ++axis) {
    diffusion += diffusivity_ * ccd::largest_second_symbol / std::pow(grid_.spacing(axis), 2);
  }
  // Beyond 3.8 the shortest waves change sign every step and hardly decay. Growth would feed on
  // their positive halves, ahead of a front.
  const double limit = kinetics_.growth > 0 ? 3.5 : runge_kutta_real_limit;
  return speed / stable_cfl + diffusion / limit;
}

void Scalar::begin_stage(const Stage& stage, double dt, const SplineVelocity& velocity, Index step,
                         ScalarTally* tally) {
  std::array<AdvectionDiffusion, 3> terms{};
  for (int axis = 0; axis < 3; ++axis) {
    const double h = grid_.spacing(axis);
    terms[axis] = {.advection = -dt / (2 * h),
                   .diffusion = diffusivity_ * dt / (h * h),
                   .source = -settings_.mean_gradient[axis] * dt};
  }
  sweeper_->begin_update(arrays(), velocity, terms, kinetics_.times(dt),
                         {.keep = stage.a,
                          .move = stage.b,
                          .store_q = !stage.is_last(),
                          .failed_step = failed_step_.data(),
                          .step = step},
                         tally);
}

void Scalar::finish_stage(const Stage& stage) {
  sweeper_->finish_update();
  if (stage.is_last()) {
    stream_.copy(failed_step_on_host_.data(), failed_step_.data(), failed_step_.bytes());
  }
}

Index Scalar::failed_step() const {
  return started_ ? *static_cast<const volatile Index*>(failed_step_on_host_.data()) : 0;
}

double Scalar::mean() {
  Sums<2> sum = reduce(stream_, theta_.box(), Departure{theta(), swept_offset()});
  courier_.all_reduce(sum.value, Combine::sum);
  return swept_offset() + sum.value[0] / double(grid_.size());
}

double Scalar::variance() {
  Sums<2> sum = reduce(stream_, theta_.box(), Departure{theta(), mean()});
  courier_.all_reduce(sum.value, Combine::sum);
  return sum.value[1] / double(grid_.size());
}

std::array<double, 2> Scalar::extremes() {
  Extremes all = reduce(stream_, theta_.box(), Span{theta()});
  courier_.all_reduce(all.maxima, Combine::maximum);
  return {all.lowest(), all.highest()};
}

// Of -phi D2 phi over the grid, once each axis has left its tally.
double Scalar::summed_sink() {
  stream_.synchronise();
  std::array sum{0.0};
  for (int axis = 0; axis < 3; ++axis) sum[0] -= sink_by_axis_.data()[axis].transport.value[0];
  courier_.all_reduce(sum, Combine::sum);
  return sum[0];
}

double Scalar::variance_sink() {
  for (int axis = 0; axis < 3; ++axis) {
    sweeper_->differentiate(arrays(), axis, {1 / grid_.spacing(axis), false}, {.store_q = false},
                            sink_by_axis_.data() + axis);
  }
  return 2 * diffusivity_ * summed_sink() / double(grid_.size());
}

double Scalar::grid_error() {
  for (int axis = 0; axis < 3; ++axis) {
    sweeper_->differentiate(arrays(), axis, {1 / grid_.spacing(axis), true},
                            {.keep = axis == 0 ? 0.0 : 1.0}, sink_by_axis_.data() + axis);
  }
  Sums<3> sums =
      reduce(stream_, theta_.box(), GradientAndSquares{scratch(), theta(), swept_offset()});
  courier_.all_reduce(sums.value, Combine::sum);
  const auto [gradient, theta_squared, phi_squared] = sums.value;
  const auto points = double(grid_.size());
  return error_of_means(summed_sink() / points, gradient / points, theta_squared / points,
                        phi_squared / points);
}

double Scalar::grid_error(double sink, double chi, double mean, double variance) const {
  return error_of_means(sink / (2 * diffusivity_), chi / (2 * diffusivity_), variance + mean * mean,
                        variance + std::pow(mean - swept_offset(), 2));
}

// Of -phi D2 phi, |D1 phi|^2, theta^2 and phi^2.
double Scalar::error_of_means(double sink, double gradient, double theta_squared,
                              double phi_squared) const {
  double per_area = 0;
  for (int axis = 0; axis < 3; ++axis) per_area += std::pow(grid_.spacing(axis), -2);
  // D2 rounds its weights, and theta its values, whose errors pile up from stage to stage. The
  // squares of a field that has all but decayed underflow.
  const double round_off = with_precision(settings_.precision, [&]<class T>(T /*zero*/) {
    const double epsilon = std::numeric_limits<T>::epsilon();
    return per_area * epsilon * (2 * phi_squared + 1e4 * epsilon * theta_squared) +
           (1 + per_area) * std::numeric_limits<T>::min();
  });
  const double excess = sink - gradient - round_off;
  return excess > 0 ? excess / (gradient + round_off) : 0;
}

ConstRealView Scalar::derivative(int axis) {
  sweeper_->differentiate(arrays(), axis, {1 / grid_.spacing(axis), false}, {}, nullptr);
  return scratch();
}

ConstRealView Scalar::squared_gradient() {
  for (int axis = 0; axis < 3; ++axis) {
    sweeper_->differentiate(arrays(), axis, {1 / grid_.spacing(axis), true},
                            {.keep = axis == 0 ? 0.0 : 1.0}, nullptr);
  }
  return scratch();
}

void Scalar::save(ArchiveWriter& archive) const {
  const std::string group = "/scalars/" + settings_.name;
  archive.write_real(group, "schmidt", settings_.schmidt);
  archive.write_reals(group, "mean_gradient", settings_.mean_gradient);
  save_field(archive, group + "/theta", grid_.points, theta(), stream_);
  archive.attach_coordinates(group + "/theta", grid_);
  archive.write_integer("/restart" + group, "started", started_ ? 1 : 0);
  archive.write_real("/restart" + group, "initial_mean", offset_);  // unless it reacts
  if (settings_.adaptation) archive.write_integer("/restart" + group, "refine", settings_.refine);
}

Index stored_refine(ArchiveReader& archive, const ScalarSettings& settings) {
  if (!settings.adaptation) return settings.refine;
  const Index refine = archive.read_integer("/restart/scalars/" + settings.name, "refine");
  if (refine < settings.adaptation->lowest || refine > settings.adaptation->highest) {
    throw InputError("the stored refine of scalar " + settings.name + " is outside its limits");
  }
  return refine;
}

void Scalar::restore(ArchiveReader& archive) {
  const std::string group = "/scalars/" + settings_.name;
  load_field(archive, group + "/theta", grid_.points, theta(), stream_);
  offset_ = archive.read_real("/restart" + group, "initial_mean");
  if (archive.read_integer("/restart" + group, "started") != 0) begin_advancing();
}

}  // namespace batchelor
