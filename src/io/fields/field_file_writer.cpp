#include <fmt/format.h>
#include <hdf5_hl.h>

#include <vector>

#include "batchelor/io/fields/checksum.hpp"
#include "batchelor/io/fields/field_file.hpp"
#include "batchelor/io/files.hpp"
#include "batchelor/io/hdf5/transfers.hpp"

namespace batchelor {

using hdf5::check;
using hdf5::Handle;

namespace {

constexpr Index least_collective_points = Index{1} << 16;

Handle making_parents() {
  Handle links(H5Pcreate(H5P_LINK_CREATE), "H5Pcreate");
  check(H5Pset_create_intermediate_group(links, 1), "H5Pset_create_intermediate_group");
  return links;
}

}  // namespace

std::string code_version() { return BATCHELOR_VERSION; }

FieldFileWriter::FieldFileWriter(const World& world, std::filesystem::path path,
                                 const FieldFileOptions& options)
    : world_(world), path_(std::move(path)), piece_points_(options.piece_points) {
  MpiHints hints = options.mpi_hints;
  hints.merge(default_hints(world, options.mpi_hints, path_.parent_path(), options.expected_bytes));
  const Handle access = hdf5::parallel_access(world, MpiInfo(hints).get());
  const Index alignment = array_alignment(options.mpi_hints, options.expected_bytes);
  check(H5Pset_alignment(access, alignment, alignment), "H5Pset_alignment");
  // From the format of HDF5 1.8 on, groups and attributes have checksums of HDF5's own.
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18), "H5Pset_libver_bounds");
  file_ = Handle(H5Fcreate(partial_name(path_).c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access),
                 "cannot create " + path_.string());
  write_integer("/", "format_version", format_version);
  write_integer("/", "stride", options.stride);
  write_string("/", "code_version", code_version());
}

FieldFileWriter::~FieldFileWriter() {
  if (!file_.is_open()) return;
  file_ = Handle();
  std::error_code ignored;  // the next run clears away what is left
  if (world_.is_root()) std::filesystem::remove(partial_name(path_), ignored);
}

void FieldFileWriter::commit() {
  check(H5Fflush(file_, H5F_SCOPE_GLOBAL), "cannot flush " + path_.string());
  file_.close("cannot close " + path_.string());
  world_.barrier();
  if (world_.is_root()) publish(path_);
  world_.barrier();
}

void FieldFileWriter::write_attribute(const std::string& group, const std::string& name,
                                      const AttributeValue& value) {
  const Handle owner = open_group(group);
  if (check(H5Aexists(owner, name.c_str()), failure(name)) > 0)
    check(H5Adelete(owner, name.c_str()), failure(name));
  if (const auto* list = std::get_if<std::vector<double>>(&value)) {
    store_attribute(owner, name, H5T_NATIVE_DOUBLE, list->data(), list->size());
  } else if (const auto* real = std::get_if<double>(&value)) {
    store_attribute(owner, name, H5T_NATIVE_DOUBLE, real);
  } else {
    store_attribute(owner, name, H5T_NATIVE_INT64, &std::get<Index>(value));
  }
}

void FieldFileWriter::write_string(const std::string& group, const std::string& name,
                                   const std::string& text) {
  check(H5LTset_attribute_string(open_group(group), ".", name.c_str(), text.c_str()),
        failure(name));
}

void FieldFileWriter::write_array(const std::string& path, const Index3& shape, const Box& local,
                                  const ArrayFill& fill) {
  std::visit([&](const auto& typed) { write_pieces(path, shape, local, typed); }, fill);
}

template <class T>
void FieldFileWriter::write_pieces(const std::string& path, const Index3& shape, const Box& local,
                                   const PieceHandler<T>& fill) {
  const hid_t type = std::is_same_v<T, float> ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  // Otherwise the stored checksum would be wrong, and the file could never be loaded.
  if (Index(world_.combined(double(local.volume()), Combine::sum)) != Box{{}, shape}.volume()) {
    throw SharedError(failure(path) + ": the ranks' boxes do not cover it once");
  }
  Handle dataset = create_dataset(path, hdf5::array_space(shape), type);
  const MpiArray array = locate(dataset, path, shape, sizeof(T));
  Checksum checksum(shape);
  std::vector<T> buffer(1);
  for (const Transfer& transfer : plan_transfers(world_, shape, local, piece_points_)) {
    if (transfer.starts_piece()) buffer.resize(transfer.piece.volume());
    const View<T> piece(buffer.data(), transfer.piece);
    if (transfer.starts_piece()) {
      fill(piece);
      checksum.add(View<const T>(piece));
    }
    array.write(transfer, &piece[transfer.part.first]);
  }
  const std::uint64_t total = checksum.total(world_);
  store_attribute(dataset, "checksum", H5T_NATIVE_UINT64, &total);
  dataset.close(failure(path));
}

