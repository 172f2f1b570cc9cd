// The scalar's operators written again from their definitions, sharing no code with the solver.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "support/harness.hpp"

namespace batchelor::testing {

// h f'_i and h^2 f''_i are sums over j of these weights times f_{i+j}, round the period.
struct CcdWeights {
  std::vector<double> first;
  std::vector<double> second;
};

// Solves the scheme's block system, by Gaussian elimination, for a unit f_0.
inline CcdWeights solve_block_system(Index n) {
  const Index size = 2 * n;
  std::vector<std::vector<long double>> rows(size, std::vector<long double>(size + 1));
  for (Index i = 0; i < n; ++i) {
    const auto first = [&](Index j) { return 2 * wrap(i + j, n); };
    const auto second = [&](Index j) { return first(j) + 1; };
    const auto f = [&](Index j) { return wrap(i + j, n) == 0 ? 1 : 0; };
    auto& odd = rows[2 * i];
    auto& even = rows[2 * i + 1];
    odd[first(0)] += 108;
    even[second(0)] += 108;
    even[size] = -702 * f(0);
    for (const int side : {-1, 1}) {
      odd[first(side)] += 51;
      odd[second(side)] -= 9 * side;
      odd[size] += side * (107 * f(side) - f(Index{2} * side));
      even[first(side)] += 138 * side;
      even[second(side)] -= 18;
      even[size] += 352 * f(side) - f(Index{2} * side);
    }
  }
  for (Index column = 0; column < size; ++column) {
    const auto pivot = std::max_element(rows.begin() + column, rows.end(), [&](auto& a, auto& b) {
      return std::abs(a[column]) < std::abs(b[column]);
    });
    std::swap(rows[column], *pivot);
    for (Index row = column + 1; row < size; ++row) {
      const long double factor = rows[row][column] / rows[column][column];
      for (Index j = column; j <= size && factor != 0; ++j)
        rows[row][j] -= factor * rows[column][j];
    }
  }
  std::vector<long double> x(size);
  for (Index row = size - 1; row >= 0; --row) {
    long double rest = rows[row][size];
    for (Index j = row + 1; j < size; ++j) rest -= rows[row][j] * x[j];
    x[row] = rest / rows[row][row];
  }
  CcdWeights weights;
  for (Index j = 0; j < n; ++j) {
    weights.first.push_back(double(x[2 * wrap(-j, n)]));
    weights.second.push_back(double(x[2 * wrap(-j, n) + 1]));
  }
  return weights;
}

// The circulant `weights` applied along an axis of a whole field, on a box of it.
inline HostField<double> convolve(const HostField<double>& field, int axis,
                                  const std::vector<double>& weights, const Box& box) {
  const Index n = std::ssize(weights);
  HostField<double> result(box);
  std::vector<double> line(2 * n);
  for_points(box.with(axis, 0, 1), [&](Index3 i) {
    for (i[axis] = 0; i[axis] < n; ++i[axis]) line[i[axis]] = line[i[axis] + n] = field[i];
    for (i[axis] = box.first[axis]; i[axis] < box.end(axis); ++i[axis]) {
      result[i] =
          std::transform_reduce(weights.begin(), weights.end(), line.begin() + i[axis], 0.0);
    }
  });
  return result;
}

inline double cubic_b_spline(double x) {
  const auto cube = [](double y) { return y > 0 ? y * y * y : 0; };
  return (cube(2 - std::abs(x)) - 4 * cube(1 - std::abs(x))) / 6;
}

// The periodic spline with these coefficients, on a grid `refine` times as fine.
inline HostField<double> evaluate_spline(HostField<double> field, Index refine) {
  for (int axis = 0; axis < 3; ++axis) {
    const Index n = field.box.count[axis];
    field = HostField<double>(field.box.with(axis, 0, n * refine), [&](Index3 i) {
      const double x = double(i[axis]) / double(refine);
      double sum = 0;
      for (Index knot = Index(x) - 1; knot <= Index(x) + 2; ++knot) {
        i[axis] = (knot + n) % n;
        sum += field[i] * cubic_b_spline(x - double(knot));
      }
      return sum;
    });
  }
  return field;
}

}  // namespace batchelor::testing
