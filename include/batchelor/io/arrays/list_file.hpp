#pragma once

#include <string>
#include <vector>

namespace batchelor {

// The ListReader of HDF5 files. The list is the dataset of one dimension with this name.
std::vector<double> read_list(const std::string& path, const std::string& name, std::size_t most);

}  // namespace batchelor
