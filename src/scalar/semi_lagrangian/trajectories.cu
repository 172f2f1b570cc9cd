#include "batchelor/scalar/semi_lagrangian/trajectories.hpp"

#include <cmath>
#include <limits>

#include "batchelor/device/reduce.hpp"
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

std::vector<Box> blocks_with_halo(const Decomposition& decomposition, Index halo) {
  return boxes_of_ranks(decomposition.ranks(),
                        [&](int rank) { return with_halo(decomposition.block(rank), halo); });
}

// Integrates backwards from a point by classical Runge-Kutta, and returns the furthest that any
// stage goes along an axis.
struct Depart {
  MovingVelocity velocity;
  std::array<Real3, 3> times;  // weights of the moments at the end, middle and start
  Real3 cells_per_speed;       // dt / h
  std::array<View<double>, 3> displacement;

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const {
    const Index place = velocity.place(i);
    Largest travel;
    Real3 back{};
    Real3 total{};
    for (int stage = 0; stage < 4; ++stage) {
      const bool midway = stage == 1 || stage == 2;
      const Real3 u = velocity.at(place, back,
                                  midway       ? times[1]
                                  : stage == 0 ? times[0]
                                               : times[2]);
      BATCHELOR_UNROLL
      for (int d = 0; d < 3; ++d) {
        const double step = -cells_per_speed[d] * u[d];
        total[d] += (midway ? 1.0 / 3 : 1.0 / 6) * step;
        back[d] = stage < 2 ? step / 2 : stage == 2 ? step : total[d];
        travel.merge({std::fabs(back[d])});
      }
    }
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) displacement[d][i] = total[d];
    return travel;
  }
};

struct LargestComponents {
  std::array<Largest, 3> of;

  BATCHELOR_PORTABLE void merge(const LargestComponents& other) {
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) of[d].merge(other.of[d]);
  }
};

// A straight path leaves the true one by half of the acceleration times the square of the time. So
// it is given the velocity that the fluid has a third of the way along, which makes it right on
// average.
struct AimPath {
  MovingVelocity velocity;
  Real3 at_grid;  // the weights of the moments when the fluid is at the grid's points
  Real3 at_middle;
  Real3 cells_per_speed;  // on the way to the middle of the step
  View<std::array<float, 4>> path;

  BATCHELOR_PORTABLE LargestComponents operator()(const Index3& i) const {
    constexpr double furthest = 1.99;  // from the edge of the spline's support, within the halo
    const Index place = velocity.place(i);
    const Real3 own = velocity.at<3>(place, {}, at_grid);
    Real3 distance{};
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d)
      distance[d] = std::fmax(-furthest, std::fmin(furthest, cells_per_speed[d] * own[d]));
    const Real3 later = velocity.at(place, distance, at_middle);
    std::array<float, 4> aim{};
    LargestComponents largest;
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      double coefficient = (later[d] - own[d]) / 3;
      BATCHELOR_UNROLL
      for (int moment = 0; moment < 3; ++moment) {
        coefficient +=
            at_grid[moment] * velocity.moments[moment][place + d * velocity.layout.box.volume()];
      }
      aim[d] = float(coefficient);
      largest.of[d] = {std::fabs(aim[d])};
    }
    path[i] = aim;
    return largest;
  }
};

// The largest derivative of the velocity's spline at a point of the flow's grid.
struct SteepestGradient {
  View<const double> first_component;
  Real3 spacing;

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const {
    const Index3& stride = first_component.stride;
    Largest largest;
    for (int component = 0; component < 3; ++component) {
      const double* c = &first_component[i] + component * first_component.box.volume();
      Real3 sums{};
      BATCHELOR_UNROLL
      for (int z = -1; z <= 1; ++z) {
        BATCHELOR_UNROLL
        for (int y = -1; y <= 1; ++y) {
          const double* row = c + z * stride[2] + y * stride[1];
          const double smoothed = std::fma(4, row[0], row[-1] + row[1]);
          const int y_weight = y == 0 ? 4 : 1;
          const int z_weight = z == 0 ? 4 : 1;
          sums[0] = std::fma(y_weight * z_weight, row[1] - row[-1], sums[0]);
          if (y != 0) sums[1] = std::fma(y * z_weight, smoothed, sums[1]);
          if (z != 0) sums[2] = std::fma(z * y_weight, smoothed, sums[2]);
        }
      }
      BATCHELOR_UNROLL
      for (int d = 0; d < 3; ++d) largest.merge({std::fabs(sums[d]) * (1 / (72 * spacing[d]))});
    }
    return largest;
  }
};

