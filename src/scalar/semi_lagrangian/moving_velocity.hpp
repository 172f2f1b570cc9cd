// The velocity at any place near a block and at any time of a step, from its splines at three
// moments, and the kernels that follow the fluid through it. T is the trajectories' precision.
#pragma once

#include "batchelor/device/reduce.hpp"
#include "batchelor/numerics/spline.hpp"
#include "factoring.hpp"

namespace batchelor {

// The velocity at a fraction of the step is the sum of its three moments with these weights.
template <class T>
Triple<T> weights_of_moments(double t) {
  return {T((1 - t) * (1 - 2 * t)), T(4 * t * (1 - t)), T(t * (2 * t - 1))};
}

// A value, and its derivatives by cells along each axis.
template <class T>
struct Sloped {
  T value;
  Triple<T> slope;
};

template <class T>
struct MovingVelocity {
  View<const T> layout;      // of the first component of every moment
  Triple<const T*> moments;  // the components follow each other in memory

  BATCHELOR_PORTABLE Index place(const Index3& i) const { return &layout[i] - layout.data; }

  // The velocity at `distance` cells from the point that has this place in the arrays. Three taps
  // along each axis will do if that distance is zero. The compiler drops the work for the slopes
  // wherever they are not used.
  template <int Taps = 4>
  BATCHELOR_PORTABLE Triple<Sloped<T>> at(Index place, const Triple<T>& distance,
                                          const Triple<T> time) const {
    Triple<Weights> weights;
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      const T held = within_travel(distance[d]);
      const T whole = std::floor(held);
      weights[d] = {spline::weights<T>(held - whole), spline::slope_weights<T>(held - whole)};
      place += (int(whole) - 1) * layout.stride[d];
    }
    Triple<Sloped<T>> u{};
    BATCHELOR_DO_NOT_UNROLL
    for (int moment = 0; moment < 3; ++moment) {
      const T weight = moment == 0 ? time[0] : moment == 1 ? time[1] : time[2];
      if (weight == 0) continue;
      const T* c = (moment == 0 ? moments[0] : moment == 1 ? moments[1] : moments[2]) + place;
      BATCHELOR_UNROLL
      for (int d = 0; d < 3; ++d) {
        const Sloped<T> part = evaluate<Taps>(weights, c + d * layout.box.volume());
        u[d].value += weight * part.value;
        BATCHELOR_UNROLL
        for (int e = 0; e < 3; ++e) u[d].slope[e] += weight * part.slope[e];
      }
    }
    return u;
  }

  struct Weights {
    std::array<T, 4> value;
    std::array<T, 4> slope;
  };

  template <int Taps>
  BATCHELOR_PORTABLE Sloped<T> evaluate(const Triple<Weights>& w, const T* corner) const {
    const auto add = [](T& sum, T weight, T term) { sum = std::fma(weight, term, sum); };
    Sloped<T> sum{};
    BATCHELOR_UNROLL
    for (int z = 0; z < Taps; ++z) {
      Sloped<T> plane{};
      BATCHELOR_UNROLL
      for (int y = 0; y < Taps; ++y) {
        const T* c = corner + z * layout.stride[2] + y * layout.stride[1];
        const T last = Taps > 3 ? c[3] : T{};
        const T row = spline::weigh(w[0].value, c[0], c[1], c[2], last);
        add(plane.value, w[1].value[y], row);
        add(plane.slope[0], w[1].value[y], spline::weigh(w[0].slope, c[0], c[1], c[2], last));
        add(plane.slope[1], w[1].slope[y], row);
      }
      add(sum.value, w[2].value[z], plane.value);
      add(sum.slope[0], w[2].value[z], plane.slope[0]);
      add(sum.slope[1], w[2].value[z], plane.slope[1]);
      add(sum.slope[2], w[2].slope[z], plane.value);
    }
    return sum;
  }
};

// Integrates backwards from a point by classical Runge-Kutta, and returns the furthest that any
// stage goes along an axis. The two stages at the middle of the step lie so near each other that
// the second is found from the first and its slopes. That keeps the order, and saves many reads.
template <class T>
struct Depart {
  MovingVelocity<T> velocity;
  Triple<Triple<T>> times;    // weights of the moments at the end, middle and start
  Triple<T> cells_per_speed;  // dt / h
  Triple<View<T>> displacement;

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const {
    const Index place = velocity.place(i);
    Largest travel;
    // The displacement that a velocity would make in that share of the step.
    const auto back = [&](const Triple<Sloped<T>>& u, T share) {
      Triple<T> distance;
      BATCHELOR_UNROLL
      for (int d = 0; d < 3; ++d) {
        distance[d] = -share * cells_per_speed[d] * u[d].value;
        travel.merge(Largest{std::fabs(distance[d])});
      }
      return distance;
    };
    const auto first = velocity.template at<3>(place, {}, times[0]);
    const Triple<T> second_place = back(first, 0.5);
    const auto second = velocity.at(place, second_place, times[1]);
    const Triple<T> third_place = back(second, 0.5);
    auto third = second;
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      BATCHELOR_UNROLL
      for (int e = 0; e < 3; ++e)
        third[d].value += second[d].slope[e] * (third_place[e] - second_place[e]);
    }
    auto mean = velocity.at(place, back(third, 1), times[2]);
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      mean[d].value = T(1.0 / 6) * (first[d].value + mean[d].value) +
                      T(1.0 / 3) * (second[d].value + third[d].value);
    }
    const Triple<T> total = back(mean, 1);
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) displacement[d][i] = total[d];
    return travel;
  }
};

struct LargestComponents {
  Triple<Largest> of;

  BATCHELOR_PORTABLE void merge(const LargestComponents& other) {
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) of[d].merge(other.of[d]);
  }
};

// A straight path leaves the true one by half of the acceleration times the square of the time. So
// it is given the velocity that the fluid has a third of the way along, which makes it right on
// average.
template <class T>
struct AimPath {
  MovingVelocity<T> velocity;
  Triple<T> at_grid;  // the weights of the moments when the fluid is at the grid's points
  Triple<T> at_middle;
  Triple<T> cells_per_speed;  // on the way to the middle of the step
  View<std::array<float, 4>> path;

  BATCHELOR_PORTABLE LargestComponents operator()(const Index3& i) const {
    constexpr T furthest = 1.99;  // from the edge of the spline's support, within the halo
    const Index place = velocity.place(i);
    const auto own = velocity.template at<3>(place, {}, at_grid);
    Triple<T> distance{};
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d)
      distance[d] = std::fmax(-furthest, std::fmin(furthest, cells_per_speed[d] * own[d].value));
    const auto later = velocity.at(place, distance, at_middle);
    std::array<float, 4> aim{};
    LargestComponents largest;
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      T coefficient = (later[d].value - own[d].value) / 3;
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

// The largest derivative of the velocity's spline at a point of the flow's grid, at the start.
template <class T>
struct SteepestGradient {
  MovingVelocity<T> velocity;
  Triple<T> per_cell;  // 1 / h

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const {
    const Index place = velocity.place(i);
    Largest largest;
    for (const Sloped<T>& component : velocity.template at<3>(place, {}, {1, 0, 0})) {
      BATCHELOR_UNROLL
      for (int d = 0; d < 3; ++d)
        largest.merge(Largest{std::fabs(component.slope[d]) * per_cell[d]});
    }
    return largest;
  }
};

}  // namespace batchelor