void FieldFileWriter::write_values(const std::string& path, int dimensions, const Index3& shape,
                                   const Box& local, std::span<const double> values) {
  if (std::ssize(values) != local.volume()) throw Error(failure(path) + ": its size is wrong");
  Handle dataset = create_dataset(path, hdf5::array_space(shape, dimensions));
  const View<const double> held(values.data(), local);
  if (Box{{}, shape}.volume() >= least_collective_points) {
    const MpiArray array = locate(dataset, path, shape, sizeof(double));
    for (const Transfer& transfer : plan_transfers(world_, shape, local, piece_points_)) {
      array.write(transfer, transfer.part.empty() ? values.data() : &held[transfer.part.first]);
    }
  } else if (!local.empty()) {  // only the ranks that hold part of a small array need take part
    const hdf5::Selection selection(shape, local, dimensions);
    check(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, selection.memory, selection.file, H5P_DEFAULT,
                   values.data()),
          failure(path));
  }
  dataset.close(failure(path));
}

void FieldFileWriter::attach_coordinates(const std::string& path, const Grid& grid) {
  attach_coordinates(path, grid, grid.box());
}

void FieldFileWriter::attach_coordinates(const std::string& path, const Grid& grid,
                                         const Box& part) {
  const Handle dataset(H5Dopen2(file_, path.c_str(), H5P_DEFAULT), failure(path));
  const std::string group = path.substr(0, path.rfind('/'));
  for (int axis = 0; axis < 3; ++axis) {
    check(H5DSattach_scale(dataset, open_scale(group, grid, part, axis), 2 - axis), failure(path));
  }
}

MpiArray FieldFileWriter::locate(hid_t dataset, const std::string& path, const Index3& shape,
                                 Index word_bytes) const {
  void* file = nullptr;
  check(H5Fget_vfd_handle(file_, H5P_DEFAULT, &file), failure(path));
  const haddr_t offset = H5Dget_offset(dataset);
  if (offset == HADDR_UNDEF && !Box{{}, shape}.empty()) hdf5::fail(failure(path));
  return {*static_cast<MPI_File*>(file), Index(offset), shape, word_bytes, failure(path)};
}

std::string FieldFileWriter::failure(const std::string& object) const {
  return fmt::format("cannot write {} to {}", object, path_.string());
}

Handle FieldFileWriter::open_group(const std::string& path) {
  if (hdf5::exists(file_, path)) return {H5Gopen2(file_, path.c_str(), H5P_DEFAULT), failure(path)};
  return {H5Gcreate2(file_, path.c_str(), making_parents(), H5P_DEFAULT, H5P_DEFAULT),
          failure(path)};
}

Handle FieldFileWriter::create_dataset(const std::string& path, hid_t space, hid_t type) {
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE), "H5Pcreate");
  check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER), "H5Pset_fill_time");
  return {H5Dcreate2(file_, path.c_str(), type, space, making_parents(), creation, H5P_DEFAULT),
          failure(path)};
}

// Opens the coordinates along an axis, as an HDF5 dimension scale. The arrays of a group share
// them, and the first array creates them.
Handle FieldFileWriter::open_scale(const std::string& group, const Grid& grid, const Box& part,
                                   int axis) {
  const std::string name(1, "xyz"[axis]);
  const std::string path = group + "/" + name;
  if (hdf5::exists(file_, path)) return {H5Dopen2(file_, path.c_str(), H5P_DEFAULT), failure(path)};

  const hsize_t points = part.count[axis];
  Handle scale = create_dataset(path, Handle(H5Screate_simple(1, &points, nullptr), failure(path)));
  if (world_.is_root()) {
    std::vector<double> positions(points);
    for (hsize_t i = 0; i < points; ++i) {
      positions[i] = double(part.first[axis] + Index(i)) * grid.spacing(axis);
    }
    check(H5Dwrite(scale, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, positions.data()),
          failure(path));
  }
  check(H5DSset_scale(scale, name.c_str()), failure(path));
  return scale;
}

// With no `count` the attribute is a single value, not an array. HDF5's high-level library cannot
// write a number in that form.
void FieldFileWriter::store_attribute(hid_t owner, const std::string& name, hid_t type,
                                      const void* data, std::optional<hsize_t> count) {
  const Handle space(count ? H5Screate_simple(1, &*count, nullptr) : H5Screate(H5S_SCALAR),
                     failure(name));
  Handle attribute(H5Acreate2(owner, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT),
                   failure(name));
  if (count != hsize_t{0}) check(H5Awrite(attribute, type, data), failure(name));
  attribute.close(failure(name));
}

}  // namespace batchelor
