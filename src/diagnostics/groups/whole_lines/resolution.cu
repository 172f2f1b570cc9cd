// The statistics group `resolution`: a coarse map of how much grid-scale ripple a scalar has in
// each part of the box.
#include "batchelor/comm/redistribution.hpp"
#include "batchelor/device/atomic.hpp"
#include "groups.hpp"
#include "tools/averages.hpp"

namespace batchelor {
namespace {

// The eighth difference reaches this many points each way.
constexpr int ripple_reach = 4;

// Divides the grid into the tiles of the map. Along each axis, point i of n lies in tile floor(i
// tiles / n), whichever rank holds it. Both numbers go on counting beyond the period.
struct Tiling {
  Index3 points;
  Index3 tiles{};

  explicit Tiling(const Grid& grid) : points(grid.points) {
    for (int d = 0; d < 3; ++d) tiles.at(d) = std::clamp<Index>(points.at(d) / 8, 1, 32);
  }

  Box map() const { return {{}, tiles}; }
  BATCHELOR_PORTABLE Index tile_of(int d, Index i) const {
    return std::uint32_t(i * tiles[d]) / std::uint32_t(points[d]);
  }
  BATCHELOR_PORTABLE int first_point(int d, Index tile) const {
    return int(std::uint32_t(tile * points[d] + tiles[d] - 1) / std::uint32_t(tiles[d]));
  }
};

// A rank measures the points whose stencils begin in its block, so it needs only this halo.
Box halo_after(const Box& block, int axis) {
  return block.empty() ? Box{} : block.with(axis, block.end(axis), Index{2} * ripple_reach);
}

// Measures ripple as the eighth difference divided by 256. That multiplies a wave by sin^8(k h /
// 2), which is 1 for the shortest wave, 1/16 for one with four points per wavelength, and 1/2174
// for one with eight. The index is that of a line, with a tile in place of the point along it.
template <int Axis>
struct LargestRipple {
  ConstRealView theta;
  ConstRealView halo;
  double mean;
  Tiling tiling;
  View<double> map;

  Box lines_in_tiles() const {
    const Index first = tiling.tile_of(Axis, theta.box.first[Axis] + ripple_reach);
    const Index last = tiling.tile_of(Axis, theta.box.end(Axis) - 1 + ripple_reach);
    return theta.box.with(Axis, first, last + 1 - first);
  }

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    // The stencils begin at these points, which are counted from the block's first.
    const int length = int(theta.box.count[Axis]);
    const int before = int(theta.box.first[Axis]) + ripple_reach;
    const int first = std::max(tiling.first_point(Axis, i[Axis]) - before, 0);
    const int end = std::min(tiling.first_point(Axis, i[Axis] + 1) - before, length);

    std::array<double, 2 * ripple_reach + 1> window{};
    int place = first;
    double largest = 0;
    const auto take = [&](int /*n*/, double value) {
      BATCHELOR_UNROLL
      for (int n = 0; n < 2 * ripple_reach; ++n) window[n] = window[n + 1];
      window.back() = value - mean;
      const double difference = 70 * window[4] - 56 * (window[3] + window[5]) +
                                28 * (window[2] + window[6]) - 8 * (window[1] + window[7]) +
                                (window[0] + window[8]);
      if (place++ >= first + 2 * ripple_reach) largest = std::fmax(largest, std::fabs(difference));
    };
    Index3 origin = i;
    origin[Axis] = theta.box.first[Axis];
    visit_values(theta, origin, Axis, {first, std::min(end + 2 * ripple_reach, length)}, take);
    origin[Axis] = halo.box.first[Axis];
    visit_values(halo, origin, Axis, {0, end + 2 * ripple_reach - length}, take);

    Index3 tile{tiling.tile_of(0, i[0]), tiling.tile_of(1, i[1]), tiling.tile_of(2, i[2])};
    tile[Axis] = std::uint32_t(i[Axis]) % std::uint32_t(tiling.tiles[Axis]);
    atomic_raise(map[tile], largest / 256);
  }
};

class Resolution final : public Diagnostic {
 public:
  explicit Resolution(StatisticsContext& context)
      : Diagnostic(context),
        map_(context.device(),
             context.most([](const Scalar& s) { return Tiling(s.grid()).map().volume(); })) {
    Simulation& simulation = context.simulation();
    for (const Scalar& scalar : simulation.scalars()) {
      const std::vector<Box> blocks = simulation.decomposition().blocks(scalar.settings().refine);
      for (int axis = 0; axis < 3; ++axis) {
        const auto halo_of = [&](int rank) { return halo_after(blocks[rank], axis); };
        context.reserve_spare(halo_after(scalar.block(), axis).volume());
        to_halos_.try_emplace({scalar.settings().refine, axis}, simulation.runtime(), blocks,
                              boxes_of_ranks(simulation.runtime().ranks(), halo_of),
                              scalar.grid().points, Traffic::other, blocks[0].volume() / 4 + 1);
      }
    }
  }

  void of_theta(DerivedFields& fields, const Report& report) override {
    const Tiling tiling(fields.grid());
    const View<double> map(map_.data(), tiling.map());
    context_.stream().zero(map_.data(), map_.bytes());
    measure<0>(fields, map);
    measure<1>(fields, map);
    measure<2>(fields, map);
    std::vector<double> values = to_host(context_.stream(), map.data, map.box.volume());
    context_.comm().all_reduce(values, Combine::maximum);
    const double deviation = fields.deviation();
    for (double& value : values) value = ratio(value, deviation);
    report.array("resolution_map", values, {tiling.tiles[2], tiling.tiles[1], tiling.tiles[0]});
  }

  Expense scalar_expense(const Grid& grid) const override {
    return {3, 1, Tiling(grid).map().volume()};
  }

 private:
  template <int Axis>
  void measure(DerivedFields& fields, const View<double>& map) {
    const View<double> halo = context_.spare(halo_after(fields.block(), Axis));
    const LargestRipple<Axis> kernel{fields.dense_theta(), halo, fields.mean(),
                                     Tiling(fields.grid()), map};
    to_halos_.at({fields.scalar().settings().refine, Axis})
        .run(kernel.theta, halo, context_.stream());
    for_each(context_.stream(), kernel.lines_in_tiles(), kernel);
  }

  Buffer<double> map_;
  std::map<std::pair<Index, int>, Redistribution> to_halos_;  // by refine and axis
};

}  // namespace

std::unique_ptr<Diagnostic> make_resolution(StatisticsContext& context) {
  return std::make_unique<Resolution>(context);
}

}  // namespace batchelor
