#include "batchelor/numerics/formula_row.hpp"

#include <limits>
#include <utility>

#include "batchelor/device/for_each.hpp"

namespace batchelor {

FormulaRow::FormulaRow(std::span<const Formula::Node> nodes, std::vector<int> results,
                       const Grid& grid, int most_cells)
    : results_(std::move(results)),
      spacing_{grid.spacing(0), grid.spacing(1), grid.spacing(2)},
      length_(grid.length),
      edges_(nodes, grid),
      points_(nodes, most_cells, 1),
      corners_(edges_.nodes, most_cells, 1),
      samples_(nodes.first(edges_.axes != 0 ? nodes.size() : 0), cell_samples, edges_.axes),
      ranges_(edges_.markers.size()),
      means_(edges_.axes != 0 ? results_.size() : 0) {}

void FormulaRow::find_crossed_cells(std::span<const double> x, double y, double z, double time) {
  count_ = int(x.size());
  time_ = time;
  sampled_.reset();
  std::fill_n(is_crossed_.data(), count_, false);
  for (unsigned axes = 0; axes <= edges_.axes; ++axes) {
    Real3 image{x[0], y, z};
    bool exists = (axes & ~edges_.axes) == 0;
    for (int d = 0; d < 3 && exists; ++d) {
      if ((axes >> d & 1) == 0) continue;
      const double shift = shift_to_image(image[d], spacing_[d], length_[d]);
      image[d] += shift;
      exists = shift != 0;
    }
    if (exists) mark_crossed((axes & 1) != 0 ? std::span(image).first(1) : x, image[1], image[2]);
  }
  crossed_.clear();
  for (int i = 0; i < count_; ++i) {
    if (is_crossed_[i]) crossed_.push_back({i, {x[i], y, z}});
  }
}

// A corner at which a marker is not a number is passed over.
void FormulaRow::mark_crossed(std::span<const double> x, double y, double z) {
  const int count = int(x.size());
  for (auto& [low, high] : ranges_) {
    std::fill_n(low.data(), count, std::numeric_limits<double>::infinity());
    std::fill_n(high.data(), count, -std::numeric_limits<double>::infinity());
  }
  for (int corner = 0; corner < 8; ++corner) {
    if ((corner & ~edges_.axes) != 0) continue;
    corners_.set_place(count, time_, [&](int d, int i) {
      return corner_of_cell(corner, d, d == 0 ? x[i] : d == 1 ? y : z, spacing_[d]);
    });
    for (std::size_t n = 0; n < ranges_.size(); ++n) {
      auto& [low, high] = ranges_[n];
      const double* const marker = corners_[edges_.markers[n]];
      for (int i = 0; i < count; ++i) {
        low[i] = std::min(low[i], marker[i]);
        high[i] = std::max(high[i], marker[i]);
      }
    }
  }
  for (const auto& [low, high] : ranges_) {
    for (int i = 0; i < count; ++i) is_crossed_[i] |= high[i] - low[i] >= 1;
  }
}

// Along an axis that no edge reads, the formula is smooth, and keeps its value at the centre.
void FormulaRow::sample(const Real3& centre) {
  if (std::exchange(sampled_, centre) == centre) return;
  samples_.set_place(cell_samples, time_, [axes = edges_.axes, centre, this](int d, int n) {
    return (axes >> d & 1) != 0 ? sample_of_cell(n, d, centre[d], spacing_[d], length_[d])
                                : centre[d];
  });
}

void for_each_row(const Formula& formula, const Grid& grid, const Box& box, double time,
                  const std::function<void(FormulaRow&, const Index3&, int)>& work) {
  std::vector<double> x(box.count[0]);
  for (Index i = 0; i < box.count[0]; ++i) x[i] = grid.spacing(0) * double(box.first[0] + i);
  const Index longest = std::min(box.count[0], Index{FormulaRow::longest});
#pragma omp parallel num_threads(launch::threads_for(box))
  {
    FormulaRow row(formula.nodes, {int(formula.nodes.size()) - 1}, grid, int(longest));
#pragma omp for schedule(dynamic)
    for (Index z = box.first[2]; z < box.end(2); ++z) {
      for (Index y = box.first[1]; y < box.end(1); ++y) {
        for (Index i = 0; i < box.count[0]; i += longest) {
          const auto cells = std::span(x).subspan(i, std::min(longest, box.count[0] - i));
          row.move_to(cells, grid.spacing(1) * double(y), grid.spacing(2) * double(z), time);
          work(row, {box.first[0] + i, y, z}, int(cells.size()));
        }
      }
    }
  }
}

}  // namespace batchelor
