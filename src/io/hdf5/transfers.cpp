#include "batchelor/io/hdf5/transfers.hpp"

#include <algorithm>

namespace batchelor {
namespace {

std::vector<Box> slices(const Box& box, int axis, Index limit) {
  if (box.empty()) return {};
  const Index thickness = std::max<Index>(1, limit / (box.volume() / box.count[axis]));
  std::vector<Box> result;
  for (Index first = box.first[axis]; first < box.end(axis); first += thickness) {
    result.push_back(box.with(axis, first, std::min(thickness, box.end(axis) - first)));
  }
  return result;
}

Index least(const World& world, Index value) {
  return Index(world.combined(double(value), Combine::minimum));
}

bool is_one_stretch(const Box& box, const Index3& shape) {
  if (box.empty()) return true;
  const bool whole_rows = box.count[0] == shape[0];
  if (box.count[2] > 1) return whole_rows && box.count[1] == shape[1];
  return box.count[1] == 1 || whole_rows;
}

// Returns the length of the longest stretch of the array that cannot hold more than `most` points
// of `box`. Stretches are whole planes if they can be, and else whole rows or parts of a row.
Index longest_stretch(const Index3& shape, const Box& box, Index most) {
  const Index row = box.count[0];
  const Index plane = row * box.count[1];
  if (box.volume() <= most) return shape[0] * shape[1] * shape[2];
  if (plane <= most) return most / plane * shape[0] * shape[1];
  return row <= most ? most / row * shape[0] : most;
}

}  // namespace

std::vector<Transfer> plan_transfers(const Box& box, Index limit) {
  std::vector<Transfer> transfers;
  for (const Box& piece : slices(box, 2, limit)) {
    for (const Box& rows : slices(piece, 1, limit)) {
      for (const Box& part : slices(rows, 0, limit)) transfers.push_back({piece, part});
    }
  }
  return transfers;
}

std::vector<Transfer> plan_independent_transfers(const World& world, const Box& box, Index limit) {
  std::vector<Transfer> transfers = plan_transfers(box, limit);
  transfers.resize(-least(world, -std::ssize(transfers)));
  return transfers;
}

std::vector<Transfer> plan_transfers(const World& world, const Index3& shape, const Box& box,
                                     Index limit) {
  if (least(world, is_one_stretch(box, shape) ? 1 : 0) == 1) {
    return plan_independent_transfers(world, box, limit);
  }
  const Index stretch =
      std::min(limit * world.size(),
               least(world, longest_stretch(shape, box, most_pieces_in_a_call * limit)));
  const Index first_plane = least(world, box.empty() ? shape[2] : box.first[2]);
  const Index end_plane = -least(world, box.empty() ? 0 : -box.end(2));
  std::vector<Transfer> transfers;
  for (const Transfer& shared :
       plan_transfers(Box{{}, shape}.with(2, first_plane, end_plane - first_plane), stretch)) {
    const Box part = intersect(shared.part, box);
    const Box piece = part.empty() ? Box{} : intersect(shared.piece, box);
    transfers.push_back({piece, part.empty() ? Box{} : part, shared.part});
  }
  return transfers;
}

}  // namespace batchelor
