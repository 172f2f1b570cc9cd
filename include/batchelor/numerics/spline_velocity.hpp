// Prepares the velocity's spline for the sweeps, which finish interpolating it in registers. So the
// velocity is never stored at every point of a scalar's grid.
#pragma once

#include <array>
#include <type_traits>

#include "batchelor/device/buffer.hpp"
#include "batchelor/numerics/lines.hpp"
#include "batchelor/numerics/spline.hpp"

namespace batchelor {

// One component of the velocity, partly interpolated for the sweep along its own axis. Across
// planes it is already evaluated on the fine grid. Across lanes it still holds the coarse spline's
// coefficients. Along a line it is a spline with knots `spacing` = gcd(refine, 8) points apart, so
// that every segment of a line uses the same weights. If `spacing` is one, no interpolation along
// the line remains, and if `refine` is one, none across the lanes remains either.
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

// Where the knots are one point apart, the sweeps want the spline's values there. The passes of a
// long step need its derivatives too, so they want its coefficients whatever the spacing.
enum class KnotForm : std::uint8_t { values_if_dense, coefficients };

// Makes the knots of one component on one block of a fine grid, in an array that the caller owns.
class ComponentKnots {
 public:
  ComponentKnots(const Box& cells, Index refine, int axis,
                 KnotForm form = KnotForm::values_if_dense);

  const Box& box() const { return box_; }  // of the array
  // The spline's coefficients must cover spline::support(cells).
  void make(const View<const double>& coefficients, const RealView& array, Stream& stream) const;
  Knots knots(const RealView& array) const;

 private:
  Box cells_;
  int axis_;
  int refine_;
  int spacing_;
  bool values_along_;  // and not coefficients
  Box box_;
};

// Holds the knots of all three components on one block of a fine grid. For refine 8 they take 3/64
// of the memory of one field.
class SplineVelocity {
 public:
  SplineVelocity(Device& device, const Box& cells, Index refine,
                 Precision precision = Precision::fp64, KnotForm form = KnotForm::values_if_dense);

  // Makes the knots from the spline's coefficients, which must cover spline::support(cells).
  void update(const std::array<View<const double>, 3>& coefficients, Stream& stream);
  // If `refine` is one, this can replace `update`. It copies the velocity's values on the cells.
  void take_values(const std::array<View<const double>, 3>& values, Stream& stream);
  Knots knots(int axis) const;

 private:
  Box cells_;
  std::array<ComponentKnots, 3> components_;
  std::array<RealField, 3> knots_;
};

}  // namespace batchelor
