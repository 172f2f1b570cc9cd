// The arithmetic of a pass, on one segment of a line. The drivers for the GPU and the CPU share it,
// and differ in how they make and hold CCD's coefficients. T is the number, or the vector of
// numbers on neighbouring lines, that a driver computes with, and Real is the scalar's precision.
#pragma once

#include <cmath>

#include "batchelor/numerics/ccd_interpolation.hpp"
#include "batchelor/scalar/semi_lagrangian/pass.hpp"

namespace batchelor {

// The two tuned drivers behind run_pass.
template <class Real>
Index pass_on_cpu(const Pass& pass);
template <class Real>
Index pass_on_gpu(Stream& stream, const Pass& pass);

// A pass's constants, in the scalar's precision.
template <class Real>
struct PassWeights {
  Real diffusion;
  // Half of the diffusion belongs after the shift s. Seen from the departure point, that half
  // drifts by (a / 2) s'', where a is the diffusion number. So the drift is added to the shift.
  Real drift;  // for a unit second difference of the knots
  Real rise;
  Real offset;
  Real calm_difference;  // no ripples are removed where no two knots differ by more than this
  bool with_flux;

  explicit PassWeights(const Pass& pass)
      : diffusion(Real(pass.diffusion)),
        drift(Real(pass.diffusion / (2 * pass.shift.spacing * pass.shift.spacing))),
        rise(Real(pass.rise)),
        offset(Real(pass.offset)),
        calm_difference(Real(2.5 * pass.diffusion * pass.shift.spacing)),
        with_flux(pass.with_flux) {}
};

// The spline of the shift between two knots that are `Spacing` points apart. Its members take the
// number of a point from the first of them.
template <class T, int Spacing>
class ShiftBetweenKnots {
 public:
  // `knots` are the four nearest.
  BATCHELOR_PORTABLE explicit ShiftBetweenKnots(const T* knots)
      : knot_(knots[1]),
        slope_(as<T>(0.5 / Spacing) * (knots[2] - knots[0])),
        second_((knots[2] - knots[1]) - (knots[1] - knots[0])),
        third_(((knots[3] - knots[2]) - (knots[2] - knots[1])) - second_) {}

  // The shift, plus `drift` times its second derivative by knots.
  template <class Real>
  BATCHELOR_PORTABLE T shift(int point, Real drift) const {
    const T at_knot = multiply_add(as<T>(drift + Real(1.0 / 6)), second_, knot_);
    if (point == 0) return at_knot;
    const double t = double(point) / Spacing;
    const T slope = multiply_add(as<T>(drift * Real(1.0 / Spacing)), third_, slope_);
    return multiply_add(
        as<T>(t * t * t / 6), third_,
        multiply_add(as<T>(t * t / 2), second_, multiply_add(as<T>(point), slope, at_knot)));
  }

  // The slope of the shift, which is J - 1 if the pass stretches the line by the factor J.
  BATCHELOR_PORTABLE T strain(int point) const {
    if (point == 0) return slope_;
    const double t = double(point) / Spacing;
    return multiply_add(as<T>(t * t / (2 * Spacing)), third_,
                        multiply_add(as<T>(t / Spacing), second_, slope_));
  }

 private:
  T knot_;
  T slope_;   // by points
  T second_;  // these two are differences of the knots
  T third_;
};

BATCHELOR_PORTABLE bool any_of(bool condition) { return condition; }

// Makes the new values of one segment. `Line` gives CCD's coefficients along the line:
// `line.read(first, c)` fills the array c from `first` points after the segment's start, and
// `line.read(first, shift, c)` adds a shift, which is a T that holds whole numbers.
template <class T, class Real, int Spacing, int Points = segment_points>
class SegmentPass {
 public:
  using Values = std::array<T, Points>;
  static constexpr int knot_count = Points / Spacing + 3;

  // The knots are in points of the scalar's grid. Only the first `points` of the segment count in
  // the sums, since the rest lie beyond the end of the line.
  BATCHELOR_PORTABLE SegmentPass(const PassWeights<Real>& weights,
                                 const std::array<T, knot_count>& knots, int points)
      : weights_(weights), knots_(knots), points_(points) {}

  BATCHELOR_PORTABLE T shift(int i) const {
    return spline_at(i).shift(i % Spacing, weights_.drift);
  }

  BATCHELOR_PORTABLE T strain_at(int i) const { return spline_at(i).strain(i % Spacing); }

  // It shows `see` the coefficients round each departure point, as see(i, c, fraction of the cell).
  template <class Line, class See>
  BATCHELOR_PORTABLE Values new_phi(const Line& line, const See& see) const {
    Values phi;
    BATCHELOR_UNROLL
    for (int i = 0; i < Points; ++i) phi[i] = departure_value(line, i, strain_at(i), see);
    if (is_strained()) remove_ripples(line, phi);
    return phi;
  }

  // Returns theta, and adds to the sums.
  template <class Line>
  BATCHELOR_PORTABLE Values run(const Line& line, bool with_budgets, PassSums<T>& sums) const {
    Values strain;
    BATCHELOR_UNROLL
    for (int i = 0; i < Points; ++i) strain[i] = strain_at(i);
    if (with_budgets) sum_dissipation(line, strain, sums);
    Values phi = new_phi(line, [](const auto&... /*seen*/) {});
    if (weights_.with_flux) sum_production(phi, sums);
    sum_phi(phi, sums);
    BATCHELOR_UNROLL
    for (T& value : phi) value += as<T>(weights_.offset);
    return phi;
  }

