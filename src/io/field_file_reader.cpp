#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hdf5_hl.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <vector>

#include "batchelor/io/checksum.hpp"
#include "batchelor/io/field_file.hpp"
#include "batchelor/io/inventory.hpp"

namespace batchelor {

using hdf5::check;
using hdf5::Failure;
using hdf5::Handle;

namespace {

// Runs `action`, and returns the message of any HDF5 failure, or an empty string if there is none.
template <class Action>
std::string fault_of(const Action& action) {
  try {
    action();
  } catch (const Failure& failure) {
    return failure.what();
  }
  return "";
}

void check_reachable(const std::filesystem::path& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    throw Failure(error ? error.message() : "not a file");
  }
  if (const std::string why = hdf5::why_unusable_name(path); !why.empty()) throw Failure(why);
  if (access(path.c_str(), R_OK) != 0) throw Failure(std::generic_category().message(errno));
}

void check_opens(const std::filesystem::path& path) {
  const std::string fault = fault_of([&] {
    const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::serial_access()),
                      "not a readable HDF5 file");
  });
  if (fault.empty()) return;
  const std::vector<std::string> lost = hdf5::cut_off(path);
  if (lost.empty()) throw Failure(fault);
  throw Failure(fmt::format("it is truncated at {} bytes, and lacks all or part of {}",
                            std::filesystem::file_size(path), fmt::join(lost, ", ")));
}

bool attribute_exists(hid_t file, const std::string& owner, const std::string& name) {
  return hdf5::exists(file, owner) &&
         check(H5Aexists_by_name(file, owner.c_str(), name.c_str(), H5P_DEFAULT),
               fmt::format("cannot read attribute '{}' of {}", name, owner)) != 0;
}

class Attribute {
 public:
  Attribute(hid_t file, const std::string& owner, const std::string& name)
      : what_(fmt::format("attribute '{}' of {}", name, owner)) {
    const std::string unreadable = "cannot read " + what_;
    if (!attribute_exists(file, owner, name)) throw Failure("there is no " + what_);
    handle_ = Handle(H5Aopen_by_name(file, owner.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT),
                     unreadable);
    size_ =
        check(H5Sget_simple_extent_npoints(Handle(H5Aget_space(handle_), unreadable)), unreadable);
  }

  template <class T>
  std::vector<T> numbers(hid_t type) const {
    std::vector<T> values(size_);
    if (size_ > 0) check(H5Aread(handle_, type, values.data()), what_ + " is not a number");
    if (!std::ranges::all_of(values, [](T value) { return std::isfinite(value); })) {
      throw Failure(what_ + " is not finite");
    }
    return values;
  }

  template <class T>
  T number(hid_t type) const {
    if (size_ != 1) throw Failure(what_ + " is not a single value");
    return numbers<T>(type)[0];
  }

  // Reads a whole number. The check is needed because HDF5 would silently round a real one.
  Index integer() const {
    const auto value = number<Index>(H5T_NATIVE_INT64);
    if (double(value) != number<double>(H5T_NATIVE_DOUBLE)) {
      throw Failure(what_ + " is not a whole number");
    }
    return value;
  }

  std::string text() const {
    const std::string fault = what_ + " is not a string of fixed length";
    const Handle type(H5Aget_type(handle_), fault);
    if (size_ != 1 || H5Tget_class(type) != H5T_STRING || H5Tis_variable_str(type) != 0) {
      throw Failure(fault);
    }
    std::vector<char> bytes(H5Tget_size(type) + 1);
    check(H5Aread(handle_, type, bytes.data()), fault);
    return bytes.data();
  }

 private:
  std::string what_;
  Handle handle_;
  Index size_ = 0;
};

Index root_integer_or(hid_t file, const std::string& name, Index absent) {
  if (check(H5Aexists(file, name.c_str()), "cannot read its attributes") == 0) return absent;
  return Attribute(file, "/", name).integer();
}

// Returns the extents of a dataset of real numbers, in the file's order.
std::vector<hsize_t> extents_of(hid_t file, const std::string& path) {
  if (!hdf5::exists(file, path)) throw Failure("there is no dataset " + path);
  const std::string unreadable = path + " is not a readable dataset";
  int rank = 0;
  check(H5LTget_dataset_ndims(file, path.c_str(), &rank), unreadable);
  std::vector<hsize_t> found(rank);
  H5T_class_t kind = H5T_NO_CLASS;
  std::size_t bytes = 0;
  check(H5LTget_dataset_info(file, path.c_str(), found.data(), &kind, &bytes), unreadable);
  if (kind != H5T_FLOAT && kind != H5T_INTEGER) throw Failure(path + " does not hold real numbers");
  return found;
}

