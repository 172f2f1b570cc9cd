// The statistics group `structure_functions`: moments of a scalar's increments along each axis, and
// the mixed moment of Yaglom's law.
#include "averages.hpp"
#include "fine_spline.hpp"
#include "groups.hpp"
#include "whole_lines.hpp"

namespace batchelor {
namespace {

using Increments = Sums<orders + 1>;  // the powers of d theta, then d u (d theta)^2

constexpr Index warp = 32;
// A thread handles this many separations, so that they share one read of the first point.
constexpr int together = 3;

// Returns a separation in grid points, from the sequence 1, 2, 3, 4, 6, 8, 12, 16 and so on.
BATCHELOR_PORTABLE Index separation(Index number) {
  return number == 0 ? 1 : (3 - number % 2) << (number - 1) / 2;
}

Index separations(Index length) {
  Index count = 0;
  while (separation(count) <= length / 2) ++count;
  return count;
}

// Divides the work among the threads. Each takes a few separations and one position along the
// lines, and visits every `teams`-th line. Threads with the same position run close together in
// time, so they share its values in the cache.
struct Threads {
  Index tiles;
  Index teams;
  Box box;  // x: place in the tile, y: separation, z: tile and team

  Box launched() const { return box.with(1, 0, ceil_div(box.count[1], together)); }

  Threads(const WholeLines& lines, int axis) : tiles(ceil_div(lines.length(axis), warp)) {
    constexpr Index lines_per_team = 128;
    constexpr Index enough_warps = 2048;
    teams = std::min(ceil_div(lines.capacity(axis), lines_per_team), ceil_div(enough_warps, tiles));
    box = {{}, {warp, separations(lines.length(axis)), tiles * teams}};
  }
};

struct AddIncrements {
  View<Increments> partial;
  PackedLines theta;
  PackedLines u;
  Index lines;
  Threads threads;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const Index here = i[2] % threads.tiles * warp + i[0];
    if (here >= theta.length) return;
    std::array<Index, together> there{};
    std::array<Increments, together> sums{};
    BATCHELOR_UNROLL
    for (int s = 0; s < together; ++s) {
      there[s] = (here + separation(i[1] * together + s)) % theta.length;
    }
    for (Index line = i[2] / threads.tiles; line < lines; line += threads.teams) {
      BATCHELOR_UNROLL
      for (int s = 0; s < together; ++s) {
        const double step = theta(there[s], line) - theta(here, line);
        add_powers(sums[s], step);
        sums[s].value[orders] =
            std::fma(u(there[s], line) - u(here, line), step * step, sums[s].value[orders]);
      }
    }
    BATCHELOR_UNROLL
    for (int s = 0; s < together; ++s) {
      const Index3 place{i[0], i[1] * together + s, i[2]};
      if (partial.box.contains(place)) partial[place].merge(sums[s]);
    }
  }
};

struct ReadIncrements {
  View<const Increments> partial;

  BATCHELOR_PORTABLE Increments operator()(const Index3& i) const { return partial[i]; }
};

struct FillVelocity {
  FineSpline u;
  RealView values;

  BATCHELOR_PORTABLE void operator()(const Index3& column) const {
    const spline::Weights c = u.along(column);
    for (int phase = 0; phase < u.refine(); ++phase)
      values[u.point(column, phase)] = u.at(c, phase);
  }
};

class StructureFunctions final : public Diagnostic {
 public:
  explicit StructureFunctions(StatisticsContext& context)
      : context_(context), partial_(context.device(), context.most([&](const Scalar& scalar) {
          const auto size = [&](int axis) {
            return Threads(context.lines(scalar), axis).box.volume();
          };
          return std::max({size(0), size(1), size(2)});
        })) {}

  void of_theta(DerivedFields& fields, const Report& report) override {
    for (int axis = 0; axis < 3; ++axis) {
      const View<const Increments> partial = sum_increments(fields, axis);
      std::vector<double> distances;
      std::vector<double> moments;
      std::vector<double> yaglom;
      for (Index s = 0; s < partial.box.count[1]; ++s) {
        const auto means = average(context_.comm(), context_.stream(), partial.box.with(1, s, 1),
                                   fields.grid().size(), ReadIncrements{partial});
        distances.push_back(double(separation(s)) * fields.grid().spacing(axis));
        moments.insert(moments.end(), means.begin(), means.begin() + orders);
        yaglom.push_back(means[orders]);
      }
      const Report group = report / ("structure_functions_" + axis_name(axis));
      group.list("separation", distances);
      group.array("moments", moments, {std::ssize(distances), orders});
      group.list("yaglom", yaglom);
    }
  }

 private:
  View<const Increments> sum_increments(DerivedFields& fields, int axis) {
    Stream& stream = context_.stream();
    WholeLines& lines = context_.lines(fields.scalar());
    const RealView u = fields.scratch();
    for_each(stream, FineSpline::columns(fields.scalar()),
             FillVelocity{{fields.velocity(), axis, fields.scalar()}, u});
    const Threads threads(lines, axis);
    const View<Increments> partial(partial_.data(), threads.box);
    stream.zero(partial.data, partial.box.volume() * Index{sizeof(Increments)});
    const Index length = lines.length(axis);
    for (Index chunk = 0; chunk < lines.chunks(axis); ++chunk) {
      lines.gather(axis, chunk, fields.theta(), 0, lines.front());
      lines.gather(axis, chunk, u, 0, lines.back());
      for_each(stream, threads.launched(),
               AddIncrements{partial,
                             {lines.front(), length},
                             {lines.back(), length},
                             lines.held(axis, chunk),
                             threads});
    }
    return partial;
  }

  StatisticsContext& context_;
  Buffer<Increments> partial_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_structure_functions(StatisticsContext& context) {
  return std::make_unique<StructureFunctions>(context);
}

}  // namespace batchelor
