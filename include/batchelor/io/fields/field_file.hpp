// Field files in parallel HDF5, laid out as docs/reference/output.md describes. Every member is
// collective over the World given, constructors and destructors included. HDF5 is not thread-safe,
// so one thread at a time may use these classes.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "batchelor/comm/world.hpp"
#include "batchelor/core/archive.hpp"
#include "batchelor/core/precision.hpp"
#include "batchelor/io/hdf5/hdf5.hpp"
#include "batchelor/io/hdf5/mpi_file.hpp"
#include "batchelor/io/hdf5/striping.hpp"
#include "batchelor/io/hdf5/transfers.hpp"

namespace batchelor {

// That of a file with no tiles.
inline constexpr Index format_version = 1;

// The version of this program, which files record.
std::string code_version();

struct FieldFileOptions {
  MpiHints mpi_hints;                       // the user's own
  Index expected_bytes = 0;                 // of a new file, which decides its striping
  Index piece_points = usual_piece_points;  // a rank's share of one call
  Index stride = 1;                         // a snapshot's stride, which a writer records
  // The box of the run that takes the arrays as initial conditions. Given one, a reader places them
  // by their coordinates, and refuses those that lie in another box or were not written in full.
  std::optional<Real3> length;
};

// Raised when a file's contents are faulty. A file that cannot be reached, or that has a later
// format, raises a plain InputError instead.
class DamagedFile : public InputError {
 public:
  using InputError::InputError;
};

// Writes a field file. The ranks' boxes of an array must cover it exactly once. A failure raises an
// Error only on the rank that meets it.
class FieldFileWriter final : public ArchiveWriter {
 public:
  FieldFileWriter(const World& world, std::filesystem::path path,
                  const FieldFileOptions& options = {});
  // Removes the file unless it was committed.
  ~FieldFileWriter() override;

  void write_attribute(const std::string& group, const std::string& name,
                       const AttributeValue& value) override;
  void write_string(const std::string& group, const std::string& name, const std::string& text);
  void write_array(const std::string& path, const Index3& shape, const Box& local,
                   const ArrayFill& fill) override;
  void attach_coordinates(const std::string& path, const Grid& grid) override;
  // The same for an array that holds only the points of `part`.
  void attach_coordinates(const std::string& path, const Grid& grid, const Box& part);
  // Writes an array of 0 to 3 dimensions, without a checksum. `values` is in host memory, and dense
  // over `local`.
  void write_values(const std::string& path, int dimensions, const Index3& shape, const Box& local,
                    std::span<const double> values);

  // Flushes and closes the file, and renames it from its partial name to its final one.
  void commit();

 private:
  template <class T>
  void write_pieces(const std::string& path, const Index3& shape, const Box& local,
                    const PieceHandler<T>& fill);
  MpiArray locate(hid_t dataset, const std::string& path, const Index3& shape,
                  Index word_bytes) const;
  std::string failure(const std::string& object) const;
  hdf5::Handle open_group(const std::string& path);
  hdf5::Handle create_dataset(const std::string& path, hid_t space, hid_t type = H5T_NATIVE_DOUBLE);
  hdf5::Handle open_scale(const std::string& group, const Grid& grid, const Box& part, int axis);
  void store_attribute(hid_t owner, const std::string& name, hid_t type, const void* data,
                       std::optional<hsize_t> count = {});

  const World& world_;
  std::filesystem::path path_;
  Index piece_points_;
  hdf5::Handle file_;
};

struct StoredArray;

// Reads the points of a dense view's box into it. One rank calls it on its own.
using PartReader = std::function<void(const View<double>& part)>;

// Reads any numeric type, byte order and storage. The ranks' boxes may overlap or leave gaps. A
// file with a /restart group is a checkpoint, whose arrays must match their checksums. In any other
// file, an array is read as its attributes and the names of its dimensions say. The root alone
// reads the metadata, and tells the others. A scalar in tiles has no array `theta`, but can be read
// as if it had.
class FieldFileReader final : public ArchiveReader {
 public:
  // Every fault of the file raises an InputError with `key`, on all ranks.
  FieldFileReader(const World& world, std::filesystem::path path, std::string key,
                  const FieldFileOptions& options = {});
  ~FieldFileReader() override;

  bool has_attribute(const std::string& group, const std::string& name) override;
  Index read_integer(const std::string& group, const std::string& name) override;
  double read_real(const std::string& group, const std::string& name) override;
  std::vector<double> read_reals(const std::string& group, const std::string& name);
  std::string read_string(const std::string& group, const std::string& name);
  void read_array(const std::string& path, const Index3& shape, const Box& local,
                  const PieceHandler<const double>& take) override;
  // Lets `use` read any parts of an array, and nothing else is read. A fault in them is raised once
  // `use` has returned. A checkpoint's checksum is checked only if they add up to the whole array.
  void read_parts(const std::string& path, const Index3& shape,
                  const std::function<void(const PartReader&)>& use);

  // Checks every array of a checkpoint that has not been read yet, and returns their paths.
  std::vector<std::string> verify_unread();

  // Checks that the array is there with this shape, without reading it.
  void require_array(const std::string& path, const Index3& shape);
  // Single if the array is stored as plain floats, and double otherwise. It checks the array too.
  Precision precision_of_array(const std::string& path, const Index3& shape);
  Index3 shape_of(const std::string& path);
  // The members of a group in alphabetical order; none if there is no such group.
  std::vector<std::string> names_in(const std::string& group);

  const std::filesystem::path& path() const { return path_; }
  bool is_checkpoint() const { return is_checkpoint_; }
  // Raises a DamagedFile. All ranks must call it, having found the same fault in what they read.
  [[noreturn]] void refuse(const std::string& fault) const override;

 private:
  template <class Fault = DamagedFile, class Action>
  void attempt(const Action& action) const;
  template <class Fault = DamagedFile, class Question>
  auto ask_root(const Question& question) const;
  void check_header();
  std::optional<std::string> tiled_group_of(const std::string& path);
  void read_tiled_parts(const std::string& group, const Index3& shape,
                        const std::function<void(const PartReader&)>& use);
  void read_tiled_array(const std::string& group, const Index3& shape, const Box& local,
                        const PieceHandler<const double>& take);
  Index3 checked_tile_counts(const std::string& group, const Index3& shape);
  void verify(const std::string& path);
  StoredArray describe_array(const std::string& path, const Index3& shape) const;
  StoredArray open_array(const std::string& path, const Index3& shape);
  std::uint64_t scan(const StoredArray& array, const Index3& shape, const Box& local,
                     const PieceHandler<const double>& take);
  void check_checksum(const StoredArray& array, const Index3& shape, std::uint64_t found);

  const World& world_;
  std::filesystem::path path_;
  std::string key_;
  Index piece_points_;
  std::optional<Real3> length_;
  std::optional<MpiFile> file_;  // for the values of arrays
  // The same file, opened in HDF5 by this rank alone. Only the root has it, until an array needs
  // it.
  hdf5::Handle serial_file_;
  bool is_checkpoint_ = false;
  std::set<std::string> verified_;
};

// Returns the opener with which `file` initial conditions read their files, for a box of
// this length.
ArchiveOpener field_file_opener(const World& world, const Real3& length,
                                const MpiHints& hints = {});

}  // namespace batchelor
