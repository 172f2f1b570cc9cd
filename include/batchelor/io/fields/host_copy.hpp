#pragma once

#include <map>
#include <string>
#include <vector>

#include "batchelor/core/archive.hpp"
#include "batchelor/device/buffer.hpp"

namespace batchelor {

using Save = std::function<void(ArchiveWriter&)>;

// A copy, in pinned host memory, of all that a part saves. Another thread can then write it to a
// file while the solver goes on.
class HostCopy final : private ArchiveWriter {
 public:
  // Allocates for the arrays that `save` writes, without asking for their values.
  HostCopy(Device& device, const Save& save);

  // Replaces the contents by what `save` writes. No array may be new, or larger than it was when
  // the copy was constructed.
  void take(const Save& save);
  void replay(ArchiveWriter& archive) const;

 private:
  bool wants_values() const override { return !allocating_; }
  void write_attribute(const std::string& group, const std::string& name,
                       const AttributeValue& value) override;
  void write_array(const std::string& path, const Index3& shape, const Box& local,
                   const ArrayFill& fill) override;
  void attach_coordinates(const std::string& path, const Grid& grid) override;

  template <class T>
  void keep(const std::string& path, const Index3& shape, const Box& local,
            const PieceHandler<T>& fill);

  Device& device_;
  bool allocating_ = true;
  std::map<std::string, Buffer<char>> arrays_;
  std::vector<Save> calls_;
};

}  // namespace batchelor