// Turns values into the coefficients of their spline along one axis, for three fields. The exact
// filter is 1 / (1 + D / 6), where D is the second difference. This is its series as far as D^4,
// which has nine points and so needs no more halo than the factoring.
struct Prefilter {
  std::array<View<double>, 3> from;
  std::array<View<double>, 3> to;
  Index stride;

  static constexpr Index reach = 4;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    constexpr double weights[] = {-506, 100, -14, 1};  // of each neighbour's excess, over 6^4
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      const double* f = &from[d][i];
      double sum = 0;
      BATCHELOR_UNROLL
      for (int n = reach; n > 0; --n) {
        sum =
            std::fma(weights[n - 1] / 1296, (f[n * stride] - f[0]) + (f[-n * stride] - f[0]), sum);
      }
      to[d][i] = f[0] + sum;
    }
  }
};

// A spline lies between its coefficients, and its slope between their differences. For each axis
// this holds the largest size, rise and fall of the coefficients.
struct CoefficientBounds {
  std::array<Largest, 9> largest;

  BATCHELOR_PORTABLE void merge(const CoefficientBounds& other) {
    BATCHELOR_UNROLL
    for (int n = 0; n < 9; ++n) largest[n].merge(other.largest[n]);
  }
};

struct BoundCoefficients {
  VectorView shifts;

  BATCHELOR_PORTABLE CoefficientBounds operator()(const Index3& i) const {
    CoefficientBounds bounds;
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      const double* c = &shifts[d][i];
      const double rise = c[shifts[d].stride[d]] - c[0];
      bounds.largest[d] = {std::fabs(c[0])};
      bounds.largest[3 + d] = {rise};
      bounds.largest[6 + d] = {-rise};
    }
    return bounds;
  }
};

}  // namespace

Trajectories::Trajectories(const ScalarSite& site, Flow& flow, bool has_paths)
    : site_(site),
      flow_(flow),
      grid_(flow.site().grid),
      stream_(flow.site().stream),
      cells_(site.decomposition.block(site.runtime.rank())),
      velocity_to_blocks_(site.runtime, flow.site().pencils.everyones_points(site.runtime.ranks()),
                          blocks_with_halo(site.decomposition, velocity_halo), grid_.points,
                          Traffic::flow, flow.site().precision),
      halos_(site.runtime, site.decomposition.blocks(),
             blocks_with_halo(site.decomposition, shift_halo), grid_.points, Traffic::flow),
      has_paths_(has_paths),
      travel_(site.runtime.device(), 1, Memory::host),
      shifts_released_(site.runtime.device().make_event()) {
  Device& device = site.runtime.device();
  for (auto& moment : velocities_) moment = {device, 3 * with_halo(cells_, velocity_halo).volume()};
  for (Field<double>& field : work_) field = {device, with_halo(cells_, shift_halo)};
  for (auto& half : paths_) half = {device, has_paths ? spline::support(cells_) : Box{}};
}

void Trajectories::take_velocity(Moment moment) {
  const Loan<RealVectorView> spline = [&] {
    const auto lap = site_.runtime.timers().time(Phase::flow, stream_);
    return flow_.spline_coefficients();
  }();
  const auto lap = site_.runtime.timers().time(Phase::hand_over, stream_);
  const Box box = with_halo(cells_, velocity_halo);
  for (int d = 0; d < 3; ++d) {
    double* component = velocities_.at(std::size_t(moment)).data() + d * box.volume();
    velocity_to_blocks_.run(spline->at(d), {component, box}, stream_);
  }
}

void Trajectories::carry_velocity_over() { std::swap(velocities_.front(), velocities_.back()); }

double Trajectories::largest_gradient() {
  const auto lap = site_.runtime.timers().time(Phase::trajectories, stream_);
  const SteepestGradient kernel{{velocities_.front().data(), with_halo(cells_, velocity_halo)},
                                {grid_.spacing(0), grid_.spacing(1), grid_.spacing(2)}};
  std::array largest{reduce(stream_, cells_, kernel).value};
  site_.runtime.comm().all_reduce(largest, Combine::maximum);
  return largest[0];
}

