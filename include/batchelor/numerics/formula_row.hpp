// The values that formulas give to a row of a grid's cells along x, on the CPU. The GPU finds the
// same in formula_on_grid.cuh, and formula_block.hpp has the rule.
#pragma once

#include <array>
#include <functional>
#include <numeric>
#include <optional>

#include "batchelor/core/grid.hpp"
#include "batchelor/numerics/formula_block.hpp"
#include "batchelor/numerics/formula_edges.hpp"
#include "batchelor/numerics/formula_walk.hpp"

namespace batchelor {

class FormulaRow {
 public:
  static constexpr int longest = 128;

  // `results` are the nodes whose values are wanted. A row has at most `most_cells`.
  FormulaRow(std::span<const Formula::Node> nodes, std::vector<int> results, const Grid& grid,
             int most_cells);

  bool has_edges() const { return edges_.axes != 0; }

  // Sets the centres of the cells, which need not be points of the grid. Only the first may reach
  // out of the box along x.
  void move_to(std::span<const double> x, double y, double z, double time) {
    points_.set_place(int(x.size()), time, [&](int d, int i) {
      return d == 0 ? x[i] : d == 1 ? y : z;
    });
    if (has_edges()) find_crossed_cells(x, y, z, time);
  }

  // Evaluates the results, where scalar n has the value scalar(n, i) throughout cell i.
  template <class Scalar>
  void evaluate(const Scalar& scalar) {
    points_.set_scalars(scalar);
    if (crossed_.empty()) return;
    for (std::size_t r = 0; r < results_.size(); ++r)
      std::copy_n(points_[results_[r]], count_, means_[r].data());
    for (const auto& [cell, centre] : crossed_) {
      sample(centre);
      samples_.set_scalars([&, cell = cell](int n, int /*sample*/) { return scalar(n, cell); });
      for (std::size_t r = 0; r < results_.size(); ++r) {
        const double* const values = samples_[results_[r]];
        means_[r][cell] = std::reduce(values, values + cell_samples) / cell_samples;
      }
    }
  }

  // The values of one of the results in the cells.
  const double* operator[](int r) const {
    return crossed_.empty() ? points_[results_[r]] : means_[r].data();
  }

 private:
  using Values = std::array<double, longest>;

  void find_crossed_cells(std::span<const double> x, double y, double z, double time);
  void mark_crossed(std::span<const double> x, double y, double z);
  void sample(const Real3& centre);

  std::vector<int> results_;
  Real3 spacing_;
  Real3 length_;
  FormulaEdges edges_;
  FormulaWalk points_;
  FormulaWalk corners_;  // of the markers
  FormulaWalk samples_;  // within one cell
  int count_ = 0;
  double time_ = 0;
  std::vector<std::array<Values, 2>> ranges_;  // of each marker over the corners of each cell
  std::array<bool, longest> is_crossed_{};
  std::optional<Real3> sampled_;                // the centre of the cell that `samples_` is in
  std::vector<std::pair<int, Real3>> crossed_;  // the cells that an edge crosses, and their centres
  std::vector<Values> means_;                   // of each result
};

// Moves a FormulaRow over a box, and calls work(row, its first point, its length) each time. The
// CPU's threads share the planes of constant z.
void for_each_row(const Formula& formula, const Grid& grid, const Box& box, double time,
                  const std::function<void(FormulaRow&, const Index3&, int)>& work);

}  // namespace batchelor
