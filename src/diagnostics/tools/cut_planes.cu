#include "cut_planes.hpp"

#include <fmt/format.h>

#include "averages.hpp"
#include "batchelor/numerics/lines.hpp"

namespace batchelor {
namespace {

// By default a cut has no more points than a figure can show.
constexpr Index most_points_in_cut = Index{1024} * 1024;

Box flattened(const Box& box, int axis) {
  const LineIndex first = by_lines(axis, box.first);
  const LineIndex count = by_lines(axis, box.count);
  return box.empty() ? Box{} : Box{{first.lane, first.plane, 0}, {count.lane, count.plane, 1}};
}

Index3 across(int axis, Index stride) {
  Index3 strides{stride, stride, stride};
  strides.at(axis) = 1;
  return strides;
}

}  // namespace

CutPlanes::CutPlanes(StatisticsContext& context)
    : context_(context),
      cells_(context.simulation().settings().grid.points),
      stride_(context.settings().cut_stride) {
  const Grid& grid = context.simulation().settings().grid;
  const auto& chosen = context.settings().cut_planes;
  for (int axis = 0; axis < 3; ++axis) {
    int number = 0;
    for (const double position :
         chosen ? chosen->at(axis) : std::vector{grid.length.at(axis) / 2}) {
      const Index cell = std::llround(position / grid.spacing(axis)) % cells_.at(axis);
      ++number;
      planes_.push_back(
          {axis, cell,
           fmt::format("_{}{}", axis_name(axis), number > 1 ? std::to_string(number) : "")});
    }
  }
}

Index CutPlanes::stride_on(const Grid& grid) const {
  if (stride_) return *stride_;
  Index stride = 1;
  for (const Plane& plane : planes_) {
    const Box whole = grid.box().with(plane.axis, 0, 1);
    while (every_nth(whole, across(plane.axis, stride)).volume() > most_points_in_cut) ++stride;
  }
  return stride;
}

void CutPlanes::reserve_room(const Box& block) const {
  context_.reserve_spare(largest_face(block));
}

void CutPlanes::report(const Report& report, const std::string& name, Stream& stream,
                       const Grid& grid, const Pieces& field, double factor) const {
  const Report cuts = report / "cuts";
  const Index stride = stride_on(grid);
  for (const auto& [axis, cell, suffix] : planes_) {
    const Index place = cell * (grid.points.at(axis) / cells_.at(axis));
    const Box plane = grid.box().with(axis, place, 1);
    const Index3 strides = across(axis, stride);
    const View<double> part = context_.spare(every_nth(intersect(field.block(), plane), strides));
    for (const ConstRealView& piece : field.every_nth(strides))
      for_each(stream, intersect(piece.box, part.box), CopyScaled{piece, factor, part});
    cuts.plane(name + suffix, flattened(every_nth(plane, strides), axis).count,
               flattened(part.box, axis), to_host(stream, part.data, part.box.volume()));
    cuts.number("position" + suffix, double(place) * grid.spacing(axis));
  }
  cuts.list("spacing", wavevector({stride, stride, stride},
                                  {grid.spacing(0), grid.spacing(1), grid.spacing(2)}));
}

Expense CutPlanes::expense(const Grid& grid, Index fields, double copies) const {
  Expense expense{copies, (fields + 1) * std::ssize(planes_) + 2};
  for (const Plane& plane : planes_) {
    expense.values +=
        fields *
        every_nth(grid.box().with(plane.axis, 0, 1), across(plane.axis, stride_on(grid))).volume();
  }
  return expense;
}

}  // namespace batchelor
