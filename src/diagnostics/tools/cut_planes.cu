#include "cut_planes.hpp"

#include <fmt/format.h>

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
    : device_(context.device()),
      cells_(context.simulation().settings().grid.points),
      stride_(context.settings().cut_stride),
      may_move_(context.settings().cuts_follow_cloud) {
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

Box CutPlanes::points_of(const Plane& plane, const Grid& grid) const {
  const int axis = plane.axis;
  if (through_) return grid.box().with(axis, through_->at(axis), 1);
  return grid.box().with(axis, plane.cell * (grid.points.at(axis) / cells_.at(axis)), 1);
}

Box CutPlanes::part_of(const Plane& plane, const Grid& grid, const Box& block) const {
  return every_nth(intersect(block, points_of(plane, grid)), across(plane.axis, stride_on(grid)));
}

void CutPlanes::reserve(const Grid& grid, const Box& block, Index fields) {
  if (may_move_) through_ = block.first;  // at worst, every plane crosses this rank's block
  Index size = 0;
  for (const Plane& plane : planes_) size += fields * part_of(plane, grid, block).volume();
  through_.reset();
  if (size > room_.size()) room_ = {device_, size, Memory::host};
}

void CutPlanes::begin(const Grid& grid, const Box& block, std::vector<std::string> names) {
  grid_ = grid;
  names_ = std::move(names);
  cuts_.clear();
  Index used = 0;
  for (std::size_t n = 0; n < names_.size() * planes_.size(); ++n) {
    const Plane& plane = planes_[n % planes_.size()];
    const Box part = part_of(plane, grid, block);
    cuts_.push_back({across(plane.axis, stride_on(grid)), {room_.data() + used, part}});
    used += part.volume();
  }
  if (used > room_.size())
    throw Error("a group of statistics reserved too little room for its cuts");
  // Touching fresh memory takes as long as a GPU takes to make the fields, so it is done meanwhile.
  datasets_ = std::async(std::launch::async, [cuts = cuts_] {
    std::vector<std::vector<double>> datasets;
    datasets.reserve(cuts.size());
    for (const Cut& cut : cuts) datasets.emplace_back(cut.part.box.volume());
    return datasets;
  });
}

void CutPlanes::clear() const {
  for (const Cut& cut : cuts_) std::fill_n(cut.part.data, cut.part.box.volume(), 0);
}

void CutPlanes::merge_ranks(Stream& stream, CommunicationThread& comm, bool is_first) {
  stream.synchronise();
  for (Cut& cut : cuts_) {
    comm.all_reduce({cut.part.data, std::size_t(cut.part.box.volume())}, Combine::sum);
    if (!is_first) cut.part.box = {};
  }
}

void CutPlanes::report(const Report& report, Stream& stream) {
  stream.synchronise();
  std::vector<std::vector<double>> values = datasets_.get();
#pragma omp parallel for num_threads(launch::threads_for({{}, {room_.size(), 1, 1}}, 1 << 18))
  for (std::size_t n = 0; n < cuts_.size(); ++n)
    values[n].assign(cuts_[n].part.data, cuts_[n].part.data + cuts_[n].part.box.volume());

  const Report group = report / "cuts";
  for (std::size_t n = 0; n < cuts_.size(); ++n) {
    const Plane& plane = planes_[n % planes_.size()];
    const Box points = points_of(plane, grid_);
    group.plane(names_[n / planes_.size()] + plane.suffix,
                flattened(every_nth(points, cuts_[n].strides), plane.axis).count,
                flattened(cuts_[n].part.box, plane.axis), std::move(values[n]));
    group.number("position" + plane.suffix,
                 double(points.first.at(plane.axis)) * grid_.spacing(plane.axis));
  }
  const Index stride = stride_on(grid_);
  group.list("spacing", wavevector({stride, stride, stride},
                                   {grid_.spacing(0), grid_.spacing(1), grid_.spacing(2)}));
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