 private:
  // Nearly all segments are whole, and they are spared a branch at each point.
  template <class Work>
  BATCHELOR_PORTABLE void for_points_on_line(const Work& work) const {
    if (points_ >= Points) {
      BATCHELOR_UNROLL
      for (int i = 0; i < Points; ++i) work(i);
    } else {
      BATCHELOR_UNROLL
      for (int i = 0; i < Points - 1; ++i) {
        if (i < points_) work(i);
      }
    }
  }

  BATCHELOR_PORTABLE ShiftBetweenKnots<T, Spacing> spline_at(int i) const {
    return ShiftBetweenKnots<T, Spacing>(&knots_[i / Spacing]);
  }

  // The half of the diffusion that belongs after the shift is stretched by J^2, so the spread is
  // a (1 + J^2).
  template <class Line, class See>
  BATCHELOR_PORTABLE T departure_value(const Line& line, int i, T strain, const See& see) const {
    using std::floor;
    const T s = shift(i);
    const T whole = floor(s);
    const T twice_a = as<T>(2 * weights_.diffusion);
    const T spread =
        multiply_add(multiply_add(as<T>(weights_.diffusion), strain, twice_a), strain, twice_a);
    std::array<T, 8> c;
    line.read(i - 3, whole, c);
    see(i, c, s - whole);
    return multiply_add(as<T>(weights_.rise), s, ccd::interpolate(c, s - whole, spread));
  }

  BATCHELOR_PORTABLE bool is_strained() const {
    using std::abs;
    bool strained = false;
    BATCHELOR_UNROLL
    for (int k = 0; k + 1 < knot_count; ++k) {
      strained |= any_of(abs(knots_[k + 1] - knots_[k]) > as<T>(weights_.calm_difference));
    }
    return strained;
  }

  // A stagnation point that stays in one place amplifies the shortest waves. So where the strain
  // outruns the diffusion, a share 4 |J - 1| - 10 a of them is removed. The share fades to zero
  // half-way between two points, which keeps the result continuous in the shift.
  template <class Line>
  BATCHELOR_PORTABLE void remove_ripples(const Line& line, Values& phi) const {
    using std::abs, std::floor, std::max, std::min;
    BATCHELOR_UNROLL
    for (int i = 0; i < Points; ++i) {
      const T share = multiply_add(as<T>(4), abs(strain_at(i)), as<T>(-10 * weights_.diffusion));
      if (!any_of(share > T{})) continue;
      const T s = shift(i);
      const T nearest = floor(s + as<T>(0.5));
      const T fade = multiply_add(as<T>(-2), abs(s - nearest), as<T>(1));
      std::array<T, 9> c;
      line.read(i - 4, nearest, c);
      phi[i] -= min(max(share, T{}), as<T>(1)) * fade * ccd::shortest_waves(&c[4]);
    }
  }

  // Clean fluid has one value at many points, whose errors of rounding would all have one sign. So
  // the segment is summed in pairs, and added with Kahan's compensation.
  BATCHELOR_PORTABLE void sum_phi(Values phi, PassSums<T>& sums) const {
    if (points_ < Points) [[unlikely]] {
      BATCHELOR_UNROLL
      for (int i = 1; i < Points; ++i) phi[i] = i < points_ ? phi[i] : T{};
    }
    BATCHELOR_UNROLL
    for (const T& value : phi) sums.phi_squared = multiply_add(value, value, sums.phi_squared);
    BATCHELOR_UNROLL
    for (int apart = 1; apart < Points; apart *= 2) {
      BATCHELOR_UNROLL
      for (int i = 0; i < Points; i += 2 * apart) phi[i] += phi[i + apart];
    }
    const T part = phi[0] + sums.rest_of_phi;
    const T total = sums.phi + part;
    sums.rest_of_phi = part - (total - sums.phi);
    sums.phi = total;
  }

  // A pass turns the slope f' into J f' + rise (J - 1), on a line that is 1 / J times as long.
  template <class Line>
  BATCHELOR_PORTABLE void sum_dissipation(const Line& line, const Values& strain,
                                          PassSums<T>& sums) const {
    std::array<T, Points + 6> c;
    line.read(-3, c);
    constexpr double unit = ccd::first_derivative_unit;
    constexpr double curvature_unit = ccd::second_derivative_unit;
    const T rise = as<T>(weights_.rise * Real(1 / unit));
    T slopes{};
    T curvatures{};
    for_points_on_line([&](int i) {
      const T slope = ccd::first_derivative(&c[i + 3]);
      const T curvature = ccd::second_derivative(&c[i + 3]);
      const T stretched = multiply_add(strain[i], multiply_add(as<T>(0.5), slope, rise), slope);
      slopes = multiply_add(slope, stretched, slopes);
      curvatures = multiply_add(curvature, curvature, curvatures);
    });
    sums.slope_squared = multiply_add(as<T>(unit * unit), slopes, sums.slope_squared);
    sums.curvature_squared =
        multiply_add(as<T>(curvature_unit * curvature_unit), curvatures, sums.curvature_squared);
  }

  // Half-way along its path, the fluid of a point fills (1 + J) / 2 of a cell. The production
  // must leave out both the drift and half of the diffusion in the result. Summed by parts, the
  // second is equal to the first.
  BATCHELOR_PORTABLE void sum_production(const Values& phi, PassSums<T>& sums) const {
    for_points_on_line([&](int i) {
      const T s = spline_at(i).shift(i % Spacing, -weights_.drift);
      const T length = multiply_add(as<T>(0.5), strain_at(i), as<T>(1));
      const T midway = length * multiply_add(as<T>(weights_.rise / -2), s, phi[i]);
      sums.shift_times_phi = multiply_add(s, midway, sums.shift_times_phi);
      sums.shift = multiply_add(s, length, sums.shift);
      sums.midway_phi += midway;
    });
  }

  const PassWeights<Real>& weights_;
  const std::array<T, knot_count>& knots_;
  int points_;
};

}  // namespace batchelor
