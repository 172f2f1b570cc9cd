#include "batchelor/numerics/resample.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "batchelor/device/box_copy.hpp"
#include "batchelor/numerics/lines.hpp"
#include "line_resampler.hpp"

namespace batchelor {
namespace {

// The buffers for a chunk of lines hold it several times over, so a chunk is a small part of a
// block, unless that is small anyway.
Index chunk_points(const Box& block) {
  return std::clamp(block.volume() / 8, Index{1} << 13, Index{1} << 21);
}

// A block whose grid is refined by a different factor along each axis.
struct PartlyRefined {
  RealView values;
  Index3 refine;
};

enum class ResampleWork : std::uint8_t { all, allocation_only };

// Resamples along one axis. The ranks along that axis exchange their pieces to form whole lines, a
// chunk of planes at a time. A chunk is read before it is written, so `from` and `to` may be the
// same memory.
void resample_axis(Runtime& runtime, const Decomposition& decomposition, int axis,
                   const PartlyRefined& from, const PartlyRefined& to, Stream& stream,
                   ResampleWork work = ResampleWork::all) {
  const LineAxes axes(axis);
  const Box largest = decomposition.block(0);
  const auto length = [&](const PartlyRefined& field) {
    return decomposition.cells()[axis] * field.refine[axis];
  };
  // With fewer lanes than ranks along the axis, the ranks that get one gather more than they hold.
  const Box block = largest.scaled(length(from) > length(to) ? from.refine : to.refine);
  const Box gathered = block.with(axis, 0, std::max(length(from), length(to)))
                           .part(axes.lane, 0, decomposition.layout()[axis]);
  const Index chunks =
      std::min(ceil_div(gathered.volume(), chunk_points(block)), block.count[axes.plane]);
  const auto chunk_of = [&](const PartlyRefined& field, Index chunk) {
    const auto held = [&, chunk](int rank) {
      return decomposition.block(rank).scaled(field.refine).part(axes.plane, chunk, chunks);
    };
    return SpreadLines{field.values, held, [&, held](int rank) {
                         return held(rank)
                             .with(axis, 0, length(field))
                             .part(axes.lane, decomposition.position(rank)[axis],
                                   decomposition.layout()[axis]);
                       }};
  };
  const Box widest = chunk_of(from, 0).whole(0);
  LineResampler resampler(runtime.device(), length(from), length(to),
                          widest.count[axes.lane] * widest.count[axes.plane], stream);
  if (work == ResampleWork::allocation_only) {  // the first chunk is the largest
    LineResampler::plan_exchanges(runtime, chunk_of(from, 0), chunk_of(to, 0));
    return;
  }
  for (Index chunk = 0; chunk < chunks; ++chunk) {
    resampler.run_across_ranks(runtime, axis, chunk_of(from, chunk), chunk_of(to, chunk));
  }
}

// Reads the stored planes that `slab` covers, and resamples each along x and y into it.
void resample_planes(Device& device, const FieldInArchive& source, const RealView& slab,
                     Stream& stream) {
  const Index3& stored = source.points;
  const Index3& points = slab.box.count;
  const Box local = slab.box.empty() ? Box{} : slab.box.with(0, 0, stored[0]).with(1, 0, stored[1]);
  LineResampler along_x(device, stored[0], points[0], local.count[1], stream);
  LineResampler along_y(device, stored[1], points[1], local.empty() ? 0 : points[0], stream);
  std::vector<double> plane(local.count[0] * local.count[1]);
  source.archive.read_array(source.path, stored, local, [&](const View<const double>& piece) {
    for (Index z = piece.box.first[2]; z < piece.box.end(2); ++z) {
      const Box read = local.with(2, z, 1);
      const Box half_done = read.with(0, 0, points[0]);
      const Box done = half_done.with(1, 0, points[1]);
      std::transform(&piece[read.first], &piece[read.first] + read.volume(), plane.begin(),
                     [&](double value) { return value + source.addend; });
      stream.copy(along_x.lines(read, 0).data, plane.data(), read.volume() * Index{sizeof(double)});
      stream.synchronise();
      along_x.run();
      copy_box(stream, along_x.lines(half_done, 0), along_y.lines(half_done, 1), half_done);
      along_y.run();
      copy_box(stream, along_y.lines(done, 1), slab, done);
    }
  });
}

}  // namespace

void resample(Runtime& runtime, const Decomposition& decomposition, const RefinedBlock& source,
              const RefinedBlock& target, const RealView& scratch, Stream& stream) {
  if (source.refine == target.refine) {
    copy_box(stream, source.values, target.values, target.values.box);
    return;
  }
  const double base = (target.values.precision == Precision::fp32 ? target : source).values.base;
  RealView from = source.values;
  Index3 refine{source.refine, source.refine, source.refine};
  for (int axis = 0; axis < 3; ++axis) {
    const Index3 before = refine;
    refine[axis] = target.refine;
    const Box block = decomposition.block(runtime.rank()).scaled(refine);
    const RealView to = axis == 2 ? target.values : scratch.relabelled(block).with_base(base);
    resample_axis(runtime, decomposition, axis, {from, before}, {to, refine}, stream);
    from = to;
  }
}

void count_resample_memory(Runtime& runtime, const Decomposition& decomposition,
                           Index source_refine, Index target_refine, Stream& stream) {
  if (source_refine == target_refine) return;
  Index3 refine{source_refine, source_refine, source_refine};
  for (int axis = 0; axis < 3; ++axis) {
    const Index3 before = refine;
    refine[axis] = target_refine;
    resample_axis(runtime, decomposition, axis, {{}, before}, {{}, refine}, stream,
                  ResampleWork::allocation_only);
  }
}

// Each rank reads a slab of the stored planes and resamples it along x and y. The ranks at one
// height in the layout share their slabs out as blocks, and those above each other then exchange
// whole lines along z. Both go in chunks that are much smaller than a rank's block.
void resample_stored(Runtime& runtime, const Decomposition& decomposition,
                     const FieldInArchive& source, const RefinedBlock& target,
                     const RealView& scratch, Stream& stream) {
  constexpr Index most_chunk_points = Index{1} << 22;
  constexpr Index fewest_chunks = 8;
  const Index3& layout = decomposition.layout();
  const Box whole = Grid{decomposition.cells()}.refined(target.refine).box();
  const Index stored_planes = source.points[2];
  const auto for_holders = [&](auto box_of) -> BoxOfRank {
    return [&, box_of](int rank) {
      return decomposition.scalar_team().has(rank) ? box_of(rank, decomposition.position(rank))
                                                   : Box{};
    };
  };
  const auto stored_layer = [&](const Box& box, const Index3& at) {
    return box.with(2, 0, stored_planes).part(2, at[2], layout[2]);
  };
  const BoxOfRank slab_of = for_holders([&](int /*rank*/, const Index3& at) {
    return stored_layer(whole, at).part(2, at[0] + layout[0] * at[1], layout[0] * layout[1]);
  });

  const Box slab_box = slab_of(runtime.rank());
  // A slab that has the rows of the target can lie in it, since a chunk is read before it is
  // written.
  const Box& block = target.values.box;
  const bool fits_target = layout[0] * layout[1] == 1 && slab_box.volume() <= block.volume();
  const RealView& at_hand = fits_target ? target.values : scratch;
  const bool fits = slab_box.volume() <= at_hand.box.volume();
  const RealField room(runtime.device(), fits ? Box{} : slab_box, scratch.precision);
  const RealView slab =
      (fits ? at_hand : room.view()).reshaped(slab_box).with_base(target.values.base);
  resample_planes(runtime.device(), source, slab, stream);

  const Box largest = decomposition.block(0, target.refine);
  const Box widest =
      largest.with(2, 0, std::max(stored_planes, whole.count[2])).part(0, 0, layout[2]);
  const Index chunks = std::min(
      widest.count[1], std::max(fewest_chunks, ceil_div(widest.volume(), most_chunk_points)));
  LineResampler along_z(runtime.device(), stored_planes, whole.count[2],
                        widest.count[0] * ceil_div(widest.count[1], chunks), stream);
  const Buffer<double> gathered(runtime.device(),
                                stored_layer(largest.part(1, 0, chunks), {}).volume());
  for (Index chunk = 0; chunk < chunks; ++chunk) {
    const BoxOfRank after = [&](int rank) {
      return decomposition.block(rank, target.refine).part(1, chunk, chunks);
    };
    const BoxOfRank before =
        for_holders([&](int rank, const Index3& at) { return stored_layer(after(rank), at); });
    const auto lines_of = [&](Index planes) {
      return for_holders([&, planes](int rank, const Index3& at) {
        return after(rank).with(2, 0, planes).part(0, at[2], layout[2]);
      });
    };
    const View<double> held(gathered.data(), before(runtime.rank()));
    Redistribution to_blocks(runtime, boxes_of_ranks(runtime.ranks(), slab_of),
                             boxes_of_ranks(runtime.ranks(), before), {}, Traffic::other,
                             std::numeric_limits<Index>::max() / 2);  // a chunk is one round
    to_blocks.run(slab, held, stream);
    along_z.run_across_ranks(runtime, 2, {held, before, lines_of(stored_planes)},
                             {target.values, after, lines_of(whole.count[2])});
  }
}

}  // namespace batchelor
