#pragma once

#include "batchelor/numerics/spline_velocity.hpp"
#include "batchelor/scalar/tiles/tile_map.hpp"

namespace batchelor::tiled {

// The shift of a pass, in points of the scalar's grid, straight from its spline on the flow's.
class Shift {
 public:
  // `coefficients` are in cells, on spline::support of the whole grid.
  Shift(const ConstRealView& coefficients, int axis, Index refine)
      : coefficients_(coefficients),
        stride_(by_lines(axis, coefficients.stride)),
        refine_(int(refine)) {}

  // The spline along one line of the scalar's grid.
  template <class T>
  class Line {
   public:
    BATCHELOR_PORTABLE Line(const Shift& shift, int lane, int plane)
        : shift_(shift),
          first_(lane / shift.refine_ * shift.stride_.lane +
                 plane / shift.refine_ * shift.stride_.plane),
          across_lanes_(shift.weights_at<T>(lane)),
          across_planes_(shift.weights_at<T>(plane)) {}

    BATCHELOR_PORTABLE T at(int point) const {
      const int cell = point / shift_.refine_;
      return spline::weigh(shift_.weights_at<T>(point), coefficient(cell), coefficient(cell + 1),
                           coefficient(cell + 2), coefficient(cell + 3));
    }

    // The knots of the segments of the tile that begins at `start`, with one at every point.
    BATCHELOR_PORTABLE std::array<DenseSegment<T>, 2> segments(int start) const {
      static_assert(tile_side == 2 * segment_points);
      const int refine = shift_.refine_;
      std::array<DenseSegment<T>, 2> found;
      std::array<T, Knots::most_coarse> coarse{};
      int known = 0;
      BATCHELOR_UNROLL
      for (int n = 0; n < 2; ++n) {
        const int first = start + n * segment_points;
        if (first / refine != start / refine) known = 0;
        const int needed = (first % refine + segment_points - 1) / refine + 4;
        BATCHELOR_UNROLL
        for (int k = 0; k < Knots::most_coarse; ++k) {
          if (k >= known && k < needed) coarse[k] = coefficient(first / refine + k);
        }
        known = needed;
        found[n] = subdivide_segment<T>(coarse, first % refine, refine);
      }
      return found;
    }

   private:
    BATCHELOR_PORTABLE T coefficient(int number) const {
      const LineIndex& stride = shift_.stride_;
      const auto weigh = [&](const auto* data) {
        T sum = 0;
        BATCHELOR_UNROLL
        for (int plane = 0; plane < 4; ++plane) {
          const auto* c = data + first_ + number * stride.along + plane * stride.plane;
          sum = multiply_add(across_planes_[plane],
                             spline::weigh(across_lanes_, T(c[0]), T(c[stride.lane]),
                                           T(c[2 * stride.lane]), T(c[3 * stride.lane])),
                             sum);
        }
        return T(shift_.refine_) * sum;
      };
      const ConstRealView& all = shift_.coefficients_;
      return all.precision == Precision::fp32 ? weigh(static_cast<const float*>(all.data))
                                              : weigh(static_cast<const double*>(all.data));
    }

    const Shift& shift_;
    Index first_;
    std::array<T, 4> across_lanes_;
    std::array<T, 4> across_planes_;
  };

  // Those knots for one of a tile's lines.
  template <class T>
  BATCHELOR_PORTABLE std::array<DenseSegment<T>, 2> segments(const LineIndex& tile,
                                                             int line) const {
    return Line<T>(*this, int(tile.lane) * tile_side + line % tile_side,
                   int(tile.plane) * tile_side + line / tile_side)
        .segments(int(tile.along) * tile_side);
  }

  // Calls visit(shift) at points of a tile that lie no more than a cell apart, from corner to
  // corner. Between them the shift passes their extremes by less than this many points.
  static constexpr int most_overshoot = 2;
  template <class Visit>
  BATCHELOR_PORTABLE void sample(const LineIndex& tile, const Visit& visit) const {
    const int gaps = (tile_side - 2) / refine_ + 1;
    const auto point = [&](Index of_tile, int n) {
      return int(of_tile) * tile_side + n * (tile_side - 1) / gaps;
    };
    for (int plane = 0; plane <= gaps; ++plane) {
      for (int lane = 0; lane <= gaps; ++lane) {
        const Line<float> line(*this, point(tile.lane, lane), point(tile.plane, plane));
        for (int n = 0; n <= gaps; ++n) visit(line.at(point(tile.along, n)));
      }
    }
  }

  BATCHELOR_PORTABLE float at_middle_of(const LineIndex& tile) const {
    const auto middle = [](Index of_tile) { return int(of_tile) * tile_side + tile_side / 2; };
    return Line<float>(*this, middle(tile.lane), middle(tile.plane)).at(middle(tile.along));
  }

 private:
  template <class T>
  BATCHELOR_PORTABLE std::array<T, 4> weights_at(int point) const {
    return spline::weights<T>(T(point % refine_) / T(refine_));
  }

  ConstRealView coefficients_;
  LineIndex stride_;
  int refine_;
};

}  // namespace batchelor::tiled
