#include "stored_array.hpp"

#include <algorithm>
#include <vector>

namespace batchelor {
namespace {

// Cuts a box wherever the index in the file wraps around, so that each part is one block there.
std::vector<Box> stored_blocks(const hdf5::ArrayLayout& layout, const Index3& shape,
                               const Box& box) {
  std::vector<Box> blocks{box};
  for (int axis = 0; axis < 3; ++axis) {
    const hdf5::AxisLayout& along = layout.axes[axis];
    const Index start = wrap(along.origin + along.step * box.first[axis], shape[axis]);
    const Index before_wrap = along.step > 0 ? shape[axis] - start : start + 1;
    if (before_wrap >= box.count[axis]) continue;
    for (const Box& block : std::exchange(blocks, {})) {
      blocks.push_back(block.with(axis, box.first[axis], before_wrap));
      blocks.push_back(
          block.with(axis, box.first[axis] + before_wrap, box.count[axis] - before_wrap));
    }
  }
  return blocks;
}

// Reads one block in the file's order, and copies it into the grid's.
void read_rearranged(const StoredArray& array, const Index3& shape, const Box& block,
                     const View<double>& piece) {
  const auto& [rank, axes] = array.layout;
  std::vector<hsize_t> first(rank, 0);
  std::vector<hsize_t> extents(rank, 1);
  for (int axis = 0; axis < 3; ++axis) {
    const auto& [dimension, origin, step] = axes[axis];
    if (dimension < 0) continue;
    const Index lowest = step > 0 ? block.first[axis] : block.end(axis) - 1;
    first[dimension] = wrap(origin + step * lowest, shape[axis]);
    extents[dimension] = block.count[axis];
  }
  const std::string unreadable = "cannot read " + array.path;
  const hdf5::Handle in_file(H5Dget_space(array.dataset), unreadable);
  hdf5::check(
      H5Sselect_hyperslab(in_file, H5S_SELECT_SET, first.data(), nullptr, extents.data(), nullptr),
      unreadable);
  const hdf5::Handle in_memory(H5Screate_simple(rank, extents.data(), nullptr), unreadable);
  std::vector<double> values(block.volume());
  hdf5::check(
      H5Dread(array.dataset, H5T_NATIVE_DOUBLE, in_memory, in_file, H5P_DEFAULT, values.data()),
      unreadable);
  array.encoding.decode(values, array.path, first, extents);

  View<const double> stored(values.data(), block, {});
  for (int axis = 0; axis < 3; ++axis) {
    if (axes[axis].dimension < 0) continue;
    Index stride = 1;
    for (int d = axes[axis].dimension + 1; d < rank; ++d) stride *= Index(extents[d]);
    stored.stride[axis] = axes[axis].step * stride;
    if (axes[axis].step < 0) stored.data += (block.count[axis] - 1) * stride;
  }
  for (Index z = block.first[2]; z < block.end(2); ++z) {
    for (Index y = block.first[1]; y < block.end(1); ++y) {
      for (Index x = block.first[0]; x < block.end(0); ++x) piece[{x, y, z}] = stored[{x, y, z}];
    }
  }
}

void read_raw(const MpiArray& array, const Transfer& transfer, double* values) {
  if (array.word_bytes == sizeof(double)) return array.read(transfer, values);
  std::vector<float> stored(transfer.part.volume());
  array.read(transfer, stored.data());
  std::ranges::copy(stored, values);
}

}  // namespace

void StoredArray::read(const Index3& shape, const Transfer& transfer,
                       const View<double>& piece) const {
  const Box& part = transfer.part;
  double* const values = &piece[part.first];
  if (raw) read_raw(*raw, transfer, values);
  if (part.empty()) return;
  if (!layout.is_plain()) {
    for (const Box& block : stored_blocks(layout, shape, part)) {
      read_rearranged(*this, shape, block, piece);
    }
    return;
  }
  if (!raw) {
    const hdf5::Selection selection(shape, part, layout.rank);
    hdf5::check(
        H5Dread(dataset, H5T_NATIVE_DOUBLE, selection.memory, selection.file, H5P_DEFAULT, values),
        "cannot read " + path);
  }
  const std::vector<hsize_t> first(part.first.rend() - layout.rank, part.first.rend());
  const std::vector<hsize_t> extents(part.count.rend() - layout.rank, part.count.rend());
  encoding.decode({values, std::size_t(part.volume())}, path, first, extents);
}

}  // namespace batchelor
