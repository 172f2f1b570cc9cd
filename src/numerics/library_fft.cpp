// Each one-dimensional transform reads its modes along the slowest axis in memory and writes its
// points along the fastest, so the order of the axes rotates. With c for the component, an inverse
// transform goes through the layouts
//
//   [m_z][m_y][m_x c] -> [m_y][m_x c][z] -> [m_x c][z][y] -> [c][z][y][x],
//
// and the modes that are not kept always form one contiguous gap along the slowest axis.
#include "batchelor/numerics/library_fft.hpp"

#include <algorithm>
#include <utility>

namespace batchelor {
namespace {

// Every rank's box before and after a transpose, with the axes in the order of memory.
struct Sides {
  std::vector<Box> transformed;
  std::vector<Box> padded;
};

std::vector<Box> in_reals(std::vector<Box> boxes) {
  for (Box& box : boxes) box = box.scaled({2, 1, 1});
  return boxes;
}

std::array<Sides, 2> transpose_sides(const Pencils& pencils, int ranks, const Index3& n,
                                     Index components) {
  std::array<Sides, 2> sides;
  for (int rank = 0; rank < ranks; ++rank) {
    const Box p = pencils.points(rank);
    const Box m = pencils.modes(rank).scaled({components, 1, 1});
    const Box l = pencils.y_lines(rank).scaled({components, 1, 1});
    sides[0].transformed.push_back({{0, m.first[0], m.first[1]}, {n[2], m.count[0], m.count[1]}});
    sides[0].padded.push_back({{l.first[2], l.first[0], 0}, {l.count[2], l.count[0], n[1]}});
    sides[1].transformed.push_back({{0, l.first[2], l.first[0]}, {n[1], l.count[2], l.count[0]}});
    sides[1].padded.push_back(
        {{p.first[1], p.first[2], 0}, {p.count[1], p.count[2], (n[0] / 2 + 1) * components}});
  }
  return sides;
}

}  // namespace

LibraryFft::LibraryFft(Runtime& runtime, const Pencils& pencils, Index components, Stream& stream,
                       Precision precision)
    : DistributedFft(pencils, runtime.rank(), precision),
      points_(pencils.all_points()),
      modes_(pencils.all_modes()),
      components_(components),
      stream_(stream) {
  const Index3& points = points_;
  Device& device = runtime.device();
  const Index columns = local_modes().count[0] * components;
  const Box y_lines = pencils.y_lines(runtime.rank());
  lines_ = {components * local_points().count[2] * local_points().count[1],
            components * y_lines.count[0] * y_lines.count[2], columns * local_modes().count[1]};
  // Each plane of the spectrum starts a cache line.
  const Index aligned = 64 / word_bytes(precision) * components;
  pitch_ = {lines_[0], lines_[1], ceil_div(lines_[2], aligned) * aligned};
  const Index size =
      std::max({pitch_[0] * (points[0] / 2 + 1), pitch_[1] * points[1], pitch_[2] * points[2]});
  work_ = {complex_buffer(device, size, precision), complex_buffer(device, size, precision)};

  const auto add_batch = [&](Leg& leg, int axis, Index first, Index count, Index lands_at) {
    if (count == 0) return;
    leg.batches.push_back(
        {device.make_line_fft({points[axis], count, pitch_[axis], false, precision}, stream), first,
         lands_at * points[axis]});
  };
  if (pencils.cuts_z_or_my()) {
    add_batch(legs_[0], 2, 0, lines_[2], 0);
  } else {  // this rank has every m_y, so it writes the lines straight to either side of the gap
    const Index negative = -modes_.first[1] * columns;
    add_batch(legs_[0], 2, 0, negative, points[1] * columns - negative);
    add_batch(legs_[0], 2, negative, lines_[2] - negative, 0);
  }
  add_batch(legs_[1], 1, 0, lines_[1], 0);
  if (lines_[0] > 0)
    along_x_ = device.make_line_fft({points[0], lines_[0], lines_[0], true, precision}, stream);

  const std::array<Sides, 2> sides = transpose_sides(pencils, runtime.ranks(), points, components);
  for (int leg = 0; leg < 2; ++leg) {
    if (leg == 0 ? !pencils.cuts_z_or_my() : pencils.columns() == 1) continue;
    const std::vector<Box> transformed = in_reals(sides[leg].transformed);
    const std::vector<Box> padded = in_reals(sides[leg].padded);
    // The period wraps the modes with m_y < 0 round to the far side of the gap.
    const Index3 period{0, 0, leg == 0 ? points[1] : 0};
    legs_[leg].transpose.emplace(
        Transpose{transformed[runtime.rank()],
                  padded[runtime.rank()],
                  {runtime, transformed, padded, period, Traffic::flow, precision},
                  {runtime, padded, transformed, period, Traffic::flow, precision}});
  }
  if (keeps_y_gap()) zero_gap(work_[1].data(), 1);
}

ModePlanes LibraryFft::planes() const {
  return {work_[0].data(),
          local_modes().with(2, 0, points_[2]),
          {components_, components_ * local_modes().count[0], pitch_[2]},
          precision()};
}

Load LibraryFft::forward_load() const {
  Load load;
  for (const Leg& leg : legs_) {
    if (leg.transpose) load += leg.transpose->to_transformed.load();
  }
  return load;
}

Load LibraryFft::inverse_load() const {
  Load load;
  for (const Leg& leg : legs_) {
    if (leg.transpose) load += leg.transpose->to_padded.load();
  }
  return load;
}

void LibraryFft::zero_gap(void* array, int axis) {
  const Index stored = axis == 0 ? points_[0] / 2 + 1 : points_[axis];
  stream_.zero(further(array, modes_.end(axis) * pitch_[axis]),
               (stored - modes_.count[axis]) * pitch_[axis] * 2 * word_bytes(precision()));
}

void LibraryFft::to_points(void* points) {
  void* held = work_[0].data();
  void* spare = work_[1].data();
  for (int axis = 2; axis > 0; --axis) {
    Leg& leg = legs_[2 - axis];
    if (axis == 2 || !keeps_y_gap()) zero_gap(held, axis);
    for (const Batch& batch : leg.batches) {
      batch.fft->inverse(further(held, batch.modes_offset), further(spare, batch.points_offset));
    }
    std::swap(held, spare);
    if (auto& transpose = leg.transpose) {
      transpose->to_padded.run({held, transpose->transformed, precision()},
                               {spare, transpose->padded, precision()}, stream_);
      std::swap(held, spare);
    }
  }
  zero_gap(held, 0);
  if (along_x_) along_x_->inverse(held, points);
}

void LibraryFft::to_modes(const void* points) {
  // Each transform and each transpose swaps the two buffers. The first buffer is chosen so that the
  // result ends in work_[0], where `spectrum` looks for it.
  const bool odd = legs_[0].transpose.has_value() != legs_[1].transpose.has_value();
  void* held = work_[odd ? 1 : 0].data();
  void* spare = work_[odd ? 0 : 1].data();
  if (along_x_) along_x_->forward(points, held);
  for (int axis = 1; axis <= 2; ++axis) {
    Leg& leg = legs_[2 - axis];
    if (auto& transpose = leg.transpose) {
      transpose->to_transformed.run({held, transpose->padded, precision()},
                                    {spare, transpose->transformed, precision()}, stream_);
      std::swap(held, spare);
    }
    for (const Batch& batch : leg.batches) {
      batch.fft->forward(further(held, batch.points_offset), further(spare, batch.modes_offset));
    }
    std::swap(held, spare);
  }
  if (keeps_y_gap()) zero_gap(work_[1].data(), 1);
}

}  // namespace batchelor
