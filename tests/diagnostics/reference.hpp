// The fields of sample.hpp on the host, and plain ways to take their statistics.
#pragma once

#include <numbers>

#include "sample.hpp"

namespace batchelor::testing {

using Array = HostField<double>;
inline constexpr int none = Waves::no_slope;
inline constexpr Grid flow_grid = Waves::grid;
inline constexpr Grid fine_grid = flow_grid.refined(fine);
inline constexpr double kappa = viscosity / 4;

inline double total(const Values& values) {
  return double(std::accumulate(values.begin(), values.end(), 0.0L));
}
inline double mean(const Array& field) { return total(field.values) / double(field.box.volume()); }

template <class Function>
double mean(const Grid& grid, const Function& function) {
  return mean(Array(grid.box(), function));
}

inline void append_moments(Values& all, const Array& field, int max_order = 8) {
  for (int p = 0; p <= max_order; ++p) {
    all.push_back(mean({field.box, [&](const Index3& i) { return std::pow(field[i], p); }}));
  }
}

template <class Function>
Array centred(const Grid& grid, const Function& function) {
  const double origin = mean(grid, function);
  return {grid.box(), [&](const Index3& i) { return function(i) - origin; }};
}

inline HostField<std::complex<double>> fourier(const Array& field) {
  HostField<std::complex<double>> modes(field.box, [&](const Index3& i) { return field[i]; });
  for (int d = 0; d < 3; ++d) {
    const Index n = field.box.count[d];
    modes = {field.box, [&](Index3 i) {
               const Index m = i[d];
               std::complex<double> sum;
               for (i[d] = 0; i[d] < n; ++i[d]) {
                 sum += modes[i] * std::polar(1.0, -two_pi * double(m * i[d] % n) / double(n));
               }
               return sum / double(n);
             }};
  }
  return modes;
}

inline Array increments(const Array& field, int axis, Index points) {
  return {field.box, [&](const Index3& i) {
            Index3 j = i;
            j[axis] = (i[axis] + points) % field.box.count[axis];
            return field[j] - field[i];
          }};
}

// Adds |k|^power Re(conj(a) b) of every mode but the mean to its shell, per unit wavenumber.
inline void add_cospectrum(Values& shells, const Array& a, const Array& b, double weight,
                           int power = 0) {
  const auto first = fourier(a);
  const auto second = fourier(b);
  const double width = two_pi / 7.5;
  for_points(a.box, [&](const Index3& i) {
    double k2 = 0;
    for (int d = 0; d < 3; ++d) {
      k2 += std::pow(double(std::min(i[d], a.box.count[d] - i[d])) * 7.5 / flow_grid.length[d], 2);
    }
    if (k2 == 0) return;
    const std::size_t shell = std::lround(std::sqrt(k2));
    shells.resize(std::max(shells.size(), shell + 1));
    shells[shell] += weight * std::pow(std::sqrt(k2) * width, power) *
                     (std::conj(first[i]) * second[i]).real() / width;
  });
}

inline Array velocity(int c, int slope = none) {
  return {flow_grid.box(), [&](const Index3& i) { return Waves::exact(c, slope, i); }};
}
inline Array fine_velocity(int c, int slope = none) {
  return {fine_grid.box(), [&](const Index3& i) { return Waves::spline(c, slope, i, fine); }};
}

// The sum over c and d of (du_c/dx_d + sign du_d/dx_c)^2, times a factor.
inline Array squared_gradients(double sign, double factor) {
  return {flow_grid.box(), [&](const Index3& i) {
            double sum = 0;
            for (int n = 0; n < 9; ++n) {
              sum +=
                  std::pow(Waves::exact(n / 3, n % 3, i) + sign * Waves::exact(n % 3, n / 3, i), 2);
            }
            return factor * sum;
          }};
}

struct Reference {
  Results results = results_of(waves_settings());
  Array theta{fine_grid.box(), theta_a};
  Array departure = centred(fine_grid, theta_a);
  double variance = mean(fine_grid, [&](const Index3& i) { return departure[i] * departure[i]; });
  std::array<Array, 3> gradient{derivative(0), derivative(1), derivative(2)};
  Array chi{fine_grid.box(), [&](const Index3& i) {
              return 2 * kappa * squared_length({gradient[0][i], gradient[1][i], gradient[2][i]});
            }};
  Array dissipation = squared_gradients(1, viscosity / 2);
  Array enstrophy = squared_gradients(-1, 0.25);

  Array derivative(int d) const {
    Values weights = solve_block_system(fine_grid.points[d]).first;
    for (double& weight : weights) weight /= fine_grid.spacing(d);
    return convolve(departure, d, weights, departure.box);
  }
};

inline const Reference& reference() {
  static const Reference made;
  return made;
}

inline const Values& found(const std::string& name) { return reference().results.at(name); }
inline void expect(const std::string& name, const Values& expected, double floor = 1) {
  expect_close(found(name), expected, name, floor);
}

// Sums of `weights`, or counts, by where `variable` falls among the edges.
template <class Variable>
Values binned(const Values& edges, const Box& box, const Variable& variable,
              const Array* weights = nullptr) {
  Values slots(edges.size() + 1);
  for_points(box, [&](const Index3& i) {
    slots[std::ranges::upper_bound(edges, variable(i)) - edges.begin()] +=
        weights != nullptr ? (*weights)[i] : 1;
  });
  return slots;
}

inline Values inside(const Values& slots) { return {slots.begin() + 1, slots.end() - 1}; }

inline void expect_pdf(const std::string& group, const Array& field, double scale,
                       bool logarithmic) {
  const Values slots = binned(found(group + "/edges"), field.box, [&](const Index3& i) {
    return logarithmic ? std::log10(field[i] / scale) : field[i] / scale;
  });
  expect(group + "/scale", {scale}, 0);
  expect(group + "/counts", inside(slots));
  expect(group + "/below", {slots.front()});
  expect(group + "/above", {slots.back()});
  EXPECT_EQ(
      total(found(group + "/counts")) + found(group + "/below")[0] + found(group + "/above")[0],
      double(field.box.volume()));
}

}  // namespace batchelor::testing
