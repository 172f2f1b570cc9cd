// Evaluates a formula's tree on the CPU, at several places at once, so that they share the cost of
// walking it and fill the CPU's vectors.
#pragma once

#include <span>
#include <vector>

#include "batchelor/core/formula.hpp"

namespace batchelor {

// Returns, for each node, a bit for each kind of variable that it depends on. Those of x, y and z
// are the lowest three.
std::vector<unsigned> variables_read(std::span<const Formula::Node> nodes);
inline constexpr unsigned reads_place = 7;
inline constexpr unsigned reads_time = 8;
inline constexpr unsigned reads_scalars = 16;

class FormulaWalk {
 public:
  // It works on up to `longest` places. They differ only along the axes that have a bit in `axes`.
  FormulaWalk(std::span<const Formula::Node> nodes, int longest, unsigned axes = reads_place);

  // Evaluates the nodes that read no scalar. Place i has the coordinates coordinate(axis, i).
  template <class Coordinate>
  void set_place(int count, double time, const Coordinate& coordinate) {
    count_ = count;
    for (const auto& [axis, start] : coordinates_) {
      for (int i = 0; i < count; ++i) values_[start + i] = coordinate(axis, i);
    }
    if (time_ >= 0) std::fill_n(&values_[time_], count, time);
    run(of_place_);
  }

  // Evaluates the other nodes at the same places, where scalar n has the value scalar(n, i).
  template <class Scalar>
  void set_scalars(const Scalar& scalar) {
    const int count = count_;
    for (const auto& [n, start] : scalars_) {
      for (int i = 0; i < count; ++i) values_[start + i] = scalar(n, i);
    }
    run(of_scalars_);
  }

  // A node's values at those places.
  const double* operator[](int node) const { return &values_[starts_[node]]; }

 private:
  // The integers here are offsets into `values_`.
  struct Step {
    void (*apply)(const double* a, const double* b, double* result, int count);
    int a;
    int b;
    int result;
    bool is_uniform;  // whether it has one value at all the places
  };
  using Inputs = std::vector<std::pair<int, int>>;  // an axis or a scalar, and its offset

  void run(const std::vector<Step>& steps) {
    double* const values = values_.data();
    for (const Step& step : steps) {
      double* const result = values + step.result;
      step.apply(values + step.a, values + step.b, result, step.is_uniform ? 1 : count_);
      if (step.is_uniform) std::fill_n(result + 1, count_ - 1, *result);
    }
  }

  std::vector<double> values_;
  std::vector<int> starts_;  // of each node's values
  Inputs coordinates_;
  Inputs scalars_;
  int time_ = -1;
  std::vector<Step> of_place_;
  std::vector<Step> of_scalars_;
  int count_ = 0;
};

}  // namespace batchelor
