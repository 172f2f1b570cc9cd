#include "array_storage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

#include "batchelor/io/hdf5/inventory.hpp"

namespace batchelor::hdf5 {
namespace {

constexpr const char* by_converter = "Python's batchelor.convert_initial_condition";
constexpr std::size_t longest_name = 4096;

// Opens what a link leads to, and names its target if that is missing.
Handle follow_link(hid_t file, const std::string& path) {
  const std::string unreadable = "cannot read " + path;
  H5L_info_t link{};
  check(H5Lget_info(file, path.c_str(), &link, H5P_DEFAULT), unreadable);
  if (link.type != H5L_TYPE_SOFT && link.type != H5L_TYPE_EXTERNAL) {
    return {H5Oopen(file, path.c_str(), H5P_DEFAULT), unreadable};
  }
  std::vector<char> value(link.u.val_size + 1);
  check(H5Lget_val(file, path.c_str(), value.data(), link.u.val_size, H5P_DEFAULT), unreadable);
  std::string target = value.data();
  if (link.type == H5L_TYPE_EXTERNAL) {
    const char* other_file = nullptr;
    const char* object = nullptr;
    check(H5Lunpack_elink_val(value.data(), link.u.val_size, nullptr, &other_file, &object),
          unreadable);
    target = fmt::format("{} in the file {}", object, other_file);
  }
  const std::string broken = fmt::format(
      "{} is a link to {}, which cannot be opened; restore that, or store the array in place of "
      "the link",
      path, target);
  return {H5Oopen(file, path.c_str(), H5P_DEFAULT), broken};
}

[[noreturn]] void refuse_absent(hid_t file, const std::string& path, const std::string& group) {
  constexpr std::size_t most = 12;
  std::vector<std::string> names = members(file, group);
  if (names.empty()) throw Failure("there is no dataset " + path);
  if (names.size() > most) {
    names.resize(most);
    names.emplace_back("...");
  }
  throw Failure(
      fmt::format("there is no dataset {}; {} holds {}", path, group, fmt::join(names, ", ")));
}

[[noreturn]] void refuse_array_for_group(hid_t dataset, const std::string& found,
                                         const std::string& path) {
  const std::string needed = found == "/velocity"
                                 ? "a group of three arrays, u, v and w, each indexed [z][y][x]"
                                 : "a group that holds the array " + path;
  throw Failure(
      fmt::format("{} is one array of shape ({}), but it must be {}. Store it so, or use {}", found,
                  fmt::join(extents_of(dataset), ", "), needed, by_converter));
}

Handle creation_of(hid_t dataset) { return {H5Dget_create_plist(dataset), "H5Dget_create_plist"}; }

std::string file_name_of(hid_t object) {
  std::vector<char> name(check(H5Fget_name(object, nullptr, 0), "H5Fget_name") + 1);
  check(H5Fget_name(object, name.data(), name.size()), "H5Fget_name");
  return name.data();
}

// Whether the dataset's creator chose zero as the value of whatever is not written.
bool gaps_are_meant_as_zero(hid_t creation) {
  H5D_fill_value_t status{};
  check(H5Pfill_value_defined(creation, &status), "H5Pfill_value_defined");
  H5D_fill_time_t time{};
  check(H5Pget_fill_time(creation, &time), "H5Pget_fill_time");
  if (status != H5D_FILL_VALUE_USER_DEFINED || time == H5D_FILL_TIME_NEVER) return false;
  double fill = 0;
  check(H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &fill), "H5Pget_fill_value");
  return fill == 0;
}

// Returns which part of a dataset has no storage, or an empty string if all of it has.
std::string unwritten_part(hid_t dataset, hid_t creation) {
  if (check(H5Pget_layout(creation), "H5Pget_layout") != H5D_CHUNKED) {
    H5D_space_status_t status{};
    check(H5Dget_space_status(dataset, &status), "H5Dget_space_status");
    return status == H5D_SPACE_STATUS_NOT_ALLOCATED ? "its values were" : "";
  }
  const std::vector<hsize_t> extents = extents_of(dataset);
  std::vector<hsize_t> chunk(extents.size());
  check(H5Pget_chunk(creation, int(chunk.size()), chunk.data()), "H5Pget_chunk");
  hsize_t needed = 1;
  for (std::size_t d = 0; d < chunk.size(); ++d) needed *= (extents[d] + chunk[d] - 1) / chunk[d];
  hsize_t stored = 0;
  check(H5Dget_num_chunks(dataset, Handle(H5Dget_space(dataset), "H5Dget_space"), &stored),
        "H5Dget_num_chunks");
  return stored < needed ? fmt::format("{} of its {} chunks were", needed - stored, needed) : "";
}

// HDF5 reads zeros beyond the end of a raw file in which a dataset keeps its values.
void check_raw_files(hid_t dataset, hid_t creation, int count, const std::string& path) {
  std::array<char, longest_name + 1> prefix{};
  check(H5Pget_efile_prefix(Handle(H5Dget_access_plist(dataset), "H5Dget_access_plist"),
                            prefix.data(), longest_name),
        "H5Pget_efile_prefix");
  hsize_t left = H5Tget_size(Handle(H5Dget_type(dataset), "H5Dget_type"));
  if (left == 0) fail("H5Tget_size");
  for (const hsize_t extent : extents_of(dataset)) left *= extent;
  for (int n = 0; n < count && left > 0; ++n) {
    std::array<char, longest_name + 1> name{};
#if H5_VERSION_GE(2, 0, 0)
    HDoff_t offset = 0;
#else
    off_t offset = 0;
#endif
    hsize_t bytes = 0;
    check(H5Pget_external(creation, n, longest_name, name.data(), &offset, &bytes),
          "H5Pget_external");
    bytes = std::min(bytes, left);
    left -= bytes;
    const std::filesystem::path raw = std::filesystem::path(prefix.data()) / name.data();
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(raw, error);
    if (!error && size >= offset + bytes) continue;
    throw Failure(fmt::format(
        "{} keeps its values in the file {}, which {}. Restore that file, or store the values in "
        "this one",
        path, raw.string(),
        error ? "cannot be read: " + error.message()
              : fmt::format("has {} bytes and needs {}", size, offset + bytes)));
  }
}

}  // namespace

