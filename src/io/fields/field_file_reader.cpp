#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cerrno>
#include <exception>
#include <vector>

#include "arrays/array_storage.hpp"
#include "arrays/stored_array.hpp"
#include "batchelor/io/fields/checksum.hpp"
#include "batchelor/io/fields/field_file.hpp"
#include "batchelor/io/hdf5/inventory.hpp"
#include "batchelor/scalar/tiles/stored.hpp"
#include "hdf5/attribute.hpp"
#include "hdf5/share.hpp"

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

Handle open_alone(const std::filesystem::path& path) {
  Handle file;
  const std::string fault = fault_of([&] {
    file = Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::serial_access()),
                  "not a readable HDF5 file");
  });
  if (fault.empty()) return file;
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

void FieldFileReader::refuse(const std::string& fault) const {
  throw DamagedFile(key_, path_.string() + ": " + fault);
}

template <class Fault, class Action>
void FieldFileReader::attempt(const Action& action) const {
  const std::string fault = world_.first_text(fault_of(action));
  if (!fault.empty()) throw Fault(key_, path_.string() + ": " + fault);
}

// The root alone calls `question`, and every rank gets its answer or raises its fault.
template <class Fault, class Question>
auto FieldFileReader::ask_root(const Question& question) const {
  if constexpr (std::is_void_v<decltype(question())>) {
    attempt<Fault>([&] {
      if (world_.is_root()) question();
    });
  } else {
    decltype(question()) answer{};
    ask_root<Fault>([&] { answer = question(); });
    share(world_, answer);
    return answer;
  }
}

FieldFileReader::FieldFileReader(const World& world, std::filesystem::path path, std::string key,
                                 const FieldFileOptions& options)
    : world_(world),
      path_(std::move(path)),
      key_(std::move(key)),
      piece_points_(options.piece_points),
      length_(options.length) {
  // A parallel open that fails may do so on one rank only, so the root looks first.
  ask_root<InputError>([&] { check_reachable(path_); });
  ask_root([&] { serial_file_ = open_alone(path_); });
  check_header();
  attempt<InputError>([&] { file_.emplace(world, path_, options.mpi_hints); });
}

// Closing can stall on one rank. The others wait for it here, so that no exchange times out.
FieldFileReader::~FieldFileReader() {
  file_.reset();
  serial_file_ = Handle();
  if (std::uncaught_exceptions() == 0) world_.barrier();
}

void FieldFileReader::check_header() {
  const auto [version, stride] = ask_root([&] {
    return std::array{root_integer_or(serial_file_, "format_version", format_version),
                      root_integer_or(serial_file_, "stride", 1)};
  });
  is_checkpoint_ = ask_root([&] { return hdf5::exists(serial_file_, "/restart"); });
  std::string fault;
  if (version != format_version && version != tiled::format_with_tiles) {
    fault = fmt::format("its format_version is {}, and batchelor {} reads only formats {} and {}",
                        version, code_version(), format_version, tiled::format_with_tiles);
  } else if (stride != 1) {
    fault = fmt::format("its stride is {}, so it does not hold every point", stride);
  }
  if (!fault.empty()) throw InputError(key_, path_.string() + ": " + fault);
}

bool FieldFileReader::has_attribute(const std::string& group, const std::string& name) {
  return ask_root([&] { return hdf5::attribute_exists(serial_file_, group, name); });
}

Index FieldFileReader::read_integer(const std::string& group, const std::string& name) {
  return ask_root([&] { return Attribute(serial_file_, group, name).integer(); });
}

double FieldFileReader::read_real(const std::string& group, const std::string& name) {
  return ask_root([&] { return Attribute(serial_file_, group, name).real(); });
}

std::vector<double> FieldFileReader::read_reals(const std::string& group, const std::string& name) {
  return ask_root([&] { return Attribute(serial_file_, group, name).finite_values(); });
}

std::string FieldFileReader::read_string(const std::string& group, const std::string& name) {
  return ask_root([&] { return Attribute(serial_file_, group, name).text(); });
}

Index3 FieldFileReader::shape_of(const std::string& path) {
  if (const auto group = tiled_group_of(path))
    return Box{{}, shape_of(*group + "/means")}.scaled({tile_side, tile_side, tile_side}).count;
  return ask_root([&] {
    const std::vector<hsize_t> zyx = hdf5::extents_of(hdf5::open_numbers(serial_file_, path));
    if (!is_checkpoint_) return hdf5::described_shape(serial_file_, path);
    if (zyx.size() != 3)
      throw Failure(fmt::format("{} has {} dimensions, not 3", path, zyx.size()));
    return Index3{Index(zyx[2]), Index(zyx[1]), Index(zyx[0])};
  });
}

std::vector<std::string> FieldFileReader::names_in(const std::string& group) {
  return ask_root([&] {
    return hdf5::exists(serial_file_, group) ? hdf5::members(serial_file_, group)
                                             : std::vector<std::string>();
  });
}

