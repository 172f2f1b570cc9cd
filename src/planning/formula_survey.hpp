// Finds out whether a formula suits a periodic box and a grid, without filling that grid. It looks
// along lines through a few points, which the formula's bounds lead to wherever it varies, however
// small or brief that place is. Every rank finds the same.
#pragma once

#include <optional>
#include <random>

#include "batchelor/device/device.hpp"
#include "batchelor/numerics/dealias.hpp"
#include "batchelor/numerics/formula_bounds.hpp"
#include "batchelor/numerics/formula_walk.hpp"

namespace batchelor {

class FormulaSurvey {
 public:
  using Point = std::array<double, Region::variables>;

  // The difference between the values on two opposite faces.
  struct Jump {
    double size = 0;
    double share = 0;  // of the formula's range
    int axis = 0;
    Point place{};
  };

  // The variance in the modes that a grid lacks, along the direction in which it is most.
  struct Loss {
    double share = 0;  // of the variance along the direction in which the formula varies most
    // The part of that share by which modes stand above the last ones that are kept. It comes from
    // separate waves, and not from the tail of a shape that the grid sees.
    double stray_share = 0;
    double share_along = 0;  // of the variance along this direction
    Index3 direction{};
  };

  // The formula must outlive the survey. `first_values` has the range in which each of its scalars
  // starts.
  FormulaSurvey(const Formula& formula, const Grid& grid, const Interval& times,
                const std::vector<Interval>& first_values = {});

  // Whether it has an edge or a kink in space, which no grid holds whole.
  bool has_edges() const;
  // Whether a value is not finite at one of the grid's points that were looked at.
  bool is_singular(const Grid& grid) const;
  // A periodic formula may have an edge that lies on a face, and that does not count.
  Jump largest_jump() const;
  // A field that is held as points has no rule of dealiasing. `cpu` makes the transforms.
  Loss loss(const Grid& grid, std::optional<Dealias> rule, Device& cpu) const;

  // The share by which the grid's cells hold too much or too little of the formula's shapes, along
  // the axis where that is most.
  double misplaced_share(const Grid& grid) const;

  // Whether three components make the gradient of a periodic function, and are not all zero.
  static bool is_gradient(const std::array<FormulaSurvey, 3>& components);

 private:
  struct LineSpectrum;

  double value(const Point& point) const;
  double slope(Point point, int axis) const;
  Point find_place(Region region, std::mt19937_64& random) const;
  std::vector<double> line(const Point& start, const Index3& direction, Index count) const;
  double mean_of_cells(const Point& start, int axis, const Grid& grid) const;
  Index3 steepest_direction(const Point& point) const;
  void add_line(LineSpectrum& sum, const Point& start, const Index3& direction, const Grid& grid,
                std::optional<Dealias> rule, Device& cpu) const;

  const Formula& formula_;
  FormulaBounds bounds_;
  Real3 length_;
  Region run_;
  std::vector<int> axes_;                             // that the formula reads
  std::vector<std::vector<Interval>> likely_values_;  // of each scalar
  std::vector<Point> places_;
  mutable FormulaWalk walk_;
};

}  // namespace batchelor
