// A thin layer over HDF5: an owning handle, the check of errors, and the calls that the readers and
// the writers share.
#pragma once

#include <hdf5.h>

#include <string>
#include <utility>

#include "batchelor/comm/world.hpp"
#include "batchelor/core/box.hpp"
#include "batchelor/core/error.hpp"

namespace batchelor::hdf5 {

class Failure : public Error {
 public:
  using Error::Error;
};

// Throws a Failure made of `what` and the deepest cause on HDF5's error stack.
[[noreturn]] void fail(const std::string& what);

// HDF5 reports failure by a negative result, whatever its type.
template <class Result>
Result check(Result result, const std::string& what) {
  if (result < 0) fail(what);
  return result;
}

// Owns an identifier of any kind. Closing a file that all ranks opened is collective.
class Handle {
 public:
  Handle() = default;
  Handle(hid_t id, const std::string& what) : id_(check(id, what)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (is_open()) H5Idec_ref(id_);
  }

  // NOLINTNEXTLINE(google-explicit-constructor): it stands for the identifier in every call
  operator hid_t() const { return id_; }
  bool is_open() const { return id_ >= 0; }

  // Closes the object, and checks for failure. Use it after writing, when a failure would lose
  // data.
  void close(const std::string& what) {
    check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)), what);
  }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

// Property lists for opening a file. Both stop HDF5 printing its error stack on this thread.
Handle serial_access();
Handle parallel_access(const World& world, MPI_Info hints);

// A dataspace indexed [z][y][x]. With fewer dimensions it is [y][x], [x] or a single value.
Handle array_space(const Index3& shape, int dimensions = 3);

// Selects `part`, which is not empty, of an array and of a dense buffer that holds just that part.
struct Selection {
  Selection(const Index3& shape, const Box& part, int dimensions = 3);

  Handle file;
  Handle memory;
};

bool exists(hid_t file, const std::string& path);

// Returns the reason why MPI-IO cannot open a file with this name, or an empty string if it can.
std::string why_unusable_name(const std::string& path);

std::string library_version();

}  // namespace batchelor::hdf5