void check_array(hid_t file, const std::string& path, const Index3& shape) {
  const std::vector<hsize_t> found = extents_of(file, path);
  const std::vector<hsize_t> wanted(shape.rbegin(), shape.rend());
  if (found == wanted) return;
  if (shape[2] == 1) {  // a table, which needs no third dimension
    if (std::equal(found.begin(), found.end(), wanted.begin() + 1, wanted.end())) return;
    throw Failure(fmt::format("{} has shape ({}), but the deck needs ({}, {})", path,
                              fmt::join(found, ", "), shape[1], shape[0]));
  }
  const bool reversed = std::equal(found.rbegin(), found.rend(), wanted.begin(), wanted.end());
  throw Failure(
      fmt::format("{} has shape ({}), but the grid needs ({}){}", path, fmt::join(found, ", "),
                  fmt::join(wanted, ", "),
                  reversed ? ": its axes are reversed; arrays are indexed [z][y][x]" : ""));
}

// Each rank reads a chunked dataset independently. In a collective read, a chunk that fails to
// decompress on one rank would leave the others waiting.
Handle transfer_mode_for(hid_t dataset) {
  const Handle creation(H5Dget_create_plist(dataset), "H5Dget_create_plist");
  const bool contiguous = check(H5Pget_layout(creation), "H5Pget_layout") == H5D_CONTIGUOUS;
  return hdf5::transfer_mode(contiguous ? H5FD_MPIO_COLLECTIVE : H5FD_MPIO_INDEPENDENT);
}

void check_finite(const std::string& path, int dimensions, const View<const double>& piece) {
  const std::span values(piece.data, piece.box.volume());
  const auto bad = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
  if (bad == values.end()) return;
  const Index n = bad - values.begin();
  const auto& [first, count] = piece.box;
  const std::array zyx{first[2] + n / (count[0] * count[1]), first[1] + n / count[0] % count[1],
                       first[0] + n % count[0]};
  throw Failure(fmt::format("{}[{}] is {}, which is not finite", path,
                            fmt::join(zyx.end() - dimensions, zyx.end(), "]["), *bad));
}

}  // namespace

// Returns, on every rank, the fault of the lowest rank that has one.
std::string FieldFileReader::first_of(const std::string& fault) const {
  std::array faulty{fault.empty() ? double(world_.size()) : double(world_.rank())};
  world_.all_reduce(faulty, Combine::minimum);
  return int(faulty[0]) == world_.size() ? "" : world_.broadcast(fault, int(faulty[0]));
}

void FieldFileReader::refuse(const std::string& fault) const {
  throw DamagedFile(key_, path_.string() + ": " + fault);
}

template <class Fault, class Action>
void FieldFileReader::attempt(const Action& action) const {
  const std::string fault = first_of(fault_of(action));
  if (!fault.empty()) throw Fault(key_, path_.string() + ": " + fault);
}

FieldFileReader::FieldFileReader(const World& world, std::filesystem::path path, std::string key,
                                 const FieldFileOptions& options)
    : world_(world),
      path_(std::move(path)),
      key_(std::move(key)),
      piece_points_(options.piece_points) {
  // A parallel open that fails may do so on one rank only, so one rank looks first.
  attempt<InputError>([&] {
    if (world.is_root()) check_reachable(path_);
  });
  attempt([&] {
    if (world.is_root()) check_opens(path_);
  });
  attempt<InputError>([&] {
    file_ = Handle(
        H5Fopen(path_.c_str(), H5F_ACC_RDONLY, hdf5::parallel_access(world, options.mpi_hints)),
        "MPI-IO cannot open it");
  });
  check_header();
}

void FieldFileReader::check_header() {
  Index version = 0;
  Index stride = 0;
  attempt([&] {
    version = root_integer_or(file_, "format_version", format_version);
    stride = root_integer_or(file_, "stride", 1);
    is_checkpoint_ = hdf5::exists(file_, "/restart");
  });
  attempt<InputError>([&] {
    if (version != format_version) {
      throw Failure(fmt::format("its format_version is {}, and batchelor {} reads only format {}",
                                version, code_version(), format_version));
    }
    if (stride != 1) {
      throw Failure(fmt::format("its stride is {}, so it does not hold every point", stride));
    }
  });
}

bool FieldFileReader::has_attribute(const std::string& group, const std::string& name) {
  bool found = false;
  attempt([&] { found = attribute_exists(file_, group, name); });
  return found;
}

