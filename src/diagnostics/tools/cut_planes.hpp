#pragma once

#include <future>

#include "batchelor/device/for_each.hpp"
#include "diagnostic.hpp"

namespace batchelor {

// Copies `factor` times a field on every nth point of a plane. The index is that of the cut.
template <class Values>
struct CopyToCut {
  Values values;
  double factor;
  Index3 strides;
  View<double> cut;
  Box piece;
  Stacking stacking;

  BATCHELOR_PORTABLE void operator()(const Index3& j) const {
    const Index3 i = stacking.index({j[0] * strides[0], j[1] * strides[1], j[2] * strides[2]});
    if (piece.contains(i)) cut[j] = factor * values[i];
  }
};

// Cuts fields along the planes that the deck chooses. Each plane is moved to the nearest one of the
// flow's grid, so that every field has points on it. The kernels write straight to the host.
class CutPlanes {
 public:
  explicit CutPlanes(StatisticsContext& context);

  // Makes room for that many fields on a grid, of which this rank has the block.
  void reserve(const Grid& grid, const Box& block, Index fields);

  // From now on the planes pass through that point of the field's grid, or else lie where the deck
  // has them. Only a deck whose cuts follow the cloud has room for the first.
  void move_to(const std::optional<Index3>& point) { through_ = point; }

  // Begins the cuts of some fields, which will be reported as NAME_x, NAME_x2 and so on.
  void begin(const Grid& grid, const Box& block, std::vector<std::string> names);
  // Queues the cuts of one piece of the field with that number. It is `factor` times values[i].
  template <class Values>
  void add(Stream& stream, std::size_t field, const Box& piece, const Values& values,
           double factor = 1, const Stacking& stacking = {}) const {
    for (std::size_t n = 0; n < planes_.size(); ++n) {
      const Cut& cut = cuts_.at(field * planes_.size() + n);
      const Box met =
          stacking.kind == Stacking::none ? every_nth(piece, cut.strides) : cut.part.box;
      for_each(stream, intersect(met, cut.part.box),
               CopyToCut<Values>{values, factor, cut.strides, cut.part, piece, stacking});
    }
  }
  // For a field in tiles, every rank begins with the whole grid for its block, and clears the cuts.
  // What the ranks have found is then added up, and left to the first. That is collective.
  void clear() const;
  void merge_ranks(Stream& stream, CommunicationThread& comm, bool is_first);
  // Waits for the cuts, and reports them with the places of their points.
  void report(const Report& report, Stream& stream);

  Expense expense(const Grid& grid, Index fields, double copies) const;

 private:
  struct Plane {
    int axis;
    Index cell;
    std::string suffix;
  };
  struct Cut {
    Index3 strides;
    View<double> part;  // this rank's
  };

  Index stride_on(const Grid& grid) const;
  Box points_of(const Plane& plane, const Grid& grid) const;
  Box part_of(const Plane& plane, const Grid& grid, const Box& block) const;

  Device& device_;
  Index3 cells_;
  std::optional<Index> stride_;
  bool may_move_;
  std::vector<Plane> planes_;
  std::optional<Index3> through_;
  Buffer<double> room_;  // in pinned memory
  Grid grid_;
  std::vector<std::string> names_;
  std::vector<Cut> cuts_;                                   // [field][plane]
  std::future<std::vector<std::vector<double>>> datasets_;  // one for each cut, not yet filled
};

}  // namespace batchelor
