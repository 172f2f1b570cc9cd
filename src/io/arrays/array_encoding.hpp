// What the stored numbers of an array stand for, by the conventions of netCDF and CF: packing, and
// the marks of missing points. tools/batchelor/_encoding.py follows the same rules.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "batchelor/io/hdf5/hdf5.hpp"

namespace batchelor::hdf5 {

class Encoding {
 public:
  // The encoding of numbers that stand for themselves.
  Encoding() = default;
  // Reads the attributes of the dataset at `path`.
  Encoding(hid_t file, const std::string& path);

  // Turns stored numbers into values, in place. They are the block of the array at `path` that has
  // these first indices and extents. A point that is missing or not finite raises a Failure.
  void decode(std::span<double> values, const std::string& path, std::span<const hsize_t> first,
              std::span<const hsize_t> extents) const;

  // Gives every rank the root's encoding. Collective.
  void share_out(const World& world);

 private:
  // Stored numbers from `lowest` to `highest`, and the words for what they mean.
  struct Interval {
    double lowest;
    double highest;
    std::string meaning;
  };
  struct NumberType;

  void read_marks(hid_t file, const std::string& path, const NumberType& type);
  void read_default_marks(hid_t file, const std::string& path, const NumberType& type);
  void read_valid_range(hid_t file, const std::string& path, const NumberType& type);
  void add_mark(double mark, double rounding, const std::string& meaning);
  double with_true_sign(double stored) const;

  double scale_ = 1;
  double offset_ = 0;
  // `_Unsigned` says that integers have the other signedness than their type. Their true range is
  // then `period_` wide, and starts at `least_`.
  double period_ = 0;
  double least_ = 0;
  std::vector<Interval> missing_;
};

}  // namespace batchelor::hdf5
