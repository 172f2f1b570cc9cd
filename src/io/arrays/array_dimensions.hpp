// The names and coordinates that a file gives to the dimensions of an array, by HDF5's labels and
// dimension scales. netCDF-4 stores its dimensions as such scales.
#pragma once

#include <string>
#include <vector>

#include "batchelor/io/hdf5/hdf5.hpp"

namespace batchelor::hdf5 {

struct Dimension {
  Index extent = 0;
  std::string name;  // empty if it has none
  int axis = -1;     // 0, 1 or 2 if the file says that it runs along x, y or z
  Handle scale;      // the attached dataset of its coordinates, if any
};

// The dimensions of the dataset at `path`, in the file's order.
std::vector<Dimension> dimensions_of(hid_t file, const std::string& path);

// Returns the axis that a name such as "X", "nx", "x_face" or "lon" stands for, or -1.
int axis_named(const std::string& name);

// Returns the positions along dimension number `along`, which runs along `axis`, or none if the
// file gives none. They come from its scale, or else from a dataset x, y or z in the array's group
// or in one above it, which has the size of that dimension or the shape of the whole array.
std::vector<double> coordinates_of(hid_t file, const std::string& path,
                                   const std::vector<Dimension>& dimensions, int along, int axis);

// Returns the strings of a dimension's scale, or none if it holds none.
std::vector<std::string> labels_along(const Dimension& dimension);

}  // namespace batchelor::hdf5
