#include "batchelor/scalar/semi_lagrangian/trajectories.hpp"

#include <cmath>
#include <limits>

#include "batchelor/device/bricks.hpp"
#include "batchelor/flow/flow.hpp"
#include "batchelor/numerics/spline.hpp"
#include "moving_velocity.hpp"

namespace batchelor {
namespace {

// The cells beyond a block that a spline of four points, and a polynomial through eight, reach from
// a place as far away as the fluid may travel.
constexpr Index velocity_halo = Index(longest_travel) + 2;
constexpr Index shift_halo = Index(longest_travel) + 4;

Box with_halo(const Box& block, Index halo) {
  if (block.empty()) return {};
  const auto [x, y, z] = block.count;
  return {block.shifted({-halo, -halo, -halo}).first, {x + 2 * halo, y + 2 * halo, z + 2 * halo}};
}

// If the rows are whole lines of the GPU's cache, threads that read different rows do not conflict.
Box box_of_velocity(const Box& block) {
  constexpr Index line = 32;
  const Box box = with_halo(block, velocity_halo);
  return box.with(0, box.first[0], ceil_div(box.count[0], line) * line);
}

std::vector<Box> blocks_with_halo(const Decomposition& decomposition, Index halo) {
  return boxes_of_ranks(decomposition.ranks(),
                        [&](int rank) { return with_halo(decomposition.block(rank), halo); });
}

template <class T>
Triple<View<T>> typed(const std::array<RealField, 6>& fields, int first) {
  return {fields.at(first).view().typed<T>(), fields.at(first + 1).view().typed<T>(),
          fields.at(first + 2).view().typed<T>()};
}

template <class T>
Triple<T> over_spacing(double number, const Grid& grid) {
  return {T(number / grid.spacing(0)), T(number / grid.spacing(1)), T(number / grid.spacing(2))};
}

}  // namespace

Trajectories::Trajectories(const ScalarSite& site, Flow& flow, Precision precision, bool has_paths)
    : site_(site),
      flow_(flow),
      grid_(flow.site().grid),
      stream_(flow.site().stream),
      precision_(precision),
      cells_(site.decomposition.block(site.runtime.rank())),
      velocity_to_blocks_(site.runtime, flow.site().pencils.everyones_points(site.runtime.ranks()),
                          site.decomposition.blocks(), grid_.points, Traffic::flow,
                          narrower(flow.site().precision, precision)),
      velocity_halos_(site.runtime, site.decomposition.blocks(),
                      blocks_with_halo(site.decomposition, velocity_halo), grid_.points,
                      Traffic::flow, precision),
      shift_halos_(site.runtime, site.decomposition.blocks(),
                   blocks_with_halo(site.decomposition, shift_halo), grid_.points, Traffic::flow,
                   precision),
      has_paths_(has_paths),
      travel_(site.runtime.device(), 1, Memory::host),
      shifts_released_(site.runtime.device().make_event()) {
  Device& device = site.runtime.device();
  for (RealField& moment : velocities_)
    moment = {device, box_of_velocity(cells_).scaled({1, 1, 3}), precision};
  for (RealField& field : work_) field = {device, with_halo(cells_, shift_halo), precision};
  for (auto& half : paths_) half = {device, has_paths ? spline::support(cells_) : Box{}};
}

RealView Trajectories::velocity(Moment moment, int component) const {
  const Box box = box_of_velocity(cells_);
  RealView view = velocities_.at(std::size_t(moment)).view().relabelled(box);
  view.data = view.address(component * box.volume());
  return view;
}

template <class T>
MovingVelocity<T> Trajectories::moving_velocity() const {
  const auto at = [&](Moment moment) { return velocity(moment, 0).typed<T>(); };
  return {at(Moment::start),
          {at(Moment::start).data, at(Moment::middle).data, at(Moment::end).data}};
}

// The blocks fill their own halos. Otherwise a few of the flow's slabs would send all of them.
void Trajectories::take_velocity(Moment moment) {
  const auto spline = [&] {
    const auto lap = site_.runtime.timers().time(Phase::flow, stream_);
    return flow_.spline_coefficients();
  }();
  const auto lap = site_.runtime.timers().time(Phase::hand_over, stream_);
  for (int d = 0; d < 3; ++d) {
    const RealView component = velocity(moment, d);
    velocity_to_blocks_.run(spline->at(d), component, stream_);
    velocity_halos_.run(component, component, stream_);
  }
}

void Trajectories::carry_velocity_over() { std::swap(velocities_.front(), velocities_.back()); }

double Trajectories::largest_gradient() {
  const auto lap = site_.runtime.timers().time(Phase::trajectories, stream_);
  std::array largest{with_precision(precision_, [&]<class T>(T /*zero*/) {
    const SteepestGradient<T> kernel{moving_velocity<T>(), over_spacing<T>(1, grid_)};
    return reduce_in_bricks(stream_, cells_, kernel).value;
  })};
  site_.runtime.comm().all_reduce(largest, Combine::maximum);
  return largest[0];
}

ShiftBounds Trajectories::make_shifts(double dt, double from, double to, const PassOrder& order) {
  stream_.wait(*shifts_released_);
  const auto lap = site_.runtime.timers().time(Phase::trajectories, stream_);
  return with_precision(precision_, [&]<class T>(T /*zero*/) {
    Components<T> values = typed<T>(work_, 0);
    Components<T> spare = typed<T>(work_, 3);
    depart(dt, from, to, values);
    factor(order, values, spare);
    make_splines(values, spare);
    return survey(spare);
  });
}

template <class T>
void Trajectories::depart(double dt, double from, double to, const Components<T>& displacement) {
  const InBricks<Depart<T>> kernel{
      cells_,
      {moving_velocity<T>(),
       {weights_of_moments<T>(to), weights_of_moments<T>((from + to) / 2),
        weights_of_moments<T>(from)},
       over_spacing<T>((to - from) * dt, grid_),
       displacement}};
  reduce_into(stream_, kernel.items(), kernel, reinterpret_cast<Largest*>(travel_.data()));
  for (const View<T>& component : displacement) shift_halos_.run(component, component, stream_);
}

// Passes in the order a, b, c give a point the value that lay at
//
//   x + s_c(x) e_c + s_b(x + s_c e_c) e_b + s_a(x + s_c e_c + s_b e_b) e_a.
//
// So the last shift is the displacement's own component. Undoing it gives the middle shift, and
// undoing that too gives the first. Their product is then the exact map, with no splitting error.
template <class T>
void Trajectories::factor(const PassOrder& order, Components<T>& values, Components<T>& spare) {
  const auto [first, middle, last] = order;
  const auto keep_spare = [&](int d) {
    std::swap(values.at(d), spare.at(d));
    shift_halos_.run(values.at(d), values.at(d), stream_);
  };
  for_each_in_bricks(stream_, cells_,
                     UndoShift<T, 2>{values.at(last),
                                     values[0].stride.at(last),
                                     {values.at(first), values.at(middle)},
                                     {spare.at(first), spare.at(middle)}});
  keep_spare(first);
  keep_spare(middle);
  for_each_in_bricks(
      stream_, cells_,
      UndoShift<T, 1>{
          values.at(middle), values[0].stride.at(middle), {values.at(first)}, {spare.at(first)}});
  keep_spare(first);
}

// Each filter covers as much of the halo as the later ones will read. The last leaves the
// coefficients in `spare`.
template <class T>
void Trajectories::make_splines(const Components<T>& values, const Components<T>& spare) {
  const Box support = spline::support(cells_);
  Box box = with_halo(support, Prefilter<T>::reach);
  for (int axis = 0; axis < 3; ++axis) {
    box = box.with(axis, support.first.at(axis), support.count.at(axis));
    for_each_in_bricks(stream_, box,
                       Prefilter<T>{axis == 1 ? spare : values, axis == 1 ? values : spare,
                                    values[0].stride.at(axis)});
  }
  if (cells_.empty()) return;
  for (int d = 0; d < 3; ++d) shifts_.at(d) = ConstRealView(spare.at(d)).part(support);
}

template <class T>
ShiftBounds Trajectories::survey(const Components<T>& coefficients) {
  const CoefficientBounds local = reduce(stream_, cells_, BoundCoefficients<T>{coefficients});
  std::array<double, 10> largest{};
  std::ranges::transform(local.largest, largest.begin(), &Largest::value);
  largest.back() = *travel_.data();
  site_.runtime.comm().all_reduce(largest, Combine::maximum);
  ShiftBounds bounds{.travel = largest.back()};
  for (int d = 0; d < 3; ++d) {
    bounds.shift.at(d) = largest.at(d);
    bounds.most_stretch.at(d) = 1 + largest.at(3 + d);
    bounds.least_stretch.at(d) = 1 - largest.at(6 + d);
  }
  return bounds;
}

Trajectories::Paths Trajectories::aim_paths(double dt, double from, double to) {
  if (!has_paths_) return {};
  const auto lap = site_.runtime.timers().time(Phase::trajectories, stream_);
  const double middle = (from + to) / 2;
  Paths paths;
  for (int half = 0; half < 2; ++half) {
    const double at_grid = half == 0 ? from : to;
    const auto& path = paths_.at(half);
    const LargestComponents largest = with_precision(precision_, [&]<class T>(T /*zero*/) {
      return reduce_in_bricks(
          stream_, path.box(),
          AimPath<T>{moving_velocity<T>(), weights_of_moments<T>(at_grid),
                     weights_of_moments<T>(middle), over_spacing<T>((middle - at_grid) * dt, grid_),
                     path.view()});
    });
    for (int d = 0; d < 3; ++d)
      paths.fastest.at(d) = std::max(paths.fastest.at(d), largest.of.at(d).value);
    paths.velocities.at(half) = reinterpret_cast<const float*>(path.data());
  }
  site_.runtime.comm().all_reduce(paths.fastest, Combine::maximum);
  return paths;
}

Load Trajectories::load() const {
  Load load = velocity_to_blocks_.load() * 6;
  load += velocity_halos_.load() * 6;
  return load += shift_halos_.load() * 6;
}

}  // namespace batchelor