Index FieldFileReader::read_integer(const std::string& group, const std::string& name) {
  Index value = 0;
  attempt([&] { value = Attribute(file_, group, name).integer(); });
  return value;
}

double FieldFileReader::read_real(const std::string& group, const std::string& name) {
  double value = 0;
  attempt([&] { value = Attribute(file_, group, name).number<double>(H5T_NATIVE_DOUBLE); });
  return value;
}

std::vector<double> FieldFileReader::read_reals(const std::string& group, const std::string& name) {
  std::vector<double> values;
  attempt([&] { values = Attribute(file_, group, name).numbers<double>(H5T_NATIVE_DOUBLE); });
  return values;
}

std::string FieldFileReader::read_string(const std::string& group, const std::string& name) {
  std::string text;
  attempt([&] { text = Attribute(file_, group, name).text(); });
  return text;
}

Index3 FieldFileReader::shape_of(const std::string& path) {
  std::vector<hsize_t> zyx;
  attempt([&] { zyx = extents_of(file_, path); });
  if (zyx.size() != 3) refuse(fmt::format("{} has {} dimensions, not 3", path, zyx.size()));
  return {Index(zyx[2]), Index(zyx[1]), Index(zyx[0])};
}

std::vector<std::string> FieldFileReader::names_in(const std::string& group) {
  std::vector<std::string> names;
  attempt([&] {
    if (hdf5::exists(file_, group)) names = hdf5::members(file_, group);
  });
  return names;
}

void FieldFileReader::require_array(const std::string& path, const Index3& shape) {
  attempt([&] { check_array(file_, path, shape); });
}

void FieldFileReader::read_array(const std::string& path, const Index3& shape, const Box& local,
                                 const PieceHandler<const double>& take) {
  require_array(path, shape);
  const std::uint64_t found = scan(path, shape, local, take);
  if (!is_checkpoint_) return;
  std::uint64_t stored = 0;
  attempt([&] {
    stored = Attribute(file_, path, "checksum").number<std::uint64_t>(H5T_NATIVE_UINT64);
  });
  verified_.insert(path);
  if (found == stored) return;
  // Either the array is damaged, or the ranks' boxes did not cover it exactly once. To tell which,
  // it is read again in slabs, which do.
  const Box slab = Box{{}, shape}.part(2, world_.rank(), world_.size());
  if (scan(path, shape, slab, [](const View<const double>&) {}) == stored) return;
  refuse(path +
         " does not match its checksum, so it has been damaged or changed since it was written");
}

std::vector<std::string> FieldFileReader::verify_unread() {
  std::vector<std::string> paths;
  attempt([&] { paths = hdf5::checksummed_arrays(file_); });
  std::erase_if(paths, [&](const std::string& path) { return verified_.contains(path); });
  for (const std::string& path : paths) {
    const Index3 shape = shape_of(path);
    read_array(path, shape, Box{{}, shape}.part(2, world_.rank(), world_.size()),
               [](const View<const double>&) {});
  }
  return paths;
}

// Returns the checksum of what all ranks read.
std::uint64_t FieldFileReader::scan(const std::string& path, const Index3& shape, const Box& local,
                                    const PieceHandler<const double>& take) {
  const std::string unreadable = "cannot read " + path;
  const Handle dataset(H5Dopen2(file_, path.c_str(), H5P_DEFAULT), unreadable);
  const Handle mode = transfer_mode_for(dataset);
  const int dimensions =
      check(H5Sget_simple_extent_ndims(Handle(H5Dget_space(dataset), unreadable)), unreadable);
  Checksum checksum(shape);
  std::vector<double> buffer(1);  // HDF5 refuses a null pointer even for an empty selection
  for (const Transfer& transfer : plan_transfers(world_, local, piece_points_)) {
    if (transfer.starts_piece()) buffer.resize(transfer.piece.volume());
    const View<double> piece(buffer.data(), transfer.piece);
    const hdf5::Selection selection(shape, transfer.part, dimensions);
    attempt([&] {
      check(H5Dread(dataset, H5T_NATIVE_DOUBLE, selection.memory, selection.file, mode,
                    &piece[transfer.part.first]),
            unreadable);
      if (transfer.ends_piece()) check_finite(path, dimensions, piece);
    });
    if (!transfer.ends_piece()) continue;
    if (is_checkpoint_) checksum.add(piece);
    take(piece);
  }
  return checksum.total(world_);
}

ArchiveOpener field_file_opener(const World& world) {
  return [&world](const std::string& path, const std::string& key) {
    return std::make_unique<FieldFileReader>(world, path, key);
  };
}

}  // namespace batchelor
