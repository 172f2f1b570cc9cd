// Where the points of a grid lie in a stored array, given the names and the coordinates of its
// dimensions. Nothing here is collective, and every fault is a Failure that gives the cause and the
// cure. tools/batchelor/_placement.py follows the same rules.
#pragma once

#include <optional>
#include <string>

#include "batchelor/io/hdf5/hdf5.hpp"

namespace batchelor::hdf5 {

// Point i of n along an axis has the index wrap(origin + step * i, n) in this dimension.
struct AxisLayout {
  int dimension = -1;  // none for the z axis of a table
  Index origin = 0;
  Index step = 1;

  bool operator==(const AxisLayout&) const = default;
};

struct ArrayLayout {
  int rank = 0;  // it counts the dimensions of extent 1 that belong to no axis
  std::array<AxisLayout, 3> axes;

  bool operator==(const ArrayLayout&) const = default;
  // Whether the array is simply indexed [z][y][x], or [y][x] for a table.
  bool is_plain() const;
};

// Checks that an array which this program wrote has `shape`. A shape with one z plane is a table,
// which needs no third dimension.
ArrayLayout own_layout(hid_t dataset, const std::string& path, const Index3& shape);

// Does the same for an array from any tool. Its coordinates count only if `length` is given.
ArrayLayout described_layout(hid_t file, const std::string& path, const Index3& shape,
                             const std::optional<Real3>& length);

// The extents along x, y and z of a field from any tool.
Index3 described_shape(hid_t file, const std::string& path);

// Refuses a file whose root has a `length` other than this. `object` is anything in the file.
void check_box(hid_t object, const Real3& length);

}  // namespace batchelor::hdf5
