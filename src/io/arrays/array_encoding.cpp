#include "array_encoding.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <limits>

#include "hdf5/attribute.hpp"
#include "hdf5/share.hpp"

namespace batchelor::hdf5 {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();
constexpr double netcdf_real_fill = 9.969209968386869e36;

std::string subscripts(hsize_t n, std::span<const hsize_t> first,
                       std::span<const hsize_t> extents) {
  std::vector<hsize_t> indices(first.begin(), first.end());
  for (std::size_t d = indices.size(); d-- > 0; n /= extents[d]) indices[d] += n % extents[d];
  return fmt::format("[{}]", fmt::join(indices, "]["));
}

}  // namespace

struct Encoding::NumberType {
  explicit NumberType(hid_t type)
      : is_integer(check(H5Tget_class(type), "H5Tget_class") == H5T_INTEGER),
        is_signed(!is_integer || check(H5Tget_sign(type), "H5Tget_sign") != H5T_SGN_NONE),
        bits(8 * int(H5Tget_size(type))) {
    if (bits == 0) fail("H5Tget_size");
  }

  // The relative error with which this type holds a double.
  double rounding() const { return is_integer || bits >= 64 ? 0 : bits >= 32 ? 0x1p-24 : 0x1p-11; }

  // What netCDF leaves in the points of an integer variable that are never written.
  double netcdf_fill() const {
    return is_signed ? 1 - std::ldexp(1, bits - 1) : std::ldexp(1, bits) - 1;
  }

  bool is_integer;
  bool is_signed;
  int bits;
};

Encoding::Encoding(hid_t file, const std::string& path) {
  const Handle dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT), "cannot read " + path);
  const NumberType type(Handle(H5Dget_type(dataset), "cannot read " + path));
  if (attribute_exists(file, path, "scale_factor")) {
    const Attribute scale(file, path, "scale_factor");
    scale_ = scale.real();
    if (scale_ == 0) throw Failure(scale.description() + " is 0, which would erase every value");
  }
  if (attribute_exists(file, path, "add_offset")) {
    offset_ = Attribute(file, path, "add_offset").real();
  }
  if (type.is_integer && word_in(file, path, "_Unsigned") == (type.is_signed ? "true" : "false")) {
    period_ = std::ldexp(1, type.bits);
    least_ = type.is_signed ? 0 : -period_ / 2;
  }
  read_marks(file, path, type);
  read_default_marks(file, path, type);
  read_valid_range(file, path, type);
}

double Encoding::with_true_sign(double stored) const {
  if (period_ == 0) return stored;
  if (stored < least_) return stored + period_;
  return stored >= least_ + period_ ? stored - period_ : stored;
}

void Encoding::add_mark(double mark, double rounding, const std::string& meaning) {
  if (!std::isfinite(mark)) return;  // such a value is refused anyway
  mark = with_true_sign(mark);
  missing_.push_back({mark - rounding * std::abs(mark), mark + rounding * std::abs(mark), meaning});
}

// A mark may have another precision than the array, as when 1e20 marks numbers in single precision.
void Encoding::read_marks(hid_t file, const std::string& path, const NumberType& type) {
  for (const std::string name : {"_FillValue", "missing_value"}) {
    if (!attribute_exists(file, path, name)) continue;
    const Attribute marks(file, path, name);
    for (const double mark : marks.values()) {
      const double rounding = std::max(type.rounding(), NumberType(marks.type()).rounding());
      add_mark(mark, type.is_integer ? 0 : rounding, "which is its " + name);
    }
  }
}