// Checks the array, and tells every rank how it is stored. Its dataset is open on the root only.
StoredArray FieldFileReader::describe_array(const std::string& path, const Index3& shape) const {
  StoredArray array{path};
  ask_root([&] { array.dataset = hdf5::open_numbers(serial_file_, path); });
  ask_root<InputError>([&] {
    hdf5::check_supported(array.dataset, path);
    // A table of positions means the same in any box. A link may lead to a file with another root.
    if (!length_ || shape[2] == 1) return;
    hdf5::check_box(serial_file_, *length_);
    hdf5::check_box(array.dataset, *length_);
  });
  array.layout = ask_root([&] {
    if (is_checkpoint_) return hdf5::own_layout(array.dataset, path, shape);
    const hdf5::ArrayLayout layout = hdf5::described_layout(serial_file_, path, shape, length_);
    array.encoding = hdf5::Encoding(serial_file_, path);
    if (length_) hdf5::check_written(array.dataset, path);
    return layout;
  });
  array.encoding.share_out(world_);
  const hdf5::RawStorage raw = ask_root([&] {
    return array.layout.is_plain() ? hdf5::raw_storage_in(serial_file_, array.dataset)
                                   : hdf5::RawStorage{};
  });
  if (raw.word_bytes > 0) {
    array.raw = {file_.value().get(), raw.offset, shape, raw.word_bytes, "cannot read " + path};
  }
  return array;
}

// An array that MPI-IO cannot read by itself is read through HDF5, by each rank on its own.
StoredArray FieldFileReader::open_array(const std::string& path, const Index3& shape) {
  StoredArray array = describe_array(path, shape);
  if (array.raw) return array;
  attempt([&] {
    if (!serial_file_.is_open()) serial_file_ = open_alone(path_);
    if (!array.dataset.is_open()) array.dataset = hdf5::open_numbers(serial_file_, path);
  });
  return array;
}

void FieldFileReader::require_array(const std::string& path, const Index3& shape) {
  if (const auto group = tiled_group_of(path)) {
    checked_tile_counts(*group, shape);
  } else {
    describe_array(path, shape);
  }
}

Precision FieldFileReader::precision_of_array(const std::string& path, const Index3& shape) {
  if (const auto group = tiled_group_of(path)) {
    const Precision held =
        precision_of_array(*group + "/means", checked_tile_counts(*group, shape));
    return read_real(*group, "base") == 0 ? held : Precision::fp64;
  }
  const StoredArray array = describe_array(path, shape);
  const bool is_packed = has_attribute(path, "scale_factor") || has_attribute(path, "add_offset");
  const bool is_single = array.raw && array.raw->word_bytes == sizeof(float) && !is_packed;
  return is_single ? Precision::fp32 : Precision::fp64;
}

void FieldFileReader::read_array(const std::string& path, const Index3& shape, const Box& local,
                                 const PieceHandler<const double>& take) {
  if (const auto group = tiled_group_of(path)) return read_tiled_array(*group, shape, local, take);
  const StoredArray array = open_array(path, shape);
  check_checksum(array, shape, scan(array, shape, local, take));
}

void FieldFileReader::read_parts(const std::string& path, const Index3& shape,
                                 const std::function<void(const PartReader&)>& use) {
  if (const auto group = tiled_group_of(path)) return read_tiled_parts(*group, shape, use);
  const StoredArray array = open_array(path, shape);
  Checksum checksum(shape);
  Index points = 0;
  std::string fault;
  use([&](const View<double>& part) {
    // MPI-IO would also read the gaps between rows, so each call takes one unbroken stretch.
    const Box& box = part.box;
    const Index stretch = box.count[0] * (box.count[0] == shape[0] ? box.count[1] : 1);
    for (const Transfer& transfer :
         plan_transfers(box, array.raw ? std::min(stretch, piece_points_) : piece_points_)) {
      if (fault.empty()) fault = fault_of([&] { array.read(shape, transfer, part); });
    }
    if (is_checkpoint_) checksum.add(View<const double>(part));
    points += box.volume();
  });
  fault = world_.first_text(fault);
  if (!fault.empty()) refuse(fault);
  if (Index(world_.combined(double(points), Combine::sum)) < Box{{}, shape}.volume()) return;
  check_checksum(array, shape, checksum.total(world_));
}

void FieldFileReader::check_checksum(const StoredArray& array, const Index3& shape,
                                     std::uint64_t found) {
  if (!is_checkpoint_) return;
  const std::string& path = array.path;
  const std::uint64_t stored =
      ask_root([&] { return Attribute(serial_file_, path, "checksum").bits(); });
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
  std::vector<std::string> paths = ask_root([&] { return hdf5::checksummed_arrays(serial_file_); });
  std::erase_if(paths, [&](const std::string& path) { return verified_.contains(path); });
  for (const std::string& path : paths) verify(path);
  return paths;
}

void FieldFileReader::verify(const std::string& path) {
  const Index3 shape = shape_of(path);
  read_array(path, shape, Box{{}, shape}.part(2, world_.rank(), world_.size()),
             [](const View<const double>&) {});
}

// Returns the checksum of what all ranks read.
std::uint64_t FieldFileReader::scan(const StoredArray& array, const Index3& shape, const Box& local,
                                    const PieceHandler<const double>& take) {
  Checksum checksum(shape);
  std::vector<double> buffer(1);
  for (const Transfer& transfer : array.raw
                                      ? plan_transfers(world_, shape, local, piece_points_)
                                      : plan_independent_transfers(world_, local, piece_points_)) {
    if (transfer.starts_piece()) buffer.resize(transfer.piece.volume());
    const View<double> piece(buffer.data(), transfer.piece);
    attempt([&] { array.read(shape, transfer, piece); });
    if (!transfer.ends_piece()) continue;
    if (is_checkpoint_) checksum.add(piece);
    take(piece);
  }
  return checksum.total(world_);
}

ArchiveOpener field_file_opener(const World& world, const Real3& length, const MpiHints& hints) {
  return [&world, length, hints](const std::string& path, const std::string& key) {
    return std::make_unique<FieldFileReader>(
        world, path, key, FieldFileOptions{.mpi_hints = hints, .length = length});
  };
}

}  // namespace batchelor
