#include "batchelor/io/hdf5/hdf5.hpp"

#include <fmt/format.h>
#include <hdf5_hl.h>

#include <array>

namespace batchelor::hdf5 {
namespace {

std::array<hsize_t, 3> zyx(const Index3& xyz) {
  return {hsize_t(xyz[2]), hsize_t(xyz[1]), hsize_t(xyz[0])};
}

herr_t keep_deepest(unsigned depth, const H5E_error2_t* entry, void* cause) {
  if (depth == 0 && entry->desc != nullptr) *static_cast<std::string*>(cause) = entry->desc;
  return 0;
}

// HDF5 has no error code for a part of a file that a later version wrote, only these words.
bool tells_of_newer_format(const std::string& cause) {
  const auto mentions = [&](const char* word) { return cause.find(word) != std::string::npos; };
  return mentions("version") && !mentions("conversion") &&
         (mentions("bad") || mentions("wrong") || mentions("unknown") || mentions("unsupported"));
}

Handle quiet_access() {
  check(H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr), "H5Eset_auto2");
  return {H5Pcreate(H5P_FILE_ACCESS), "H5Pcreate"};
}

}  // namespace

void fail(const std::string& what) {
  std::string cause;
  if (H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_deepest, &cause) < 0 || cause.empty()) {
    throw Failure(what);
  }
  std::ranges::replace(cause, '\n', ' ');
  if (tells_of_newer_format(cause)) {
    throw Failure(fmt::format(
        "{} ({}): unless the file is damaged, it needs a newer HDF5 than this build's {}. Write it "
        "in an older format (in h5py, without libver=\"latest\"), or build with a newer HDF5",
        what, cause, library_version()));
  }
  throw Failure(fmt::format("{} ({})", what, cause));
}

Handle serial_access() {
  Handle access = quiet_access();
  // Locking fails on some Lustre and NFS mounts, and a published file is never written again.
  check(H5Pset_file_locking(access, false, true), "H5Pset_file_locking");
  return access;
}

Handle parallel_access(const World& world, MPI_Info hints) {
  Handle access = quiet_access();
  check(H5Pset_fapl_mpio(access, world.communicator(), hints), "H5Pset_fapl_mpio");
  check(H5Pset_coll_metadata_write(access, true), "H5Pset_coll_metadata_write");
  return access;
}

Handle array_space(const Index3& shape, int dimensions) {
  return {H5Screate_simple(dimensions, zyx(shape).data() + (3 - dimensions), nullptr),
          "H5Screate_simple"};
}

Selection::Selection(const Index3& shape, const Box& part, int dimensions)
    : file(array_space(shape, dimensions)), memory(array_space(part.count, dimensions)) {
  if (dimensions > 0) {
    const int dropped = 3 - dimensions;
    check(H5Sselect_hyperslab(file, H5S_SELECT_SET, zyx(part.first).data() + dropped, nullptr,
                              zyx(part.count).data() + dropped, nullptr),
          "H5Sselect_hyperslab");
  }
}

bool exists(hid_t file, const std::string& path) {
  return path == "/" || check(H5LTpath_valid(file, path.c_str(), true), "cannot find " + path) > 0;
}

std::string why_unusable_name(const std::string& path) {
  if (path.find(':') == std::string::npos) return "";
  return "MPI-IO takes what comes before a colon in a path for the name of a file system";
}

std::string library_version() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  check(H5get_libversion(&major, &minor, &release), "H5get_libversion");
  return fmt::format("{}.{}.{}", major, minor, release);
}

}  // namespace batchelor::hdf5