// Without a `_FillValue`, a point that was never written holds the library's own fill value.
// netCDF's for bytes is an ordinary number, and so is HDF5's default of zero.
void Encoding::read_default_marks(hid_t file, const std::string& path, const NumberType& type) {
  const std::string by_default = "which netCDF leaves in points that were never written";
  if (!type.is_integer) add_mark(netcdf_real_fill, 0x1p-24, by_default);
  if (attribute_exists(file, path, "_FillValue")) return;
  const std::string or_real = " (if it is a real value, give the array another _FillValue)";
  const bool is_netcdf = attribute_exists(file, "/", "_NCProperties") ||
                         attribute_exists(file, path, "_Netcdf4Coordinates");
  if (is_netcdf && type.is_integer) {
    if (type.bits > 8) add_mark(type.netcdf_fill(), 0, by_default + or_real);
    return;
  }
  const Handle dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT), "cannot read " + path);
  const Handle creation(H5Dget_create_plist(dataset), "H5Dget_create_plist");
  H5D_fill_value_t status{};
  check(H5Pfill_value_defined(creation, &status), "H5Pfill_value_defined");
  if (status != H5D_FILL_VALUE_USER_DEFINED) return;
  double fill = 0;
  check(H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &fill), "H5Pget_fill_value");
  if (fill != 0) add_mark(fill, 0, "the fill value of points that were never written" + or_real);
}

// The limits bound the stored numbers. But real limits on packed integers bound the values.
void Encoding::read_valid_range(hid_t file, const std::string& path, const NumberType& type) {
  for (const std::string name : {"valid_range", "valid_min", "valid_max"}) {
    if (!attribute_exists(file, path, name)) continue;
    const Attribute attribute(file, path, name);
    const std::vector<double> limits = attribute.values();
    if (limits.size() != (name == "valid_range" ? 2 : 1)) {
      throw Failure(fmt::format("{} must be {}", attribute.description(),
                                name == "valid_range" ? "two numbers" : "one number"));
    }
    const NumberType limit_type(attribute.type());
    const bool unpacked =
        type.is_integer && !limit_type.is_integer && (scale_ != 1 || offset_ != 0);
    const std::string meaning =
        fmt::format("which lies beyond its {} of {}", name, fmt::join(limits, " to "));
    for (std::size_t n = 0; n < limits.size(); ++n) {
      const bool is_upper = (name == "valid_max" || n == 1) != (unpacked && scale_ < 0);
      const double limit = unpacked ? (limits[n] - offset_) / scale_ : with_true_sign(limits[n]);
      if (!std::isfinite(limit)) continue;
      const double rounding =
          std::max(type.rounding(), limit_type.rounding()) * std::abs(limits[n]);
      const double slack = unpacked ? 0.5 + rounding / std::abs(scale_) : rounding;
      if (is_upper) {
        missing_.push_back({std::nextafter(limit + slack, unbounded), unbounded, meaning});
      } else {
        missing_.push_back({-unbounded, std::nextafter(limit - slack, -unbounded), meaning});
      }
    }
  }
}

void Encoding::decode(std::span<double> values, const std::string& path,
                      std::span<const hsize_t> first, std::span<const hsize_t> extents) const {
  const bool packed = scale_ != 1 || offset_ != 0;
  for (std::size_t n = 0; n < values.size(); ++n) {
    double value = with_true_sign(values[n]);
    for (const Interval& missing : missing_) {
      if (!(value >= missing.lowest && value <= missing.highest)) continue;
      throw Failure(fmt::format(
          "{}{} is missing: it holds {}, {}. Every point needs a value, so fill the gaps", path,
          subscripts(n, first, extents), value, missing.meaning));
    }
    if (packed) value = value * scale_ + offset_;
    if (!std::isfinite(value)) {
      throw Failure(fmt::format("{}{} is {}, which is not finite", path,
                                subscripts(n, first, extents), value));
    }
    values[n] = value;
  }
}

void Encoding::share_out(const World& world) {
  for (double* number : {&scale_, &offset_, &period_, &least_}) share(world, *number);
  std::size_t intervals = missing_.size();
  share(world, intervals);
  missing_.resize(intervals);
  for (auto& [lowest, highest, meaning] : missing_) {
    share(world, lowest);
    share(world, highest);
    share(world, meaning);
  }
}

}  // namespace batchelor::hdf5
