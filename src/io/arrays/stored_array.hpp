#pragma once

#include <optional>
#include <string>

#include "array_encoding.hpp"
#include "array_layout.hpp"
#include "batchelor/core/view.hpp"
#include "batchelor/io/hdf5/mpi_file.hpp"

namespace batchelor {

// An open array of a field file, with all that is needed to turn it into values on a grid.
struct StoredArray {
  // Reads the transfer's part of a grid of this shape into `piece`. Only a raw array allows a
  // collective transfer.
  void read(const Index3& shape, const Transfer& transfer, const View<double>& piece) const;

  std::string path;
  hdf5::Handle dataset;
  hdf5::ArrayLayout layout;
  hdf5::Encoding encoding;
  std::optional<MpiArray> raw;  // if MPI-IO can read the values without HDF5
};

}  // namespace batchelor
