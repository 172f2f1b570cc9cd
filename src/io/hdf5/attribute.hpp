// Reads the attributes of HDF5 objects. Nothing here is collective, and every fault is a Failure.
#pragma once

#include <string>
#include <vector>

#include "batchelor/io/hdf5/hdf5.hpp"

namespace batchelor::hdf5 {

// `owner` is the path of an object in `file`. There may be no such object.
bool attribute_exists(hid_t file, const std::string& owner, const std::string& name);

class Attribute {
 public:
  Attribute(hid_t file, const std::string& owner, const std::string& name);

  const std::string& description() const { return what_; }
  Index size() const { return size_; }
  Handle type() const;
  bool is_of_class(H5T_class_t kind) const;

  // The values as they are, which need not be finite.
  std::vector<double> values() const;
  std::vector<double> finite_values() const;
  double real() const;
  Index integer() const;
  std::uint64_t bits() const;
  // Reads strings of fixed or variable length.
  std::vector<std::string> texts() const;
  std::string text() const;
  // Reads lists of references to objects, as DIMENSION_LIST holds them.
  std::vector<std::vector<hobj_ref_t>> reference_lists() const;

 private:
  template <class T>
  T single(hid_t type) const;

  std::string what_;
  Handle handle_;
  Index size_ = 0;
};

// Returns the text of an attribute in lower case, or an empty string if there is no such text.
std::string word_in(hid_t file, const std::string& owner, const std::string& name);

std::string lower_case(std::string text);

// Reads the `count` strings of an attribute or a dataset, whose type is `type`.
std::vector<std::string> read_strings(hid_t object, hid_t type, Index count,
                                      const std::string& fault);

}  // namespace batchelor::hdf5
