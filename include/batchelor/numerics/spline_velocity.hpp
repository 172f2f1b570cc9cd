// Prepares the velocity's spline for the sweeps, which finish interpolating it in registers. So the
// velocity is never stored at every point of a scalar's grid.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <type_traits>

#include "batchelor/device/buffer.hpp"
#include "batchelor/numerics/lines.hpp"
#include "batchelor/numerics/spline.hpp"

namespace batchelor {

// One component of the velocity, partly interpolated for the sweep along its own axis. Across
// planes it is already evaluated on the fine grid. Across lanes it still holds the coarse spline's
// coefficients. Along a line it is a spline with knots `spacing` = gcd(refine, 8) points apart, so
// that every segment of a line uses the same weights. An odd `refine` would then
// need a knot at every point. So its array keeps the coarse spline's coefficients along the line
// too, and each segment makes its own knots from them with `subdivide_segment`.
struct Knots {
  const void* data = nullptr;  // in the scalar's precision
  LineIndex stride;
  int refine = 1;
  int spacing = 1;

  template <class T>
  struct Line {
    const T* data;
    Index along_stride;
    Index lane_stride;
    std::array<T, 4> weights;

    // A knot is made from the coefficients of the four nearest coarse lanes, which are its taps.
    BATCHELOR_PORTABLE std::array<T, 4> taps(Index knot) const {
      const T* c = data + knot * along_stride;
      return {c[0], c[lane_stride], c[2 * lane_stride], c[3 * lane_stride]};
    }
    BATCHELOR_PORTABLE T weigh(const std::array<T, 4>& c) const {
      return spline::weigh(weights, c[0], c[1], c[2], c[3]);
    }
    BATCHELOR_PORTABLE T operator[](Index knot) const { return weigh(taps(knot)); }
  };

  // The knots of one line, times `scale`.
  template <class T>
  BATCHELOR_PORTABLE Line<T> line(int lane, Index plane, int scale = 1) const {
    const spline::Weights w = spline::weights(double(lane % refine) / refine);
    return {static_cast<const T*>(data) + plane * stride.plane + lane / refine * stride.lane,
            stride.along,
            stride.lane,
            {T(scale * w[0]), T(scale * w[1]), T(scale * w[2]), T(scale * w[3])}};
  }

  BATCHELOR_PORTABLE bool are_values() const { return refine == 1; }
  BATCHELOR_PORTABLE bool are_coarse() const { return spacing == 1 && refine > 1; }
  // How many coarse coefficients a segment may depend on. The first is number start / refine.
  static constexpr int most_coarse = 7;
  static constexpr int coarse_per_segment(int refine) {
    return refine == 3 ? most_coarse : refine == 5 ? 6 : 5;
  }
  static constexpr Index coarse_needed(Index points, int refine) {
    return (points - 1) / segment_points * segment_points / refine + coarse_per_segment(refine);
  }
  // How many times smaller than a field the array is.
  static constexpr Index thinning(Index refine) { return refine * stored_spacing(refine); }
  static constexpr Index stored_spacing(Index refine) {
    return refine % 2 == 1 ? refine : std::gcd(refine, segment_points);
  }

