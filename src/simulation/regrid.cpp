// Continuing the state of another simulation, whose grids may differ.
#include <algorithm>

#include "batchelor/comm/redistribution.hpp"
#include "batchelor/device/transfer.hpp"
#include "batchelor/numerics/resample.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {
namespace {

// The z lines in hand at one time are at most this many points, and this share of a rank's.
constexpr Index most_chunk_points = Index{1} << 22;
constexpr Index fewest_chunks = 8;

// Brings a stored array to a scalar's grid by Fourier padding or truncation. Each rank reads a slab
// of the stored planes and resamples them, one by one, along x and y. The ranks then trade chunks
// of whole z lines. So the stored grid need not fit the layout, or the memory.
class Regridder {
 public:
  Regridder(const ScalarSite& site, const Scalar& scalar, const Index3& stored)
      : site_(site), scalar_(scalar), stored_(stored), points_(scalar.grid().points) {
    const Box slab = slab_of(site.runtime.rank());
    const RealView scratch = scalar.scratch();
    if (slab.volume() > scratch.box.volume())
      room_ = {site.runtime.device(), slab, scratch.precision};
    void* const data = room_.box().empty() ? scratch.data : room_.data();
    slab_ = with_precision(scratch.precision, [&]<class T>(T /*zero*/) {
      return RealView(View(static_cast<T*>(data), slab));
    });
  }

  void load(ArchiveReader& archive, const std::string& path) {
    resample_planes(archive, path);
    resample_along_z();
  }

 private:
  // One rank's share, along an axis, of a box that the scalars' team holds.
  Box share(const Box& box, int axis, int rank) const {
    const Team& team = site_.decomposition.scalar_team();
    return team.has(rank) ? box.part(axis, rank - team.first, team.size) : Box{};
  }
  Box slab_of(int rank) const { return share({{}, {points_[0], points_[1], stored_[2]}}, 2, rank); }

  template <class Rule>
  std::vector<Box> everyones(const Rule& box_of) const {
    std::vector<Box> boxes(site_.runtime.ranks());
    for (int rank = 0; rank < site_.runtime.ranks(); ++rank) boxes[rank] = box_of(rank);
    return boxes;
  }

  void resample_planes(ArchiveReader& archive, const std::string& path) {
    Device& device = site_.runtime.device();
    Stream& stream = site_.stream;
    const Box local = share({{}, stored_}, 2, site_.runtime.rank());
    LineResampler along_x(device, stored_[0], points_[0], local.empty() ? 0 : stored_[1], stream);
    LineResampler along_y(device, stored_[1], points_[1], local.empty() ? 0 : points_[0], stream);
    archive.read_array(path, stored_, local, [&](const View<const double>& piece) {
      for (Index z = piece.box.first[2]; z < piece.box.end(2); ++z) {
        const Box read = local.with(2, z, 1);
        const Box half_done = read.with(0, 0, points_[0]);
        const Box done = half_done.with(1, 0, points_[1]);
        stream.copy(along_x.lines(read, 0).data, &piece[read.first],
                    read.volume() * Index{sizeof(double)});
        along_x.run();
        copy_box(stream, along_x.lines(half_done, 0), along_y.lines(half_done, 1), half_done);
        along_y.run();
        copy_box(stream, along_y.lines(done, 1), slab_, done);
      }
      stream.synchronise();
    });
  }

