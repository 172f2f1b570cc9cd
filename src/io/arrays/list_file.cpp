#include "batchelor/io/arrays/list_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "array_encoding.hpp"
#include "array_storage.hpp"

namespace batchelor {

std::vector<double> read_list(const std::string& path, const std::string& name, std::size_t most) {
  if (!std::filesystem::is_regular_file(path)) throw Error("there is no such file");
  const hdf5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::serial_access()),
                          "not a readable HDF5 file");
  const std::string array = "/" + name;
  const hdf5::Handle dataset = hdf5::open_numbers(file, array);
  hdf5::check_supported(dataset, array);
  const std::vector<hsize_t> extents = hdf5::extents_of(dataset);
  // Matrix languages save a list as a row or a column.
  const hsize_t count = extents.empty() ? 1 : std::ranges::max(extents);
  const auto long_axes = std::ranges::count_if(extents, [](hsize_t n) { return n != 1; });
  if (long_axes > 1 || count == 0 || count > most) {
    throw Error(fmt::format("{} must be a list of 1 to {} numbers, but has the shape ({})", array,
                            most, fmt::join(extents, ", ")));
  }
  hdf5::check_written(dataset, array);
  std::vector<double> values(count);
  hdf5::check(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()),
              "cannot read " + array);
  hdf5::Encoding(file, array).decode(values, array, std::vector<hsize_t>(extents.size()), extents);
  return values;
}

}  // namespace batchelor