// Passes in the order a, b, c give a point the value that lay at
//
//   x + s_c(x) e_c + s_b(x + s_c e_c) e_b + s_a(x + s_c e_c + s_b e_b) e_a.
//
// So the last shift is the displacement's own component. Undoing it gives the middle shift, and
// undoing that too gives the first. Their product is then the exact map, with no splitting error.
ShiftBounds Trajectories::make_shifts(double dt, double from, double to, const PassOrder& order) {
  stream_.wait(*shifts_released_);
  const auto lap = site_.runtime.timers().time(Phase::trajectories, stream_);
  const auto [first, middle, last] = order;
  Components values{work_[0].view(), work_[1].view(), work_[2].view()};
  Components spare{work_[3].view(), work_[4].view(), work_[5].view()};
  const auto keep_spare = [&](int d) {
    std::swap(values.at(d), spare.at(d));
    fill_halos(values.at(d));
  };

  depart(dt, from, to, values);
  for (const View<double>& component : values) fill_halos(component);
  for_each(stream_, cells_,
           UndoShift<2>{values.at(last),
                        values[0].stride.at(last),
                        {values.at(first), values.at(middle)},
                        {spare.at(first), spare.at(middle)}});
  keep_spare(first);
  keep_spare(middle);
  for_each(
      stream_, cells_,
      UndoShift<1>{
          values.at(middle), values[0].stride.at(middle), {values.at(first)}, {spare.at(first)}});
  keep_spare(first);
  make_splines(values, spare);
  return survey();
}

MovingVelocity Trajectories::moving_velocity() const {
  return {{velocities_[0].data(), with_halo(cells_, velocity_halo)},
          {velocities_[0].data(), velocities_[1].data(), velocities_[2].data()}};
}

Trajectories::Paths Trajectories::aim_paths(double dt, double from, double to) {
  if (!has_paths_) return {};
  const auto lap = site_.runtime.timers().time(Phase::trajectories, stream_);
  const double middle = (from + to) / 2;
  Paths paths;
  for (int half = 0; half < 2; ++half) {
    const double at_grid = half == 0 ? from : to;
    const auto per_speed = [&](int d) { return (middle - at_grid) * dt / grid_.spacing(d); };
    const auto& path = paths_.at(half);
    const LargestComponents largest = reduce(stream_, path.box(),
                                             AimPath{moving_velocity(),
                                                     weights_of_moments(at_grid),
                                                     weights_of_moments(middle),
                                                     {per_speed(0), per_speed(1), per_speed(2)},
                                                     path.view()});
    for (int d = 0; d < 3; ++d)
      paths.fastest.at(d) = std::max(paths.fastest.at(d), largest.of.at(d).value);
    paths.velocities.at(half) = reinterpret_cast<const float*>(path.data());
  }
  site_.runtime.comm().all_reduce(paths.fastest, Combine::maximum);
  return paths;
}

void Trajectories::depart(double dt, double from, double to, const Components& displacement) {
  const auto per_speed = [&](int d) { return (to - from) * dt / grid_.spacing(d); };
  const Depart kernel{
      moving_velocity(),
      {weights_of_moments(to), weights_of_moments((from + to) / 2), weights_of_moments(from)},
      {per_speed(0), per_speed(1), per_speed(2)},
      displacement};
  reduce_into(stream_, cells_, kernel, reinterpret_cast<Largest*>(travel_.data()));
}

// Each filter covers as much of the halo as the later ones will read.
void Trajectories::make_splines(const Components& values, const Components& spare) {
  const Box support = spline::support(cells_);
  Box box = with_halo(support, Prefilter::reach);
  for (int axis = 0; axis < 3; ++axis) {
    box = box.with(axis, support.first.at(axis), support.count.at(axis));
    for_each(stream_, box,
             Prefilter{axis == 1 ? spare : values, axis == 1 ? values : spare,
                       values[0].stride.at(axis)});
  }
  if (cells_.empty()) return;
  for (int d = 0; d < 3; ++d)
    shifts_.at(d) = {&spare.at(d)[support.first], support, spare[0].stride};
}

ShiftBounds Trajectories::survey() {
  const CoefficientBounds local = reduce(stream_, cells_, BoundCoefficients{shifts_});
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

Load Trajectories::load() const {
  Load load = velocity_to_blocks_.load() * 6;
  return load += halos_.load() * 6;
}

}  // namespace batchelor