  void resample_along_z() {
    Runtime& runtime = site_.runtime;
    const Box whole{{}, points_};
    const Box widest = share(whole.with(2, 0, std::max(stored_[2], points_[2])), 0,
                             site_.decomposition.scalar_team().first);
    const Index chunks =
        std::min(points_[1], std::max(fewest_chunks, ceil_div(widest.volume(), most_chunk_points)));
    LineResampler along_z(runtime.device(), stored_[2], points_[2],
                          widest.count[0] * ceil_div(points_[1], chunks), site_.stream);
    for (Index chunk = 0; chunk < chunks; ++chunk) {
      const Box after = whole.part(1, chunk, chunks);
      const Box before = after.with(2, 0, stored_[2]);
      const auto block = [&](int rank) {
        return site_.decomposition.block(rank, scalar_.settings().refine);
      };
      Redistribution gather(runtime, everyones([&](int rank) { return share(before, 2, rank); }),
                            everyones([&](int rank) { return share(before, 0, rank); }), {},
                            Traffic::other, most_chunk_points);
      Redistribution scatter(runtime, everyones([&](int rank) { return share(after, 0, rank); }),
                             everyones([&](int rank) { return intersect(after, block(rank)); }), {},
                             Traffic::other, most_chunk_points);
      gather.run(slab_, along_z.lines(share(before, 0, runtime.rank()), 2), site_.stream);
      along_z.run();
      scatter.run(along_z.lines(share(after, 0, runtime.rank()), 2), scalar_.theta(), site_.stream);
      site_.stream.synchronise();
    }
  }

  const ScalarSite& site_;
  const Scalar& scalar_;
  Index3 stored_;
  Index3 points_;
  RealField room_;  // where the scalar's scratch array is too small for the slab
  RealView slab_;
};

// Whether the tracers that were moving are those that the new settings describe. A file may have
// been moved.
bool same_release(const SimulationSettings& before, const SimulationSettings& now,
                  const Clock& clock) {
  if (!before.tracers || !now.tracers || before.grid.length != now.grid.length) return false;
  const auto source = [](const TracerInitial& initial) {
    const auto* file = std::get_if<tracer_initial::File>(&initial);
    return file == nullptr
               ? std::pair(std::get<tracer_initial::Random>(initial).seed, std::string())
               : std::pair(Index{-1}, file->path.substr(file->path.rfind('/') + 1));
  };
  return before.tracers->count == now.tracers->count &&
         source(before.tracers->initial) == source(now.tracers->initial) &&
         clock.reached(std::max(before.tracers->start_time, now.tracers->start_time));
}

}  // namespace

Carried Simulation::continue_from(ArchiveReader& archive, const SimulationSettings& before,
                                  const ArchiveOpener& open) {
  clock_.restore(archive);
  flow_.continue_from(archive, before.grid, before.flow);
  flow_.site().stream.synchronise();
  const ScalarSite site = scalar_site();
  Carried carried;
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    Scalar& scalar = scalars_[i];
    const std::string& name = scalar.settings().name;
    const auto stored = std::ranges::find(before.scalars, name, &ScalarSettings::name);
    if (stored == before.scalars.end() ||
        archive.read_integer("/restart/scalars/" + name, "started") == 0) {
      set_initial(scalar, site, open);
      scalar.require_range();
      continue;
    }
    carried.scalars.push_back(name);
    const Index3 points = before.grid.refined(stored_refine(archive, *stored)).points;
    if (const auto& limits = scalar.settings().adaptation) {
      Index refine = 1;  // the least that loses nothing
      for (int d = 0; d < 3; ++d)
        refine = std::max(refine, ceil_div(points.at(d), settings_.grid.points.at(d)));
      grid_control_.impose(i, std::clamp(refine, limits->lowest, limits->highest));
    }
    if (points == scalar.grid().points) {
      scalar.restore(archive);
      if (stored->precision != scalar.settings().precision) scalar.require_range();
    } else {
      Regridder(site, scalar, points).load(archive, "/scalars/" + name + "/theta");
      scalar.start();
    }
    reactions_.choose_offsets(i);
  }
  grid_control_.fit_initial_conditions();
  carried.tracers = same_release(before, settings_, clock_);
  if (carried.tracers) {
    tracers_->restore(archive);
  } else if (tracers_) {
    tracers_->initialise(open);
  }
  start_scalars_due();
  return carried;
}

}  // namespace batchelor
