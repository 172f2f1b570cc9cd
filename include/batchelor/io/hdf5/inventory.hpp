// Lists what an HDF5 file holds, and what a truncated one has lost. Nothing here is collective.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "batchelor/io/hdf5/hdf5.hpp"

namespace batchelor::hdf5 {

// Returns the names of a group's members, in alphabetical order.
std::vector<std::string> members(hid_t file, const std::string& group);

// The paths of the arrays that have a checksum. Every object and attribute is opened on the way,
// so that HDF5 checks its own checksums of them.
std::vector<std::string> checksummed_arrays(hid_t file);

// Returns the arrays and groups that reach past the end of a truncated file, as far as they can be
// found.
std::vector<std::string> cut_off(const std::filesystem::path& path);

}  // namespace batchelor::hdf5
