#include "batchelor/io/hdf5/inventory.hpp"

#include <functional>

namespace batchelor::hdf5 {
namespace {

// Calls visit(path) for everything below `group`. `visit` returns true if the path is a group whose
// members should be visited too.
void walk(hid_t file, const std::string& group,
          const std::function<bool(const std::string&)>& visit) {
  for (const std::string& name : members(file, group)) {
    const std::string path = std::filesystem::path(group) / name;
    if (visit(path)) walk(file, path, visit);
  }
}

Handle open_object(hid_t file, const std::string& path) {
  Handle object(H5Oopen(file, path.c_str(), H5P_DEFAULT), "cannot read " + path);
  const auto pass = [](hid_t, const char*, const H5A_info_t*, void*) { return herr_t{0}; };
  check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, pass, nullptr),
        "cannot read the attributes of " + path);
  return object;
}

}  // namespace

std::vector<std::string> members(hid_t file, const std::string& group) {
  std::vector<std::string> names;
  const auto note = [](hid_t, const char* name, const H5L_info_t*, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return herr_t{0};
  };
  check(H5Literate_by_name(file, group.c_str(), H5_INDEX_NAME, H5_ITER_INC, nullptr, note, &names,
                           H5P_DEFAULT),
        group + " is not a readable group");
  return names;
}

std::vector<std::string> checksummed_arrays(hid_t file) {
  std::vector<std::string> arrays;
  open_object(file, "/");
  walk(file, "/", [&](const std::string& path) {
    const Handle object = open_object(file, path);
    if (H5Iget_type(object) == H5I_GROUP) return true;
    if (check(H5Aexists(object, "checksum"), "cannot read " + path) > 0) arrays.push_back(path);
    return false;
  });
  return arrays;
}

std::vector<std::string> cut_off(const std::filesystem::path& path) {
  std::vector<std::string> lost;
  const std::uintmax_t size = std::filesystem::file_size(path);
  try {
    const Handle access = serial_access();
    hbool_t skip = true;  // opens a truncated file, as h5clear does
    check(H5Pset(access, "skip_eof_check", &skip), "H5Pset");
    const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access), "H5Fopen");
    walk(file, "/", [&](const std::string& name) {
      try {
        const Handle object = open_object(file, name);
        if (H5Iget_type(object) == H5I_GROUP) return !members(file, name).empty();
        const haddr_t start = H5Dget_offset(object);
        if (start == HADDR_UNDEF || start + H5Dget_storage_size(object) <= size) return false;
      } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): its description is lost
      }
      lost.push_back(name);
      return false;
    });
  } catch (const Failure&) {
    return lost;
  }
  return lost;
}

}  // namespace batchelor::hdf5
