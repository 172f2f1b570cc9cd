#include "attribute.hpp"

#include <fmt/format.h>

#include <cctype>
#include <cmath>

namespace batchelor::hdf5 {

bool attribute_exists(hid_t file, const std::string& owner, const std::string& name) {
  return (owner == "." || exists(file, owner)) &&
         check(H5Aexists_by_name(file, owner.c_str(), name.c_str(), H5P_DEFAULT),
               fmt::format("cannot read attribute '{}' of {}", name, owner)) != 0;
}

Attribute::Attribute(hid_t file, const std::string& owner, const std::string& name)
    : what_(fmt::format("attribute '{}' of {}", name, owner)) {
  const std::string unreadable = "cannot read " + what_;
  if (!attribute_exists(file, owner, name)) throw Failure("there is no " + what_);
  // Opened by name through an external link, an attribute would seek its lists in the wrong file.
  const Handle object(H5Oopen(file, owner.c_str(), H5P_DEFAULT), unreadable);
  handle_ = Handle(H5Aopen(object, name.c_str(), H5P_DEFAULT), unreadable);
  size_ =
      check(H5Sget_simple_extent_npoints(Handle(H5Aget_space(handle_), unreadable)), unreadable);
}

Handle Attribute::type() const { return {H5Aget_type(handle_), "cannot read " + what_}; }

bool Attribute::is_of_class(H5T_class_t kind) const {
  return check(H5Tget_class(type()), "cannot read " + what_) == kind;
}

std::vector<double> Attribute::values() const {
  std::vector<double> found(size_);
  if (size_ > 0) {
    check(H5Aread(handle_, H5T_NATIVE_DOUBLE, found.data()), what_ + " is not a number");
  }
  return found;
}

std::vector<double> Attribute::finite_values() const {
  std::vector<double> found = values();
  if (!std::ranges::all_of(found, [](double value) { return std::isfinite(value); })) {
    throw Failure(what_ + " is not finite");
  }
  return found;
}

template <class T>
T Attribute::single(hid_t type) const {
  if (size_ != 1) throw Failure(what_ + " is not a single value");
  T value{};
  check(H5Aread(handle_, type, &value), what_ + " is not a number");
  return value;
}

double Attribute::real() const {
  const auto value = single<double>(H5T_NATIVE_DOUBLE);
  if (!std::isfinite(value)) throw Failure(what_ + " is not finite");
  return value;
}

// The check is needed because HDF5 would silently round a real number.
Index Attribute::integer() const {
  const auto value = single<Index>(H5T_NATIVE_INT64);
  if (double(value) != real()) throw Failure(what_ + " is not a whole number");
  return value;
}

std::uint64_t Attribute::bits() const { return single<std::uint64_t>(H5T_NATIVE_UINT64); }

std::vector<std::string> Attribute::texts() const {
  return read_strings(handle_, type(), size_, what_ + " is not a string");
}

std::string Attribute::text() const {
  if (size_ != 1) throw Failure(what_ + " is not a single string");
  return texts()[0];
}

std::vector<std::vector<hobj_ref_t>> Attribute::reference_lists() const {
  const std::string fault = "cannot read " + what_;
  const Handle list_type(H5Tvlen_create(H5T_STD_REF_OBJ), fault);
  std::vector<hvl_t> stored(size_);
  if (size_ > 0) check(H5Aread(handle_, list_type, stored.data()), fault);
  std::vector<std::vector<hobj_ref_t>> lists;
  for (const hvl_t& list : stored) {
    const auto* first = static_cast<const hobj_ref_t*>(list.p);
    lists.emplace_back(first, first + list.len);
    check(H5free_memory(list.p), fault);
  }
  return lists;
}

std::string word_in(hid_t file, const std::string& owner, const std::string& name) {
  if (!attribute_exists(file, owner, name)) return "";
  const Attribute attribute(file, owner, name);
  return attribute.size() == 1 && attribute.is_of_class(H5T_STRING) ? lower_case(attribute.text())
                                                                    : "";
}

std::string lower_case(std::string text) {
  for (char& letter : text) letter = char(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

std::vector<std::string> read_strings(hid_t object, hid_t type, Index count,
                                      const std::string& fault) {
  if (check(H5Tget_class(type), fault) != H5T_STRING) throw Failure(fault);
  if (count == 0) return {};
  const auto read = [&](void* buffer) {
    check(check(H5Iget_type(object), fault) == H5I_ATTR
              ? H5Aread(object, type, buffer)
              : H5Dread(object, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer),
          fault);
  };
  std::vector<std::string> texts;
  if (check(H5Tis_variable_str(type), fault) > 0) {
    std::vector<char*> pointers(count);
    read(static_cast<void*>(pointers.data()));
    for (char* text : pointers) {
      texts.emplace_back(text == nullptr ? "" : text);
      check(H5free_memory(text), fault);
    }
    return texts;
  }
  const std::size_t width = H5Tget_size(type);
  if (width == 0) fail(fault);
  std::string bytes(width * count, '\0');
  read(bytes.data());
  const bool padded = check(H5Tget_strpad(type), fault) == H5T_STR_SPACEPAD;  // as Fortran does
  for (Index n = 0; n < count; ++n) {
    std::string text = bytes.substr(n * width, width);
    text.resize(std::min(width, text.find('\0')));
    if (padded) text.resize(text.find_last_not_of(' ') + 1);
    texts.push_back(std::move(text));
  }
  return texts;
}

}  // namespace batchelor::hdf5
