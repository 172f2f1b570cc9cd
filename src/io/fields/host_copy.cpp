#include "batchelor/io/fields/host_copy.hpp"

#include <algorithm>

#include "batchelor/core/error.hpp"
#include "batchelor/io/hdf5/transfers.hpp"

namespace batchelor {

HostCopy::HostCopy(Device& device, const Save& save) : device_(device) {
  save(*this);
  allocating_ = false;
}

void HostCopy::take(const Save& save) {
  calls_.clear();
  save(*this);
}

void HostCopy::replay(ArchiveWriter& archive) const {
  for (const Save& call : calls_) call(archive);
}

void HostCopy::write_attribute(const std::string& group, const std::string& name,
                               const AttributeValue& value) {
  calls_.emplace_back([=](ArchiveWriter& archive) { archive.write_attribute(group, name, value); });
}

void HostCopy::write_array(const std::string& path, const Index3& shape, const Box& local,
                           const ArrayFill& fill) {
  std::visit([&](const auto& typed) { keep(path, shape, local, typed); }, fill);
}

void HostCopy::attach_coordinates(const std::string& path, const Grid& grid) {
  calls_.emplace_back([=](ArchiveWriter& archive) { archive.attach_coordinates(path, grid); });
}

template <class T>
void HostCopy::keep(const std::string& path, const Index3& shape, const Box& local,
                    const PieceHandler<T>& fill) {
  const Index bytes = local.volume() * Index{sizeof(T)};
  Buffer<char>& buffer = arrays_[path];
  if (allocating_) {
    buffer = {device_, bytes, Memory::host};
    return;
  }
  if (bytes > buffer.size()) throw Error("the host copy has no room for " + path);
  const View<T> whole(reinterpret_cast<T*>(buffer.data()), local);
  for (const Transfer& transfer : plan_transfers(local, usual_piece_points)) {
    if (transfer.starts_piece()) fill({&whole[transfer.piece.first], transfer.piece});
  }
  const PieceHandler<T> hand_out = [whole](const View<T>& piece) {
    std::copy_n(&whole[piece.box.first], piece.box.volume(), piece.data);
  };
  calls_.emplace_back(
      [=](ArchiveWriter& archive) { archive.write_array(path, shape, local, hand_out); });
}

}  // namespace batchelor
