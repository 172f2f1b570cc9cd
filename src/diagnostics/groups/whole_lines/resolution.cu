// The statistics group `resolution`: a coarse map of how much grid-scale ripple a scalar has in
// each part of the box.
#include "groups.hpp"
#include "lines/whole_lines.hpp"
#include "tools/averages.hpp"

namespace batchelor {
namespace {

// Measures ripple as the eighth difference divided by 256. That multiplies a wave by sin^8(k h /
// 2), which is 1 for the shortest wave, 1/16 for one with four points per wavelength, and 1/2174
// for one with eight.
struct Ripple {
  PackedLines theta;

  BATCHELOR_PORTABLE double operator()(Index along, Index line) const {
    const std::array<double, 4> weights{-56, 28, -8, 1};
    double sum = 70 * theta(along, line);
    Index before = along;
    Index after = along;
    BATCHELOR_UNROLL
    for (int j = 0; j < 4; ++j) {
      before = (before == 0 ? theta.length : before) - 1;
      after = after + 1 == theta.length ? 0 : after + 1;
      sum += weights[j] * (theta(before, line) + theta(after, line));
    }
    return std::fabs(sum) / 256;
  }
};

// Divides the grid into the tiles of the map. Along each axis, point i of n lies in tile floor(i
// tiles / n), whichever rank holds it.
struct Tiling {
  Index3 points;
  Index3 tiles{};
  Box block;

  explicit Tiling(const Scalar& scalar) : Tiling(scalar.grid(), scalar.block()) {}
  Tiling(const Grid& grid, const Box& held) : points(grid.points), block(held) {
    for (int d = 0; d < 3; ++d) tiles.at(d) = std::clamp<Index>(points.at(d) / 8, 1, 32);
  }

  // These give the range of the block's points that lie in a tile, along axis d.
  BATCHELOR_PORTABLE Index begin(int d, Index tile) const {
    return std::clamp(ceil_div(tile * points[d], tiles[d]), block.first[d], block.end(d));
  }
  BATCHELOR_PORTABLE Index end(int d, Index tile) const { return begin(d, tile + 1); }

  // Returns the tiles that the block touches. A sheet is the part of a tile at one x, and `sheets`
  // returns the block's sheets.
  Box local() const {
    Box box;
    for (int d = 0; d < 3 && !block.empty(); ++d) {
      const auto tile = [&](Index i) { return i * tiles.at(d) / points.at(d); };
      box = box.with(d, tile(block.first.at(d)),
                     tile(block.end(d) - 1) + 1 - tile(block.first.at(d)));
    }
    return box;
  }
  Box sheets() const { return local().with(0, block.first[0], block.count[0]); }
};

struct LargestInSheet {
  ConstRealView field;
  View<double> sheets;
  Tiling tiling;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const Index first_y = tiling.begin(1, i[1]);
    const Index end_y = tiling.end(1, i[1]);
    const Index end_z = tiling.end(2, i[2]);
    double largest = sheets[i];
    for (Index z = tiling.begin(2, i[2]); z < end_z; ++z) {
      for (Index y = first_y; y < end_y; ++y) largest = std::fmax(largest, field[{i[0], y, z}]);
    }
    sheets[i] = largest;
  }
};

struct LargestInTile {
  View<const double> sheets;
  View<double> map;
  Tiling tiling;

  BATCHELOR_PORTABLE void operator()(const Index3& tile) const {
    double largest = 0;
    const Index end = tiling.end(0, tile[0]);
    for (Index x = tiling.begin(0, tile[0]); x < end; ++x) {
      largest = std::fmax(largest, sheets[{x, tile[1], tile[2]}]);
    }
    map[tile] = largest;
  }
};

class Resolution final : public Diagnostic {
 public:
  explicit Resolution(StatisticsContext& context)
      : Diagnostic(context),
        sheets_(context.device(),
                context.most([](const Scalar& s) { return Tiling(s).sheets().volume(); })),
        map_(context.device(),
             context.most([](const Scalar& s) { return Box{{}, Tiling(s).tiles}.volume(); })) {
    for (const Scalar& scalar : context.simulation().scalars()) context.lines(scalar);
  }

  void of_theta(DerivedFields& fields, const Report& report) override {
    Stream& stream = context_.stream();
    WholeLines& lines = context_.lines(fields.scalar());
    const Tiling tiling(fields.scalar());
    const RealView ripple = fields.dense_scratch();
    const View<double> sheets(sheets_.data(), tiling.sheets());
    const View<double> map(map_.data(), {{}, tiling.tiles});
    stream.zero(sheets_.data(), sheets_.bytes());
    stream.zero(map_.data(), map_.bytes());
    for (int axis = 0; axis < 3; ++axis) {
      for (Index chunk = 0; chunk < lines.chunks(axis); ++chunk) {
        lines.gather(axis, chunk, fields.dense_theta(), fields.mean(), lines.back());
        lines.scatter(axis, chunk, Ripple{{lines.back(), lines.length(axis)}}, ripple);
      }
      for_each(stream, sheets.box, LargestInSheet{ripple, sheets, tiling});
    }
    for_each(stream, tiling.local(), LargestInTile{sheets, map, tiling});
    std::vector<double> values = to_host(stream, map.data, map.box.volume());
    context_.comm().all_reduce(values, Combine::maximum);
    const double deviation = fields.deviation();
    for (double& value : values) value = ratio(value, deviation);
    report.array("resolution_map", values, {tiling.tiles[2], tiling.tiles[1], tiling.tiles[0]});
  }

  Expense scalar_expense(const Grid& grid) const override {
    return {11, 1, Box{{}, Tiling(grid, {}).tiles}.volume()};
  }

 private:
  Buffer<double> sheets_;
  Buffer<double> map_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_resolution(StatisticsContext& context) {
  return std::make_unique<Resolution>(context);
}

}  // namespace batchelor
