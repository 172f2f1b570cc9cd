#include "increments.hpp"

#include "batchelor/device/cache_hints.hpp"
#include "tools/plane_sums.hpp"

namespace batchelor {
namespace {

constexpr int warp = 32;

// A thread takes as many separations as its registers allow, since they share the first point.
template <class Orders>
constexpr int separations_together = Orders::count < 16 ? 3 : 2;

// The sums that the threads keep. Along x is a thread's place in its warp, along y the separation,
// and along z its team. A team takes every so many lines, and its warps are neighbours on a GPU, so
// that a line is read into the cache once for all the separations.
template <class Orders>
Box increment_sums(const WholeLines& lines, int axis) {
  constexpr Index lines_per_team = 16;
  constexpr Index resident_warps = Index{132} * 16;  // on an H100, which then has no second round
  const Index separations = separation_count(lines.length(axis));
  const Index teams =
      std::min(ceil_div(lines.capacity(axis), lines_per_team),
               resident_warps / ceil_div(separations, separations_together<Orders>));
  return {{}, {warp, separations, teams}};
}

Index3 strides_across(const StatisticsContext& context, int axis) {
  const Index stride = context.settings().line_stride;
  Index3 strides{stride, stride, stride};
  strides.at(axis) = 1;
  return strides;
}

template <class Orders>
struct AddIncrements {
  using Result = Sums<Orders::count + 1>;  // the last is the mixed moment
  static constexpr int together = separations_together<Orders>;
  static constexpr int blocks_at_once = Orders::count < 16 ? 2 : 1;

  // The increments of the field and of the velocity from one point.
  struct Steps {
    std::array<double, together> field;
    std::array<double, together> u;
  };

  View<Result> partial;
  PackedLines<double> field;
  PackedLines<double> u;
  Index lines;

  BATCHELOR_PORTABLE Index warps_per_team() const {
    return (partial.box.count[1] + together - 1) / together;
  }
  // The teams follow each other along y, so that they fill the thread blocks of a GPU.
  Box threads() const { return {{}, {warp, warps_per_team() * partial.box.count[2], 1}}; }

  // Each thread of a team asks for different parts of the line.
  BATCHELOR_PORTABLE void prefetch_line(int line, int thread) const {
    constexpr int together_in_cache = 8;
    for (int at = thread * together_in_cache; at < field.length;
         at += int(warps_per_team()) * warp * together_in_cache) {
      prefetch(field.line(line) + at);
      prefetch(u.line(line) + at);
    }
  }

  BATCHELOR_PORTABLE void operator()(const Index3& thread) const {
    const Index3 i{thread[0], thread[1] % warps_per_team(), thread[1] / warps_per_team()};
    const int length = int(field.length);
    std::array<int, together> distance{};
    std::array<Result, together> sums{};
    BATCHELOR_UNROLL
    for (int s = 0; s < together; ++s) distance[s] = int(separation(i[1] * together + s) % length);
    const int teams = int(partial.box.count[2]);
    for (int line = int(i[2]); line < lines && i[0] < length; line += teams) {
      if (line + teams < lines) prefetch_line(line + teams, int(i[1] * warp + i[0]));
      int here = int(i[0]);
      const double* value = field.line(line) + here;
      const double* speed = u.line(line) + here;
      const auto steps_from_here = [&] {
        Steps steps{};
        BATCHELOR_UNROLL
        for (int s = 0; s < together; ++s) {
          const int ahead = further(here, distance[s], length) - here;
          steps.field[s] = value[ahead] - *value;
          steps.u[s] = speed[ahead] - *speed;
        }
        return steps;
      };
      const auto add = [&](const Steps& steps) {
        BATCHELOR_UNROLL
        for (int s = 0; s < together; ++s) {
          Orders::template add<true>(sums[s], steps.field[s]);
          double& mixed = sums[s].value[Orders::count];
          mixed = std::fma(steps.u[s], steps.field[s] * steps.field[s], mixed);
        }
      };
      // The next point's values are loaded while this point's powers are summed.
      const auto steps_from_next = [&] {
        here += warp;
        value += warp;
        speed += warp;
        return steps_from_here();
      };
      Steps steps = steps_from_here();
      while (here + 2 * warp < length) {
        const Steps second = steps_from_next();
        add(steps);
        steps = steps_from_next();
        add(second);
      }
      if (here + warp < length) add(std::exchange(steps, steps_from_next()));
      add(steps);
    }
    BATCHELOR_UNROLL
    for (int s = 0; s < together; ++s) {
      const Index3 place{i[0], i[1] * together + s, i[2]};
      if (partial.box.contains(place)) partial[place].merge(sums[s]);
    }
  }
};

}  // namespace

ConstRealView on_chosen_lines(const StatisticsContext& context, const ConstRealView& field,
                              int axis) {
  return every_nth(field, strides_across(context, axis));
}

void report_separations(const StatisticsContext& context, const Report& report, const Grid& grid,
                        int axis) {
  report.list("separation", separations_along(grid.points.at(axis), grid.spacing(axis)));
  report.number("line_stride", double(context.settings().line_stride));
}

Index room_for_increments(const WholeLines& lines, int max_order) {
  return with_powers(max_order, [&]<class Orders>(Orders /*orders*/) {
    const auto size = [&](int axis) { return increment_sums<Orders>(lines, axis).volume(); };
    return (Orders::count + 1) * std::max({size(0), size(1), size(2)});
  });
}

IncrementMoments measure_increments(StatisticsContext& context, WholeLines& lines, const Grid& grid,
                                    int axis, int max_order, const ConstRealView& field,
                                    const GatherVelocity& gather_u) {
  const ConstRealView chosen = on_chosen_lines(context, field, axis);
  const Index points = every_nth(grid.box(), strides_across(context, axis)).volume();
  return with_powers(max_order, [&]<class Orders>(Orders /*orders*/) {
    using Kernel = AddIncrements<Orders>;
    Stream& stream = lines.stream();
    const auto partial =
        context.spare<typename Kernel::Result>(increment_sums<Orders>(lines, axis));
    const Box& box = partial.box;
    stream.zero(partial.data, box.volume() * Index{sizeof(typename Kernel::Result)});
    const Index length = lines.length(axis);
    for (const LineChunk& chunk : lines.chunks(axis, chosen.box)) {
      lines.gather(chunk, chosen, 0, lines.front());
      if (gather_u) gather_u(chunk, lines.back());
      const Kernel kernel{partial,
                          {lines.front(), length},
                          {gather_u ? lines.back() : lines.front(), length},
                          chunk.held};
      for_each(stream, kernel.threads(), kernel);
    }
    IncrementMoments found;
    for (Index s = 0; s < box.count[1]; ++s) {
      const auto means =
          average(context.comm(),
                  reduce(stream, box.with(1, s, 1), ReadSums<Orders::count + 1>{partial}), points);
      found.moments.append(Orders::moments(means, max_order));
      found.mixed.push_back(means.back());
    }
    return found;
  });
}

}  // namespace batchelor