  // How many knots the first `points` of a line need, counted in whole segments.
  static constexpr Index needed(Index points, int spacing) {
    return coefficients_needed(points, spacing) - (spacing == 1 ? 3 : 0);
  }
  // The same for knots in KnotForm::coefficients.
  static constexpr Index coefficients_needed(Index points, int spacing) {
    return ceil_div(points, segment_points) * segment_points / spacing + 3;
  }
};

// Evaluates the spline on one segment. If the segment starts at point p, `knots` must point to knot
// number p / Spacing.
template <int Spacing, class T>
BATCHELOR_PORTABLE void refine_segment(const T* knots, T* values) {
  BATCHELOR_UNROLL
  for (int i = 0; i < segment_points; ++i) {
    const T* c = knots + i / Spacing;
    if constexpr (Spacing == 1) {
      values[i] = c[0];
    } else {
      values[i] =
          spline::weigh(spline::weights(double(i % Spacing) / Spacing), c[0], c[1], c[2], c[3]);
    }
  }
}

// A segment's part of a spline with a knot at every point.
template <class T>
struct DenseSegment {
  std::array<T, segment_points + 3> knots;  // from the point before the segment on
  std::array<T, segment_points> values;
};

// Subdivides the coarse spline on a segment that starts `phase` points into the cell of c[1]. The
// third difference of the dense knots is constant within each cell, so they follow by adding.
template <class Real, class T>
BATCHELOR_PORTABLE DenseSegment<T> subdivide_segment(const std::array<T, Knots::most_coarse>& c,
                                                     int phase, int refine) {
  const Real step = Real(1) / Real(refine);
  const T t = as<T>(Real(phase) * step);
  const T half = as<T>(0.5);
  const T sixth = as<T>(1.0 / 6);
  std::array<T, Knots::most_coarse - 2> second;
  BATCHELOR_UNROLL
  for (int k = 0; k < int(second.size()); ++k)
    second[k] = (c[k + 2] - c[k + 1]) - (c[k + 1] - c[k]);
  std::array<T, Knots::most_coarse - 3> third;
  BATCHELOR_UNROLL
  for (int k = 0; k < int(third.size()); ++k)
    third[k] = as<T>(step * step * step) * (second[k + 1] - second[k]);

  // The spline and its derivatives at the segment's start, first by cells and then by points.
  const T jerk = second[1] - second[0];
  const T slope_at_knot = half * (c[2] - c[0]);
  const T value = multiply_add(
      t, multiply_add(t, multiply_add(t, sixth * jerk, half * second[0]), slope_at_knot),
      multiply_add(sixth, second[0], c[1]));
  const T slope =
      as<T>(step) * multiply_add(t, multiply_add(t, half * jerk, second[0]), slope_at_knot);
  T curvature = as<T>(step * step) * multiply_add(t, jerk, second[0]);

  DenseSegment<T> dense;
  T rise = multiply_add(half, curvature, slope);  // to the next knot
  dense.knots[1] = value - sixth * curvature;
  dense.knots[0] = dense.knots[1] - (rise - curvature);
  BATCHELOR_UNROLL
  for (int i = 0; i < segment_points; ++i) {
    dense.values[i] = multiply_add(sixth, curvature, dense.knots[i + 1]);
    dense.knots[i + 2] = dense.knots[i + 1] + rise;
    T change = third[0];
    BATCHELOR_UNROLL
    for (int cell = 1; 3 * cell <= i + 2; ++cell)
      change = phase + i >= cell * refine ? third[cell] : change;
    curvature += change;
    rise += curvature;
  }
  dense.knots.back() = dense.knots[segment_points + 1] + rise;
  return dense;
}

// The same for the segment at `start` of a line whose coarse coefficients are all at hand.
template <class Real, class T>
DenseSegment<T> subdivide_at(const T* line, Index start, int refine) {
  std::array<T, Knots::most_coarse> coarse{};
  std::copy_n(line + start / refine, Knots::coarse_per_segment(refine), coarse.begin());
  return subdivide_segment<Real>(coarse, int(start % refine), refine);
}

// Calls work(std::integral_constant<int, spacing>), so that the spacing is known at compile time.
template <class Work>
void with_spacing(int spacing, const Work& work) {
  if (spacing == 8) {
    work(std::integral_constant<int, 8>{});
  } else if (spacing == 4) {
    work(std::integral_constant<int, 4>{});
  } else if (spacing == 2) {
    work(std::integral_constant<int, 2>{});
  } else {
    work(std::integral_constant<int, 1>{});
  }
}

// If `refine` is one, the sweeps want the spline's values at the points. The passes of a long step
// need its derivatives too, so they want its coefficients whatever `refine` is.
enum class KnotForm : std::uint8_t { values_if_dense, coefficients };

// Makes the knots of one component on one block of a fine grid, in an array that the caller owns.
class ComponentKnots {
 public:
  ComponentKnots(const Box& cells, Index refine, int axis,
                 KnotForm form = KnotForm::values_if_dense);

  const Box& box() const { return box_; }  // of the array
  // The spline's coefficients must cover spline::support(cells), and have no base.
  void make(const ConstRealView& coefficients, const RealView& array, Stream& stream) const;
  Knots knots(const RealView& array) const;

 private:
  Box cells_;
  int axis_;
  int refine_;
  int stored_spacing_;  // of the knots in the array
  bool are_values_;     // and not coefficients
  Box box_;
};

// Holds the knots of all three components on one block of a fine grid. For refine 8 they take 3/64
// of the memory of one field.
class SplineVelocity {
 public:
  SplineVelocity(Device& device, const Box& cells, Index refine,
                 Precision precision = Precision::fp64, KnotForm form = KnotForm::values_if_dense);

  // Makes the knots from the spline's coefficients, which must cover spline::support(cells).
  template <class Component>
  void update(const std::array<Component, 3>& coefficients, Stream& stream) {
    for (int d = 0; d < 3; ++d)
      components_.at(d).make(coefficients.at(d), knots_.at(d).view(), stream);
  }
  // If `refine` is one, this can replace `update`. It copies the velocity's values on the cells.
  void take_values(const std::array<View<const double>, 3>& values, Stream& stream);
  Knots knots(int axis) const;

 private:
  Box cells_;
  std::array<ComponentKnots, 3> components_;
  std::array<RealField, 3> knots_;
};

}  // namespace batchelor
