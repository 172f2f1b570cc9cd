// Storage as the solver sees it. Names are paths such as "/scalars/dye/theta". Every call is
// collective: all ranks make it with the same arguments, apart from their own `local` box, which
// may be empty.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "batchelor/core/error.hpp"
#include "batchelor/core/grid.hpp"
#include "batchelor/core/view.hpp"

namespace batchelor {

// A callback that fills or reads one piece of the local box, given as a dense view in host memory.
// A piece is one or more whole z planes of that box, of bounded size and never empty. Together the
// pieces cover the box once.
template <class T>
using PieceHandler = std::function<void(const View<T>& piece)>;

// An array is stored in the precision in which it is filled. A reader returns doubles either way.
using ArrayFill = std::variant<PieceHandler<double>, PieceHandler<float>>;
using AttributeValue = std::variant<Index, double, std::vector<double>>;

class ArchiveWriter {
 public:
  virtual ~ArchiveWriter() = default;

  // A writer that only measures the arrays never asks for their values, so a part that saves itself
  // can skip the work of preparing them.
  virtual bool wants_values() const { return true; }

  // These write an attribute of a group, and create the group if need be.
  virtual void write_attribute(const std::string& group, const std::string& name,
                               const AttributeValue& value) = 0;
  void write_integer(const std::string& group, const std::string& name, Index value) {
    write_attribute(group, name, value);
  }
  void write_real(const std::string& group, const std::string& name, double value) {
    write_attribute(group, name, value);
  }
  void write_reals(const std::string& group, const std::string& name,
                   std::span<const double> values) {
    write_attribute(group, name, std::vector(values.begin(), values.end()));
  }

  // Writes an array of `shape` (x, y, z), of which this rank supplies the `local` box.
  virtual void write_array(const std::string& path, const Index3& shape, const Box& local,
                           const ArrayFill& fill) = 0;

  // Records that an array already written lies on `grid`.
  virtual void attach_coordinates(const std::string& path, const Grid& grid) = 0;
};

// Reads an archive. Data that is missing, of the wrong shape, damaged or not finite raises an
// InputError on every rank.
class ArchiveReader {
 public:
  virtual ~ArchiveReader() = default;

  virtual bool has_attribute(const std::string& group, const std::string& name) = 0;
  virtual Index read_integer(const std::string& group, const std::string& name) = 0;
  virtual double read_real(const std::string& group, const std::string& name) = 0;
  virtual void read_array(const std::string& path, const Index3& shape, const Box& local,
                          const PieceHandler<const double>& take) = 0;
  // For a fault that all the ranks have found in what they read.
  [[noreturn]] virtual void refuse(const std::string& fault) const { throw InputError(fault); }
};

// The arrays that one `file` initial condition will read, so that they can be checked beforehand.
struct InputFile {
  std::string key;
  std::string path;
  std::vector<std::string> arrays;
  Index3 shape{};
  std::string advice;  // added to the error if the file lacks these arrays
};

// Opens the file of a `file` initial condition. `key` is the deck key that errors are to name.
using ArchiveOpener =
    std::function<std::unique_ptr<ArchiveReader>(const std::string& path, const std::string& key)>;

// Reads a short list of finite numbers from a file, by itself and on every rank. It raises an Error
// if the file lacks that list, or if the list is longer than `most`.
using ListReader = std::function<std::vector<double>(const std::string& path,
                                                     const std::string& name, std::size_t most)>;

}  // namespace batchelor
