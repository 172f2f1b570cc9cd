#pragma once

#include <string>

#include "array_encoding.hpp"
#include "array_layout.hpp"
#include "batchelor/core/view.hpp"

namespace batchelor {

// An open array of a field file, with all that is needed to turn it into values on a grid.
struct StoredArray {
  // Reads `part` of a grid of this shape into `piece`, within which it must be one stretch of
  // memory. If `is_collective`, every rank must call this, if need be with an empty part.
  void read(const Index3& shape, const Box& part, const View<double>& piece) const;

  std::string path;
  hdf5::Handle dataset;
  hdf5::ArrayLayout layout;
  hdf5::Encoding encoding;
  bool is_collective = false;  // only a plain layout may be
};

}  // namespace batchelor
