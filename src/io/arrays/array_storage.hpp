// Finds an array in a file, and checks that this build can fetch all of its bytes. Nothing here is
// collective, and every fault is a Failure that gives the cause and the cure.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "batchelor/io/hdf5/hdf5.hpp"

namespace batchelor::hdf5 {

// Returns what a file is and how to convert it, if its first bytes show another well-known format.
// Otherwise returns an empty string.
std::string other_format(const std::filesystem::path& path);

// Opens a dataset of real numbers.
Handle open_numbers(hid_t file, const std::string& path);

// The extents of a dataset, in the file's order.
std::vector<hsize_t> extents_of(hid_t dataset);

// Refuses a virtual dataset, and one that needs a filter which this build lacks.
void check_supported(hid_t dataset, const std::string& path);

// Refuses a dataset that was not written in full, whose gaps HDF5 would silently fill.
void check_written(hid_t dataset, const std::string& path);

struct RawStorage {
  Index offset = 0;  // of the first value, in bytes
  Index word_bytes = 0;
};

// Returns where the values lie, if they are this machine's floats or doubles in one stretch of
// `file` itself. Otherwise returns zeros.
RawStorage raw_storage_in(hid_t file, hid_t dataset);

}  // namespace batchelor::hdf5
