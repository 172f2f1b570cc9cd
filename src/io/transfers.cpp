#include "batchelor/io/transfers.hpp"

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

std::vector<Transfer> plan_transfers(const World& world, const Box& box, Index limit) {
  std::vector<Transfer> transfers = plan_transfers(box, limit);
  std::array most{double(transfers.size())};
  world.all_reduce(most, Combine::maximum);
  transfers.resize(std::size_t(most[0]));
  return transfers;
}

}  // namespace batchelor
