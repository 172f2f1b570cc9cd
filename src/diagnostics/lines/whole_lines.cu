#include "whole_lines.hpp"

#include <algorithm>
#include <vector>

namespace batchelor {
namespace {

Index chunk_points(const Box& largest_block, Precision precision) {
  return std::clamp(largest_block.volume() * word_bytes(precision) / Index{sizeof(double)} / 64,
                    Index{1} << 12, Index{1} << 24);
}

}  // namespace

WholeLines::WholeLines(Runtime& runtime, const Team& team, const Index3& layout,
                       const std::vector<Box>& blocks, Precision precision, Stream& stream)
    : stream_(stream), precision_(precision) {
  Index pieces = 0;
  Index whole = 0;
  for (int axis = 0; axis < 3; ++axis) {
    plan(runtime, team, layout, blocks, axis);
    const Axis& a = axes_.at(axis);
    if (a.to_lines) pieces = std::max(pieces, a.pieces.volume());
    whole = std::max(whole, a.capacity * (a.length + 2));
  }
  Device& device = runtime.device();
  pieces_ = {device, pieces};
  buffers_ = {Buffer<double>(device, whole), Buffer<double>(device, whole)};
}

void WholeLines::plan(Runtime& runtime, const Team& team, const Index3& layout,
                      const std::vector<Box>& blocks, int axis) {
  const Index sharers = layout.at(axis);
  const Index rank_stride = Index3{1, layout[0], layout[0] * layout[1]}.at(axis);
  const Index length = blocks.at(team.first + team.size - 1).end(axis);
  const Box& largest = blocks.at(team.first);
  const Index capacity = std::min(ceil_div(chunk_points(largest, precision_), length),
                                  ceil_div(largest.with(axis, 0, 1).volume(), sharers));
  std::vector<Box> pieces(runtime.ranks());
  std::vector<Box> whole(runtime.ranks());
  for (int rank = team.first; team.has(rank); ++rank) {
    const Box& block = blocks[rank];
    const Index place = (rank - team.first) / rank_stride % sharers;
    const Index row = rank - place * rank_stride;
    pieces[rank] = {{block.first.at(axis), 0, row}, {block.count.at(axis), sharers * capacity, 1}};
    whole[rank] = {{0, place * capacity, row}, {length, capacity, 1}};
  }
  Axis& a = axes_.at(axis);
  a.length = length;
  a.pieces = pieces[runtime.rank()];
  a.whole = whole[runtime.rank()];
  a.capacity = a.whole.count[1];
  if (sharers == 1) return;
  const Index round_size = length * capacity / 2 + 1;
  a.to_lines.emplace(runtime, pieces, whole, Index3{}, Traffic::other, round_size);
  a.to_block.emplace(runtime, whole, pieces, Index3{}, Traffic::other, round_size);
}

std::vector<LineChunk> WholeLines::chunks(int axis, const Box& box) const {
  const Axis& a = axes_.at(axis);
  const Index lines = box.with(axis, 0, 1).volume();
  std::vector<LineChunk> all;
  for (Index first = 0; first < lines; first += most_in_chunk(axis)) {
    const Index count = std::min(most_in_chunk(axis), lines - first);
    all.push_back({axis, first, count, std::clamp<Index>(count - a.whole.first[1], 0, a.capacity)});
  }
  return all;
}

}  // namespace batchelor