std::string other_format(const std::filesystem::path& path) {
  std::string start(8, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  if (start.starts_with("CDF") && start[3] < ' ') {
    return fmt::format(
        "it is a classic netCDF file (netCDF-3), and only netCDF-4 is HDF5. Convert it with {}",
        by_converter);
  }
  if (start.starts_with("\x93NUMPY")) {
    return fmt::format("it is a NumPy .npy file. Convert it with {}", by_converter);
  }
  if (start.starts_with("PK\x03\x04")) {
    return fmt::format("it is a zip archive, such as NumPy's .npz. Give its arrays to {}",
                       by_converter);
  }
  if (start.starts_with("\x1f\x8b")) return "it is compressed as a whole. Unpack it with gunzip";
  if (start.starts_with("\x0e\x03\x13\x01")) return "it is an HDF4 file. Convert it with h4toh5";
  return "";
}

Handle open_numbers(hid_t file, const std::string& path) {
  const std::string unreadable = path + " is not a readable dataset";
  Handle object;
  std::filesystem::path reached = "/";
  for (const std::filesystem::path& name : std::filesystem::path(path).relative_path()) {
    if (object.is_open() && check(H5Iget_type(object), unreadable) == H5I_DATASET) {
      refuse_array_for_group(object, reached, path);
    }
    if (check(H5Lexists(file, (reached / name).c_str(), H5P_DEFAULT), "cannot find " + path) == 0) {
      refuse_absent(file, path, reached);
    }
    reached /= name;
    object = follow_link(file, reached);
  }
  if (check(H5Iget_type(object), unreadable) != H5I_DATASET) {
    throw Failure(path + " is not a dataset, but a group or a type");
  }
  const H5T_class_t kind = check(H5Tget_class(Handle(H5Dget_type(object), unreadable)), unreadable);
  if (kind != H5T_FLOAT && kind != H5T_INTEGER) throw Failure(path + " does not hold real numbers");
  return object;
}

std::vector<hsize_t> extents_of(hid_t dataset) {
  const Handle space(H5Dget_space(dataset), "H5Dget_space");
  std::vector<hsize_t> extents(
      check(H5Sget_simple_extent_ndims(space), "H5Sget_simple_extent_ndims"));
  check(H5Sget_simple_extent_dims(space, extents.data(), nullptr), "H5Sget_simple_extent_dims");
  return extents;
}

void check_supported(hid_t dataset, const std::string& path) {
  const Handle creation = creation_of(dataset);
  if (check(H5Pget_layout(creation), "H5Pget_layout") == H5D_VIRTUAL) {
    throw Failure(fmt::format(
        "{} is a virtual dataset, which parallel HDF5 cannot read. Copy its values into an "
        "ordinary dataset, as {} does",
        path, by_converter));
  }
  const int filters = check(H5Pget_nfilters(creation), "H5Pget_nfilters");
  for (int n = 0; n < filters; ++n) {
    std::array<char, 64> name{};
    std::size_t parameters = 0;
    const H5Z_filter_t filter = check(H5Pget_filter2(creation, n, nullptr, &parameters, nullptr,
                                                     name.size() - 1, name.data(), nullptr),
                                      "H5Pget_filter2");
    // The search for a plugin fails if HDF5's folder of plugins does not exist.
    if (H5Zfilter_avail(filter) > 0) continue;
    throw Failure(fmt::format(
        "{} is compressed with the filter {} (number {}), which this build of HDF5 lacks. Write it "
        "with gzip or no compression, or set HDF5_PLUGIN_PATH to a folder with that filter's "
        "plugin",
        path, name[0] == '\0' ? "of a plugin" : name.data(), filter));
  }
}

void check_written(hid_t dataset, const std::string& path) {
  const Handle creation = creation_of(dataset);
  if (const int count = check(H5Pget_external_count(creation), "H5Pget_external_count")) {
    check_raw_files(dataset, creation, count, path);
    return;
  }
  const std::string part = unwritten_part(dataset, creation);
  if (part.empty() || gaps_are_meant_as_zero(creation)) return;
  throw Failure(fmt::format(
      "{} has missing points, because {} never written. Write all of it, or create it with a fill "
      "value of 0 if the rest is meant to be zero",
      path, part));
}

RawStorage raw_storage_in(hid_t file, hid_t dataset) {
  const Handle creation = creation_of(dataset);
  if (check(H5Pget_layout(creation), "H5Pget_layout") != H5D_CONTIGUOUS ||
      check(H5Pget_external_count(creation), "H5Pget_external_count") > 0 ||
      file_name_of(dataset) != file_name_of(file) || H5Dget_storage_size(dataset) == 0) {
    return {};
  }
  const haddr_t offset = H5Dget_offset(dataset);
  if (offset == HADDR_UNDEF) fail("H5Dget_offset");
  const Handle type(H5Dget_type(dataset), "H5Dget_type");
  for (const hid_t native : {H5T_NATIVE_DOUBLE, H5T_NATIVE_FLOAT}) {
    if (check(H5Tequal(type, native), "H5Tequal") > 0)
      return {Index(offset), Index(H5Tget_size(native))};
  }
  return {};
}

}  // namespace batchelor::hdf5
