#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "array_storage.hpp"
#include "attribute.hpp"
#include "batchelor/io/checksum.hpp"
#include "batchelor/io/field_file.hpp"
#include "batchelor/io/inventory.hpp"
#include "stored_array.hpp"

namespace batchelor {

using hdf5::Attribute;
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
  if (const std::string other = hdf5::other_format(path); !other.empty()) {
    throw Failure("not a readable HDF5 file: " + other);
  }
  const std::vector<std::string> lost = hdf5::cut_off(path);
  if (lost.empty()) throw Failure(fault);
  throw Failure(fmt::format("it is truncated at {} bytes, and lacks all or part of {}",
                            std::filesystem::file_size(path), fmt::join(lost, ", ")));
}

Index root_integer_or(hid_t file, const std::string& name, Index absent) {
  if (check(H5Aexists(file, name.c_str()), "cannot read its attributes") == 0) return absent;
  return Attribute(file, "/", name).integer();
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
      piece_points_(options.piece_points),
      length_(options.length) {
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
  if (is_checkpoint_) return;
  // What another tool wrote may have links to other files, which MPI-IO would open collectively.
  attempt<InputError>([&] {
    serial_file_ =
        Handle(H5Fopen(path_.c_str(), H5F_ACC_RDONLY, hdf5::serial_access()), "cannot open it");
  });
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
  attempt([&] { found = hdf5::attribute_exists(contents(), group, name); });
  return found;
}

Index FieldFileReader::read_integer(const std::string& group, const std::string& name) {
  Index value = 0;
  attempt([&] { value = Attribute(contents(), group, name).integer(); });
  return value;
}

double FieldFileReader::read_real(const std::string& group, const std::string& name) {
  double value = 0;
  attempt([&] { value = Attribute(contents(), group, name).real(); });
  return value;
}

std::vector<double> FieldFileReader::read_reals(const std::string& group, const std::string& name) {
  std::vector<double> values;
  attempt([&] { values = Attribute(contents(), group, name).finite_values(); });
  return values;
}

std::string FieldFileReader::read_string(const std::string& group, const std::string& name) {
  std::string text;
  attempt([&] { text = Attribute(contents(), group, name).text(); });
  return text;
}

Index3 FieldFileReader::shape_of(const std::string& path) {
  std::vector<hsize_t> zyx;
  attempt([&] { zyx = hdf5::extents_of(hdf5::open_numbers(contents(), path)); });
  if (!is_checkpoint_) {
    Index3 shape{};
    attempt([&] { shape = hdf5::described_shape(contents(), path); });
    return shape;
  }
  if (zyx.size() != 3) refuse(fmt::format("{} has {} dimensions, not 3", path, zyx.size()));
  return {Index(zyx[2]), Index(zyx[1]), Index(zyx[0])};
}

std::vector<std::string> FieldFileReader::names_in(const std::string& group) {
  std::vector<std::string> names;
  attempt([&] {
    if (hdf5::exists(contents(), group)) names = hdf5::members(contents(), group);
  });
  return names;
}

StoredArray FieldFileReader::open_array(const std::string& path, const Index3& shape) const {
  StoredArray array{path};
  attempt([&] { array.dataset = hdf5::open_numbers(contents(), path); });
  attempt<InputError>([&] {
    hdf5::check_supported(array.dataset, path);
    // A table of positions means the same in any box. A link may lead to a file with another root.
    if (!length_ || shape[2] == 1) return;
    hdf5::check_box(contents(), *length_);
    hdf5::check_box(array.dataset, *length_);
  });
  attempt([&] {
    if (is_checkpoint_) {
      array.layout = hdf5::own_layout(array.dataset, path, shape);
    } else {
      array.layout = hdf5::described_layout(contents(), path, shape, length_);
      array.encoding = hdf5::Encoding(contents(), path);
      if (length_ && world_.is_root()) hdf5::check_written(array.dataset, path);
    }
    // Each rank reads a chunked dataset independently. In a collective read, a chunk that fails to
    // decompress on one rank would leave the others waiting.
    array.is_collective = array.layout.is_plain() && hdf5::is_contiguous_in(file_, array.dataset);
    if (!array.is_collective) return;
    array.dataset = Handle(H5Dopen2(file_, path.c_str(), H5P_DEFAULT), "cannot read " + path);
  });
  return array;
}

void FieldFileReader::require_array(const std::string& path, const Index3& shape) {
  open_array(path, shape);
}

void FieldFileReader::read_array(const std::string& path, const Index3& shape, const Box& local,
                                 const PieceHandler<const double>& take) {
  const StoredArray array = open_array(path, shape);
  const std::uint64_t found = scan(array, shape, local, take);
  if (!is_checkpoint_) return;
  std::uint64_t stored = 0;
  attempt([&] { stored = Attribute(file_, path, "checksum").bits(); });
  verified_.insert(path);
  if (found == stored) return;
  // Either the array is damaged, or the ranks' boxes did not cover it exactly once. To tell which,
  // it is read again in slabs, which do.
  const Box slab = Box{{}, shape}.part(2, world_.rank(), world_.size());
  if (scan(array, shape, slab, [](const View<const double>&) {}) == stored) return;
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
std::uint64_t FieldFileReader::scan(const StoredArray& array, const Index3& shape, const Box& local,
                                    const PieceHandler<const double>& take) {
  Checksum checksum(shape);
  std::vector<double> buffer(1);  // HDF5 refuses a null pointer even for an empty selection
  for (const Transfer& transfer : plan_transfers(world_, local, piece_points_)) {
    if (transfer.starts_piece()) buffer.resize(transfer.piece.volume());
    const View<double> piece(buffer.data(), transfer.piece);
    attempt([&] { array.read(shape, transfer.part, piece); });
    if (!transfer.ends_piece()) continue;
    if (is_checkpoint_) checksum.add(piece);
    take(piece);
  }
  return checksum.total(world_);
}

ArchiveOpener field_file_opener(const World& world, const Real3& length) {
  return [&world, length](const std::string& path, const std::string& key) {
    return std::make_unique<FieldFileReader>(world, path, key, FieldFileOptions{.length = length});
  };
}

}  // namespace batchelor
