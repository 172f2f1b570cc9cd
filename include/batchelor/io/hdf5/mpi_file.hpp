// Moves the values of large arrays with MPI-IO itself, where HDF5 has stored them in one stretch of
// the file. HDF5's own collective calls place a rank that has nothing to move at the start of the
// array, and ROMIO then spreads its aggregators over all that lies between there and the others.
#pragma once

#include <filesystem>
#include <string>

#include "batchelor/comm/world.hpp"
#include "batchelor/io/hdf5/striping.hpp"
#include "batchelor/io/hdf5/transfers.hpp"

namespace batchelor {

// Owns MPI's form of a set of hints.
class MpiInfo {
 public:
  explicit MpiInfo(const MpiHints& hints);
  ~MpiInfo() { MPI_Info_free(&info_); }
  MpiInfo(const MpiInfo&) = delete;
  MpiInfo& operator=(const MpiInfo&) = delete;

  MPI_Info get() const { return info_; }

 private:
  MPI_Info info_ = MPI_INFO_NULL;
};

// A file that all ranks have open for reading. Opening and closing it are collective.
class MpiFile {
 public:
  MpiFile(const World& world, const std::filesystem::path& path, const MpiHints& hints);
  ~MpiFile();
  MpiFile(const MpiFile&) = delete;
  MpiFile& operator=(const MpiFile&) = delete;

  MPI_File get() const { return file_; }

 private:
  MPI_File file_ = MPI_FILE_NULL;
};

// An array of floats or doubles in a file, indexed [z][y][x]. An error's message begins with
// `failure`.
struct MpiArray {
  // `values` are dense over the transfer's part. Every rank makes a collective transfer, even if
  // its part is empty. The part of an independent one must be one stretch of the file.
  void write(const Transfer& transfer, const void* values) const;
  void read(const Transfer& transfer, void* values) const;

  MPI_File file = MPI_FILE_NULL;
  Index offset = 0;  // of the first value, in bytes
  Index3 shape{};
  Index word_bytes = 0;
  std::string failure;
};

}  // namespace batchelor
