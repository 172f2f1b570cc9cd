#include "increments.hpp"

#include "tools/plane_sums.hpp"

namespace batchelor {
namespace {

constexpr int warp = 32;

// The sums that the threads keep. Along x is a thread's place in its warp, along y the separation,
// and along z its team. A team takes every so many lines, and its warps are neighbours on a GPU, so
// that a line is read into the cache once for all the separations.
Box increment_sums(const WholeLines& lines, int axis) {
  constexpr Index lines_per_team = 32;
  constexpr Index enough_teams = 528;
  const Index teams = std::min(ceil_div(lines.capacity(axis), lines_per_team), enough_teams);
  return {{}, {warp, separation_count(lines.length(axis)), teams}};
}

template <class Orders>
struct AddIncrements {
  using Result = Sums<Orders::count + 1>;  // the last is the mixed moment
  // A thread takes as many separations as its registers allow, since they share the first point.
  static constexpr int together = Orders::count < 16 ? 3 : 2;

  View<Result> partial;
  PackedLines field;
  PackedLines u;
  Index lines;

  BATCHELOR_PORTABLE Index warps_per_team() const {
    return (partial.box.count[1] + together - 1) / together;
  }
  // The teams follow each other along y, so that they fill the thread blocks of a GPU.
  Box threads() const { return {{}, {warp, warps_per_team() * partial.box.count[2], 1}}; }

  BATCHELOR_PORTABLE void operator()(const Index3& thread) const {
    const Index3 i{thread[0], thread[1] % warps_per_team(), thread[1] / warps_per_team()};
    const int length = int(field.length);
    std::array<int, together> distance{};
    std::array<Result, together> sums{};
    BATCHELOR_UNROLL
    for (int s = 0; s < together; ++s) distance[s] = int(separation(i[1] * together + s) % length);
    for (Index line = i[2]; line < lines; line += partial.box.count[2]) {
      const double* values = &field(0, line);
      const double* speeds = &u(0, line);
      for (int here = int(i[0]); here < length; here += warp) {
        BATCHELOR_UNROLL
        for (int s = 0; s < together; ++s) {
          const int there = further(here, distance[s], length);
          const double step = values[there] - values[here];
          Orders::add(sums[s], step);
          double& mixed = sums[s].value[Orders::count];
          mixed = std::fma(speeds[there] - speeds[here], step * step, mixed);
        }
      }
    }
    BATCHELOR_UNROLL
    for (int s = 0; s < together; ++s) {
      const Index3 place{i[0], i[1] * together + s, i[2]};
      if (partial.box.contains(place)) partial[place].merge(sums[s]);
    }
  }
};

}  // namespace

Index room_for_increments(const WholeLines& lines, int max_order) {
  const auto size = [&](int axis) { return increment_sums(lines, axis).volume(); };
  const int sums =
      with_powers(max_order, []<class Orders>(Orders /*orders*/) { return Orders::count + 1; });
  return sums * std::max({size(0), size(1), size(2)});
}

IncrementMoments measure_increments(StatisticsContext& context, WholeLines& lines, const Grid& grid,
                                    int axis, int max_order, const ConstRealView& field,
                                    const std::optional<ConstRealView>& u) {
  return with_powers(max_order, [&]<class Orders>(Orders /*orders*/) {
    using Kernel = AddIncrements<Orders>;
    Stream& stream = lines.stream();
    const auto partial = context.spare<typename Kernel::Result>(increment_sums(lines, axis));
    const Box& box = partial.box;
    stream.zero(partial.data, box.volume() * Index{sizeof(typename Kernel::Result)});
    const Index length = lines.length(axis);
    for (Index chunk = 0; chunk < lines.chunks(axis); ++chunk) {
      lines.gather(axis, chunk, field, 0, lines.front());
      if (u) lines.gather(axis, chunk, *u, 0, lines.back());
      const Kernel kernel{partial,
                          {lines.front(), length},
                          {u ? lines.back() : lines.front(), length},
                          lines.held(axis, chunk)};
      for_each(stream, kernel.threads(), kernel);
    }
    IncrementMoments found;
    for (Index s = 0; s < box.count[1]; ++s) {
      const auto means = average(
          context.comm(), reduce(stream, box.with(1, s, 1), ReadSums<Orders::count + 1>{partial}),
          grid.size());
      found.moments.append(Orders::moments(means, max_order));
      found.mixed.push_back(means.back());
    }
    return found;
  });
}

}  // namespace batchelor
