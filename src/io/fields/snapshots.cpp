#include "batchelor/io/fields/snapshots.hpp"

#include <algorithm>
#include <vector>

namespace batchelor {
namespace {

// The points of `box` that a stride keeps, under their indices in the snapshot.
Box strided(const Box& box, Index stride) {
  Box kept;
  for (int axis = 0; axis < 3; ++axis) {
    kept.first[axis] = ceil_div(box.first[axis], stride);
    kept.count[axis] = ceil_div(box.end(axis), stride) - kept.first[axis];
  }
  return kept;
}

// Wraps `fill` so that it gives only the points that the stride keeps. It asks `fill` for the kept
// planes alone, one at a time.
template <class From, class To>
PieceHandler<To> thinned(const PieceHandler<From>& fill, const Box& local, Index stride) {
  return [&fill, local, stride](const View<To>& piece) {
    const Box& box = piece.box;
    std::vector<From> values(local.count[0] * local.count[1]);
    for (Index z = box.first[2]; z < box.end(2); ++z) {
      const View<From> plane(values.data(), local.with(2, z * stride, 1));
      fill(plane);
      for (Index y = box.first[1]; y < box.end(1); ++y) {
        const From* from = &plane[{box.first[0] * stride, y * stride, z * stride}];
        To* to = &piece[{box.first[0], y, z}];
        for (Index x = 0; x < box.count[0]; ++x) to[x] = To(from[x * stride]);
      }
    }
  };
}

class SnapshotFilter final : public ArchiveWriter {
 public:
  SnapshotFilter(ArchiveWriter& target, const SnapshotForm& form,
                 const std::set<std::string>& left_out)
      : target_(target), form_(form), left_out_(left_out) {}

  bool wants_values() const override { return target_.wants_values(); }
  void write_attribute(const std::string& group, const std::string& name,
                       const AttributeValue& value) override {
    if (wanted(group)) target_.write_attribute(group, name, value);
  }
  void write_array(const std::string& path, const Index3& shape, const Box& local,
                   const ArrayFill& fill) override {
    if (!wanted(path)) return;
    const auto thin = [&]<class From>(const PieceHandler<From>& whole) -> ArrayFill {
      if (form_.single_precision) return thinned<From, float>(whole, local, form_.stride);
      return thinned<From, From>(whole, local, form_.stride);
    };
    target_.write_array(path, strided({{}, shape}, form_.stride).count,
                        strided(local, form_.stride), std::visit(thin, fill));
  }

  // Where the stride does not divide the grid, the kept points span more than the box.
  void attach_coordinates(const std::string& path, const Grid& grid) override {
    if (!wanted(path)) return;
    Grid kept{strided(grid.box(), form_.stride).count, grid.length};
    for (int axis = 0; axis < 3; ++axis) {
      kept.length[axis] *= double(kept.points[axis] * form_.stride) / double(grid.points[axis]);
    }
    target_.attach_coordinates(path, kept);
  }

 private:
  bool wanted(const std::string& path) const {
    return std::ranges::none_of(
        left_out_, [&](const std::string& group) { return (path + "/").starts_with(group + "/"); });
  }

  ArchiveWriter& target_;
  SnapshotForm form_;
  const std::set<std::string>& left_out_;
};

}  // namespace

Save as_snapshot(Save save, const SnapshotForm& form, std::set<std::string> left_out) {
  left_out.insert("/restart");
  return [save = std::move(save), form, left_out = std::move(left_out)](ArchiveWriter& archive) {
    SnapshotFilter filter(archive, form, left_out);
    save(filter);
  };
}

}  // namespace batchelor
