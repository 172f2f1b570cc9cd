#include "batchelor/numerics/spline_velocity.hpp"

#include <numeric>

#include "batchelor/device/box_copy.hpp"
#include "batchelor/device/for_each.hpp"

namespace batchelor {
namespace {

// For one knot of one coarse lane, evaluates the spline on the fine planes of a few cells. Those
// share most of their coefficients, which are thus read less often.
template <class T, int Axis>
struct RefinePlanes {
  static constexpr int plane_axis = LineAxes(Axis).plane;
  static constexpr int cells_together = 4;
  using Planes = std::array<T, cells_together + 3>;

  View<const T> coefficients;  // index zero is the one before the first cell
  RealView knots;
  int refine;
  int spacing;

  BATCHELOR_PORTABLE void operator()(Index3 i) const {
    const Index first_cell = i[plane_axis] * cells_together;
    const Index cells = coefficients.box.count[plane_axis] - 3 - first_cell;
    i[plane_axis] = first_cell;
    const Planes c = subdivide(i, cells);
    i[plane_axis] = first_cell * refine;
    const Index apart = knots.stride[plane_axis];
    const T step = T{1} / T(refine);
    Index place = knots.place(i);
    for (int phase = 0; phase < refine; ++phase, place += apart) {
      const std::array w = spline::weights<T>(T(phase) * step);
      BATCHELOR_UNROLL
      for (int n = 0; n < cells_together; ++n) {
        if (n < cells)
          knots.at(place + apart * refine * n) =
              spline::weigh(w, c[n], c[n + 1], c[n + 2], c[n + 3]);
      }
    }
  }

  // Returns one knot of the subdivided spline along the line, in the planes from i on. Clamping the
  // index is harmless: a coefficient out of range either has no weight, or only affects the padding
  // of the last segment.
  BATCHELOR_PORTABLE Planes subdivide(Index3 i, Index cells) const {
    const auto planes = [&](Index number) {
      i[Axis] = std::clamp<Index>(number, 0, coefficients.box.count[Axis] - 1);
      const T* first = &coefficients[i];
      Planes c{};
      BATCHELOR_UNROLL
      for (int j = 0; j < int(c.size()); ++j) {
        if (j < cells + 3) c[j] = first[j * coefficients.stride[plane_axis]];
      }
      return c;
    };
    const int knot = int(i[Axis]);
    if (spacing == refine) return planes(knot);
    const int point = (knot - 1) * spacing + refine;
    const int first = point / refine - 1;
    const spline::Weights w =
        spline::subdivision_weights(double(point % refine) / refine, double(spacing) / refine);
    const std::array near{planes(first), planes(first + 1), planes(first + 2), planes(first + 3)};
    Planes found{};
    BATCHELOR_UNROLL
    for (int j = 0; j < int(found.size()); ++j)
      found[j] = spline::weigh(w, near[0][j], near[1][j], near[2][j], near[3][j]);
    return found;
  }
};

// Evaluates the spline at a point of the flow's own grid.
struct EvaluateAtKnot {
  ConstRealView coefficients;
  RealView values;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const auto smooth = [](const auto& at) { return (at(-1) + 4 * at(0) + at(1)) * (1.0 / 6); };
    const Index place = coefficients.place(i);
    const Index3& stride = coefficients.stride;
    values[i] = smooth([&](Index z) {
      return smooth([&](Index y) {
        return smooth([&](Index x) {
          return coefficients.at(place + x * stride[0] + y * stride[1] + z * stride[2]);
        });
      });
    });
  }
};

}  // namespace

ComponentKnots::ComponentKnots(const Box& cells, Index refine, int axis, KnotForm form)
    : cells_(cells),
      axis_(axis),
      refine_(int(refine)),
      stored_spacing_(int(Knots::stored_spacing(refine))),
      are_values_(refine == 1 && form == KnotForm::values_if_dense) {
  if (cells.empty()) return;
  const LineAxes axes(axis);
  const Index points = cells.count[axes.along] * refine;
  if (refine > 1 && refine % 2 == 1) {
    box_.count[axes.along] = Knots::coarse_needed(points, refine_);
  } else {
    box_.count[axes.along] = are_values_ ? Knots::needed(points, stored_spacing_)
                                         : Knots::coefficients_needed(points, stored_spacing_);
  }
  box_.count[axes.lane] = (are_values_ ? cells : spline::support(cells)).count[axes.lane];
  box_.count[axes.plane] = cells.count[axes.plane] * refine;
}

void ComponentKnots::make(const ConstRealView& coefficients, const RealView& array,
                          Stream& stream) const {
  if (are_values_) {
    for_each(stream, cells_, EvaluateAtKnot{coefficients, array.relabelled(cells_)});
    return;
  }
  const auto refine_planes = [&]<int Axis>(std::integral_constant<int, Axis>) {
    const int plane = LineAxes(Axis).plane;
    with_precision(coefficients.precision, [&]<class T>(T /*zero*/) {
      using Kernel = RefinePlanes<T, Axis>;
      for_each(stream, box_.with(plane, 0, ceil_div(cells_.count[plane], Kernel::cells_together)),
               Kernel{coefficients.relabelled({{}, coefficients.box.count}).template typed<T>(),
                      array, refine_, stored_spacing_});
    });
  };
  if (axis_ == 0) refine_planes(std::integral_constant<int, 0>{});
  if (axis_ == 1) refine_planes(std::integral_constant<int, 1>{});
  if (axis_ == 2) refine_planes(std::integral_constant<int, 2>{});
}

Knots ComponentKnots::knots(const RealView& array) const {
  return {array.data, by_lines(axis_, array.stride), refine_, std::gcd(refine_, segment_points)};
}

SplineVelocity::SplineVelocity(Device& device, const Box& cells, Index refine, Precision precision,
                               KnotForm form)
    : cells_(cells),
      components_{{{cells, refine, 0, form}, {cells, refine, 1, form}, {cells, refine, 2, form}}} {
  for (int d = 0; d < 3; ++d) knots_.at(d) = {device, components_.at(d).box(), precision};
}

void SplineVelocity::take_values(const std::array<View<const double>, 3>& values, Stream& stream) {
  BoxCopies copies(stream);
  for (int d = 0; d < 3; ++d)
    copies.add(values.at(d), knots_.at(d).view().relabelled(cells_), cells_);
  copies.launch();
}

Knots SplineVelocity::knots(int axis) const {
  return components_.at(axis).knots(knots_.at(axis).view());
}

}  // namespace batchelor
