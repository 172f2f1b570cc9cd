#include "whole_lines.hpp"

#include <algorithm>
#include <vector>

namespace batchelor {
namespace {

Index chunk_points(const Box& largest_block) {
  return std::clamp(largest_block.volume() / 64, Index{1} << 12, Index{1} << 24);
}

}  // namespace

WholeLines::WholeLines(Simulation& simulation, Index refine) : stream_(simulation.stream()) {
  Index pieces = 0;
  Index whole = 0;
  for (int axis = 0; axis < 3; ++axis) {
    plan(simulation, refine, axis);
    const Axis& a = axes_.at(axis);
    if (a.to_lines) pieces = std::max(pieces, a.pieces.volume());
    whole = std::max(whole, a.capacity * (a.length + 2));
  }
  Device& device = simulation.runtime().device();
  pieces_ = {device, pieces};
  buffers_ = {Buffer<double>(device, whole), Buffer<double>(device, whole)};
}

void WholeLines::plan(Simulation& simulation, Index refine, int axis) {
  Runtime& runtime = simulation.runtime();
  const Decomposition& decomposition = simulation.decomposition();
  const Index sharers = decomposition.layout().at(axis);
  const Index length = decomposition.cells().at(axis) * refine;
  const Box largest = decomposition.block(0, refine);
  const Index capacity = std::min(ceil_div(chunk_points(largest), length),
                                  ceil_div(largest.with(axis, 0, 1).volume(), sharers));
  std::vector<Box> pieces(runtime.ranks());
  std::vector<Box> whole(runtime.ranks());
  for (int rank = 0; rank < decomposition.scalar_team().size; ++rank) {
    const Box block = decomposition.block(rank, refine);
    const Index place = decomposition.position(rank).at(axis);
    const Index row = decomposition.neighbour(rank, axis, -place);
    pieces[rank] = {{block.first.at(axis), 0, row}, {block.count.at(axis), sharers * capacity, 1}};
    whole[rank] = {{0, place * capacity, row}, {length, capacity, 1}};
  }
  Axis& a = axes_.at(axis);
  a.length = length;
  a.lines = decomposition.block(runtime.rank(), refine).with(axis, 0, 1).volume();
  a.pieces = pieces[runtime.rank()];
  a.whole = whole[runtime.rank()];
  a.capacity = a.whole.count[1];
  if (sharers == 1) return;
  const Index round_size = length * capacity / 2 + 1;
  a.to_lines.emplace(runtime, pieces, whole, Index3{}, Traffic::other, round_size);
  a.to_block.emplace(runtime, whole, pieces, Index3{}, Traffic::other, round_size);
}

Index WholeLines::chunks(int axis) const {
  const Axis& a = axes_.at(axis);
  return a.lines == 0 ? 0 : ceil_div(a.lines, a.dealt());
}

Index WholeLines::held(int axis, Index chunk) const {
  const Axis& a = axes_.at(axis);
  return std::clamp<Index>(a.in_chunk(chunk) - a.whole.first[1], 0, a.capacity);
}

void WholeLines::gather(int axis, Index chunk, const ConstRealView& field, double less,
                        double* buffer) {
  Axis& a = axes_.at(axis);
  const Index piece = a.pieces.count[0];
  const MoveLines<BlockLines<ConstRealView>, PackedLines> pack{
      {field, axis, chunk * a.dealt()}, {a.to_lines ? pieces_.data() : buffer, piece}, piece, less};
  pack.run(stream_, a.in_chunk(chunk));
  if (a.to_lines) a.to_lines->run({pieces_.data(), a.pieces}, {buffer, a.whole}, stream_);
}

}  // namespace batchelor
