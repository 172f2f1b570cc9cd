#pragma once

#include "diagnostic.hpp"

namespace batchelor {

// Cuts fields along the planes that the deck chooses. Each plane is moved to the nearest one of the
// flow's grid, so that every field has points on it.
class CutPlanes {
 public:
  explicit CutPlanes(StatisticsContext& context);

  void reserve_room(const Box& block) const;
  // Reports `factor` times a field as NAME_x, NAME_x2 and so on, with the places of the points.
  void report(const Report& report, const std::string& name, Stream& stream, const Grid& grid,
              const Pieces& field, double factor = 1) const;
  Expense expense(const Grid& grid, Index fields, double copies) const;

 private:
  struct Plane {
    int axis;
    Index cell;
    std::string suffix;
  };

  Index stride_on(const Grid& grid) const;

  StatisticsContext& context_;
  Index3 cells_;
  std::optional<Index> stride_;
  std::vector<Plane> planes_;
};

}  // namespace batchelor
