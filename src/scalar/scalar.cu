#include "batchelor/scalar/scalar.hpp"

#include <utility>

#include "batchelor/core/error.hpp"
#include "batchelor/device/reduce.hpp"
#include "batchelor/device/transfer.hpp"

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

}  // namespace

Scalar::Scalar(Runtime& runtime, const Decomposition& decomposition, const Grid& flow_grid,
               double viscosity, ScalarSettings settings, Stream& stream)
    : courier_(runtime.courier()),
      stream_(stream),
      settings_(std::move(settings)),
      grid_(flow_grid.refined(settings_.refine)),
      diffusivity_(viscosity / settings_.schmidt),
      theta_(runtime.device(), decomposition.block(runtime.rank(), settings_.refine),
             settings_.precision),
      q_(runtime.device(), theta_.box(), settings_.precision),
      failed_step_(runtime.device(), 1),
      failed_step_on_host_(runtime.device(), 1, Memory::host),
      sink_by_axis_(runtime.device(), 3, Memory::host),
      sweeper_(runtime, decomposition, settings_.refine, settings_.precision, stream) {}

void Scalar::start() {
  offset_ = mean();
  if (settings_.precision == Precision::fp32) {
    // The sweeps square it, and a float ends near 1e-38 and 1e38.
    const double size = std::hypot(offset_, std::sqrt(variance()));
    if (size != 0 && (!std::isfinite(size) || size < 1e-12 || size > 1e12)) {
      throw InputError("scalars." + settings_.name + ".precision",
                       "single needs a scalar of r.m.s. 1e-12 to 1e12; rescale it, or use double");
    }
  }
  begin_advancing();
}

void Scalar::begin_advancing() {
  started_ = true;
  if (settings_.precision == Precision::fp32) offset_ = float(offset_);  // as the sweeps see it
  stream_.zero(failed_step_.data(), failed_step_.bytes());
  *failed_step_on_host_.data() = 0;
}

double Scalar::stiffness(double speed) const {
  constexpr double stable_cfl = 1.46;  // 3.34 on the imaginary axis over CCD's largest k'h, 2.282
  double diffusion = 0;
  for (int axis = 0; axis < 3; ++axis) {
    diffusion += diffusivity_ * ccd::largest_second_symbol / std::pow(grid_.spacing(axis), 2);
  }
  return speed / stable_cfl + diffusion / runge_kutta_real_limit;
}

void Scalar::advance(const Stage& stage, double dt, const SplineVelocity& velocity, Index step,
                     ScalarTally* tally) {
  std::array<AdvectionDiffusion, 3> terms{};
  for (int axis = 0; axis < 3; ++axis) {
    const double h = grid_.spacing(axis);
    terms[axis] = {.advection = -dt / (2 * h),
                   .diffusion = diffusivity_ * dt / (h * h),
                   .source = -settings_.mean_gradient[axis] * dt};
  }
  sweeper_.advance(arrays(), velocity, terms,
                   {.keep = stage.a,
                    .move = stage.b,
                    .store_q = !stage.is_last(),
                    .failed_step = failed_step_.data(),
                    .step = step},
                   tally);
  if (stage.is_last()) {
    stream_.copy(failed_step_on_host_.data(), failed_step_.data(), failed_step_.bytes());
  }
}

Index Scalar::failed_step() const {
  return started_ ? *static_cast<const volatile Index*>(failed_step_on_host_.data()) : 0;
}

double Scalar::mean() {
  Sums<2> sum = reduce(stream_, theta_.box(), Departure{theta(), offset_});
  courier_.all_reduce(sum.value, Combine::sum);
  return offset_ + sum.value[0] / double(grid_.size());
}

double Scalar::variance() {
  Sums<2> sum = reduce(stream_, theta_.box(), Departure{theta(), mean()});
  courier_.all_reduce(sum.value, Combine::sum);
  return sum.value[1] / double(grid_.size());
}

double Scalar::variance_sink() {
  ScalarTally* by_axis = sink_by_axis_.data();
  for (int axis = 0; axis < 3; ++axis) {
    sweeper_.differentiate(arrays(), axis, {1 / grid_.spacing(axis), false}, {.store_q = false},
                           by_axis + axis);
  }
  stream_.synchronise();
  std::array sum{by_axis[0].value[0] + by_axis[1].value[0] + by_axis[2].value[0]};
  courier_.all_reduce(sum, Combine::sum);
  return -2 * diffusivity_ * sum[0] / double(grid_.size());
}

ConstRealView Scalar::derivative(int axis) {
  sweeper_.differentiate(arrays(), axis, {1 / grid_.spacing(axis), false}, {}, nullptr);
  return scratch();
}

ConstRealView Scalar::squared_gradient() {
  for (int axis = 0; axis < 3; ++axis) {
    sweeper_.differentiate(arrays(), axis, {1 / grid_.spacing(axis), true},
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
  archive.write_real("/restart" + group, "initial_mean", offset_);
}

void Scalar::restore(ArchiveReader& archive) {
  const std::string group = "/scalars/" + settings_.name;
  load_field(archive, group + "/theta", grid_.points, theta(), stream_);
  offset_ = archive.read_real("/restart" + group, "initial_mean");
  if (archive.read_integer("/restart" + group, "started") != 0) begin_advancing();
}

}  // namespace batchelor
