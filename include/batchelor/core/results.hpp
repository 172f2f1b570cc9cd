// The plain forms in which the solver's measurements reach the output files.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "batchelor/core/box.hpp"

namespace batchelor {

// One number of a row of series.csv.
struct Column {
  std::string name;
  double value = 0;
};

// The value of a column that the row has.
inline double value_of(const std::vector<Column>& row, const std::string& name) {
  return std::ranges::find(row, name, &Column::name)->value;
}

// One array of an HDF5 file of results, on the host. Every rank lists the same datasets in the same
// order. Their `local` boxes cover the shape once, and most are empty on all ranks but the first.
struct Dataset {
  std::string path;    // such as "/scalars/dye/spectrum"
  int dimensions = 1;  // how many of the shape's x, y and z the file keeps, as [z][y][x]
  Index3 shape{1, 1, 1};
  Box local;
  std::vector<double> values;  // dense over `local`, with x varying fastest
};

}  // namespace batchelor
