#include "batchelor/scalar/tiles/passes.hpp"

#include "../semi_lagrangian/segment.hpp"
#include "batchelor/scalar/semi_lagrangian/passes.hpp"
#include "batchelor/scalar/tiles/fields.hpp"
#include "lines.hpp"
#include "shift.hpp"

namespace batchelor {
namespace {

using tiled::Lines;

// A new value needs the coefficients up to this many points from its departure point.
constexpr int stencil_reach = 5;

// The least and the greatest value of some uniform tiles. A fine tile makes it infinite.
using TileRange = std::array<double, 2>;

BATCHELOR_PORTABLE TileRange range_of_tiles(const TiledView& field, const Lines& lines,
                                            const LineIndex& tile, int first, int last) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  TileRange range{endless, -endless};
  for (int along = first; along <= last; ++along) {
    const Index id = lines.id_of(tile, along);
    if (field.fine.has(id)) return {-endless, endless};
    const double value = field.value_of_uniform(id);
    range = {std::min(range[0], value), std::max(range[1], value)};
  }
  return range;
}

BATCHELOR_PORTABLE Index number_of_line(const Lines& lines, const LineIndex& tile) {
  return tile.lane + tile.plane * lines.counts.lane;
}

// Most lines of tiles meet no dye, and have just the value of the first uniform tile. Knowing that
// spares them all other work. This marks the rest, by a range that is not zero.
struct MarkLineWithDye {
  TiledView field;
  Lines lines;
  TileRange* ranges;

  BATCHELOR_PORTABLE void operator()(const Index3& tile) const {
    const Index id = field.fine.id_of(tile);
    if (field.fine.has(id) || field.value_of_uniform(id) != field.uniform.at(0))
      store_relaxed(ranges[number_of_line(lines, lines.tile_of(tile))][0], 1.0);
  }
};

struct FindLineRange {
  TiledView field;
  Lines lines;
  TileRange* ranges;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    const LineIndex tile{0, n % lines.counts.lane, n / lines.counts.lane};
    ranges[n] =
        range_of_tiles(field, lines, tile, 0, ranges[n][0] == 0 ? 0 : int(lines.counts.along) - 1);
  }
};

// Drafts a tile, or else gives it the value at its departure point by linear interpolation.
struct DraftOrMove {
  TiledView field;
  Lines lines;
  tiled::Shift shift;
  const TileRange* line_ranges;
  double threshold;
  int margin;
  TileMarker drafted;
  RealView table;

  BATCHELOR_PORTABLE void operator()(const Index3& xyz) const {
    const Index id = field.fine.id_of(xyz);
    const LineIndex tile = lines.tile_of(xyz);
    const auto [lowest, highest] = line_ranges[number_of_line(lines, tile)];
    if (lowest == highest) return void(table.at(id) = lowest);
    if (highest - lowest > threshold && comes_from_structure(tile)) return drafted.mark(id);
    const float tiles = shift.at_middle_of(tile) / tile_side;
    const float whole = std::floor(tiles);
    const auto value = [&](int beyond) {
      return field.value_of_uniform(lines.id_of(tile, int(tile.along) + int(whole) + beyond));
    };
    table.at(id) = value(0) + double(tiles - whole) * (value(1) - value(0));
  }

  BATCHELOR_PORTABLE bool comes_from_structure(const LineIndex& tile) const {
    float least = std::numeric_limits<float>::infinity();
    float most = -least;
    shift.sample(tile, [&](float s) {
      least = std::min(least, s);
      most = std::max(most, s);
    });
    const int first = int(tile.along) * tile_side;
    const auto [lowest, highest] =
        range_of_tiles(field, lines, tile, tile_at(first + int(std::floor(least)) - margin),
                       tile_at(first + tile_side - 1 + int(std::ceil(most)) + margin));
    return highest - lowest > threshold;
  }
};

// CCD's coefficients as SegmentPass reads them.
template <class T>
struct SegmentCoefficients {
  tiled::Coefficients<T> values;
  int start;  // of the segment, from the first of them

  template <std::size_t Count>
  BATCHELOR_PORTABLE void read(int first, T shift, std::array<T, Count>& c) const {
    const tiled::Coefficients<T> from{&values[start + first + int(shift)], values.stride};
    BATCHELOR_UNROLL
    for (std::size_t j = 0; j < Count; ++j) c[j] = from[int(j)];
  }
};

template <class T>
struct MoveLine {
  static constexpr int most_read = int(most_stretch) * tile_side + 2 * stencil_reach;
  using Segment = SegmentPass<T, T, 1>;

  TiledView field;
  Lines lines;
  tiled::Shift shift;
  PassWeights<T> weights;
  int reach;

  BATCHELOR_PORTABLE tiled::Row<T> operator()(Index id, int line, Sums<4>& sums) const {
    const LineIndex tile = lines.tile_of(id);
    const int start = int(tile.along) * tile_side;
    const auto knots = shift.segments<T>(tile, line);
    const std::array segments{Segment(weights, knots[0].knots, segment_points),
                              Segment(weights, knots[1].knots, segment_points)};
    const int low = start + int(std::floor(segments[0].shift(0))) - stencil_reach;
    const int high = start + tile_side - 1 +
                     int(std::floor(segments[1].shift(segment_points - 1))) + stencil_reach;
    std::array<T, most_read> room;  // NOLINT(*-member-init): all that is read is written first
    const tiled::Coefficients<T> c = fastest_room(high - low + 1, room.data());
    tiled::filter(field, lines, tile, line, low, high, reach - stencil_reach, weights.offset, c);

    tiled::Row<T> row;
    std::array<T, 2> squares{};
    BATCHELOR_UNROLL
    for (int n = 0; n < 2; ++n) {
      const typename Segment::Values phi =
          segments[n].new_phi(SegmentCoefficients<T>{c, start + n * segment_points - low},
                              [&](int i, const std::array<T, 8>& near, T fraction) {
                                add_squares(&near[3], fraction, segments[n].strain_at(i), squares);
                              });
      BATCHELOR_UNROLL
      for (int i = 0; i < segment_points; ++i)
        row.of[n * segment_points + i] = phi[i] + weights.offset;
    }
    sums.value[2] = ccd::first_derivative_unit * ccd::first_derivative_unit * squares[0];
    sums.value[3] = ccd::second_derivative_unit * ccd::second_derivative_unit * squares[1];
    return row;
  }

  // A GPU's threads read at different places, which only its shared memory serves at once. That
  // has room in single precision, unless the line is much stretched.
  BATCHELOR_PORTABLE static tiled::Coefficients<T> fastest_room([[maybe_unused]] int count,
                                                                T* own) {
#ifdef __CUDA_ARCH__
    if constexpr (std::is_same_v<T, float>) {
      constexpr int most_shared = 40;
      __shared__ T shared[most_shared * team_size];
      if (count <= most_shared) return {shared + threadIdx.x, team_size};
    }
#endif
    return {own, 1};
  }

  // For the budgets. A new point stands for J old ones, and takes the derivatives at the last of
  // those before its departure point. The square of the slope is corrected for the distance.
  BATCHELOR_PORTABLE static void add_squares(const T* c, T distance, T strain,
                                             std::array<T, 2>& squares) {
    const T slope = ccd::first_derivative(c);
    const T curvature = ccd::second_derivative(c);
    const T twice_distance =
        T(2 * ccd::second_derivative_unit / ccd::first_derivative_unit) * distance;
    squares[0] = multiply_add((1 + strain) * (1 + strain / 2) * slope,
                              multiply_add(twice_distance, curvature, slope), squares[0]);
    squares[1] = multiply_add((1 + strain) * curvature, curvature, squares[1]);
  }
};

struct SumsOfTile {
  TileMap drafted;
  const Outline<double>* outlines;
  ConstRealView table;
  double offset;

  BATCHELOR_PORTABLE Sums<4> operator()(const Index3& tile) const {
    const Index id = drafted.id_of(tile);
    if (drafted.has(id)) return outlines[drafted.number_of(id)].sums;
    const double phi = table.at(id) - offset;
    return {{tile_points * phi, tile_points * phi * phi}};
  }
};

// The next two sum, about a level, what PassSums calls shift_times_phi and midway_phi.
// The index is a line, and then the number of a drafted tile.
struct FluxOfLine {
  TileMap drafted;
  Lines lines;
  tiled::Shift shift;
  ConstRealView draft;
  double drift;
  double level;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& i) const {
    const auto line = int(i[0]);
    const LineIndex tile = lines.tile_of(drafted.member_ids[i[2]]);
    const auto knots = shift.segments<double>(tile, line);
    const Index first = draft.place({0, 0, i[2] * tile_side}) + lines.start_of(line);
    Sums<2> sums;
    BATCHELOR_UNROLL
    for (int n = 0; n < tile_side; ++n) {
      const ShiftBetweenKnots<double, 1> at(&knots[n / segment_points].knots[n % segment_points]);
      const double midway =
          (1 + at.strain(0) / 2) * (draft.at(first + n * lines.stride.along) - level);
      sums.merge({{at.shift(0, -drift) * midway, midway}});
    }
    return sums;
  }
};

struct FluxOfUniformTile {
  TileMap drafted;
  Lines lines;
  tiled::Shift shift;
  ConstRealView table;
  double level;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& tile) const {
    const Index id = drafted.id_of(tile);
    if (drafted.has(id) || table.at(id) == level) return {};
    const double excess = tile_points * (table.at(id) - level);
    return {{shift.at_middle_of(lines.tile_of(id)) * excess, excess}};
  }
};

struct CoefficientOfShift {
  ConstRealView coefficients;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& i) const { return {{coefficients[i]}}; }
};

// Makes the sums from which the work of the buoyancy is found, once the draft has been written.
void sum_flux(const Scalar& scalar, const Lines& lines, const ConstRealView& coefficients,
              double diffusion, PassSums<double>& sums) {
  Tiles& tiles = *scalar.tiles();
  const Index refine = scalar.settings().refine;
  const tiled::Shift shift(coefficients, lines.axis, refine);
  const TileMap drafted = tiles.drafted().map();
  const TileRun own = tiles.drafted().share(tiles.runtime().rank());
  const double level = scalar.in_array(scalar.first_background());
  Sums<2> flux = reduce(
      tiles.stream(), {{0, 0, own.first}, {team_size, 1, own.count}},
      FluxOfLine{drafted, lines, shift, tiles.draft(scalar.tile_field()), diffusion / 2, level});
  tiles.runtime().comm().all_reduce(flux.value, Combine::sum);
  flux.merge(
      reduce(tiles.stream(), {{}, drafted.counts},
             FluxOfUniformTile{drafted, lines, shift, tiles.table(scalar.tile_field()), level}));
  const Box cells{{}, scalar.site().decomposition.cells()};
  sums.shift = std::pow(double(refine), 4) *
               reduce(tiles.stream(), cells, CoefficientOfShift{coefficients}).value[0];
  sums.shift_times_phi = flux.value[0];
  sums.midway_phi = flux.value[1];
}

int reach_of(const Scalar& scalar) {
  return tiled::reach_of_poles(scalar.settings().tiling->tolerance, scalar.settings().precision);
}

}  // namespace

TiledPasses::TiledPasses(std::vector<const Scalar*> scalars, Precision of_shifts)
    : scalars_(std::move(scalars)), shift_(scalars_.front()->site(), of_shifts) {
  const Index3 counts = tiles_on(scalars_.front()->grid().points);
  line_ranges_ = {scalars_.front()->site().runtime.device(),
                  Box{{}, counts}.volume() / std::ranges::min(counts)};
}

void TiledPasses::begin_step() {
  thresholds_.clear();
  for (const Scalar* scalar : scalars_) thresholds_.push_back(tiled::threshold_of(*scalar));
}

std::vector<PassSums<double>> TiledPasses::run(int axis, const ConstRealView& shift,
                                               double largest_shift, double dt) {
  Tiles& tiles = *scalars_.front()->tiles();
  Stream& stream = tiles.stream();
  Timers& timers = tiles.runtime().timers();
  const Index refine = scalars_.front()->settings().refine;
  const ConstRealView coefficients = shift_.of(shift);
  const tiled::Shift whole_shift(coefficients, axis, refine);
  const TileMap fine = tiles.fine().map();
  const Lines lines(axis, fine.counts);

  tiles.drafted().clear();
  for (int field = 0; field < tiles.fields(); ++field) {
    const auto lap = timers.time(Phase::regridding, stream);
    const TiledView uniform{.fine = fine, .uniform = tiles.uniform(field)};
    stream.zero(line_ranges_.data(), line_ranges_.bytes());
    for_each(stream, {{}, fine.counts}, MarkLineWithDye{uniform, lines, line_ranges_.data()});
    for_each_number(stream, lines.counts.lane * lines.counts.plane,
                    FindLineRange{uniform, lines, line_ranges_.data()});
    // The edge of a fine tile beside a uniform one is quiet, so only a very small tolerance needs
    // to follow the poles beyond it.
    const int margin =
        std::max(1, reach_of(*scalars_[field]) - tile_side - 2) + tiled::Shift::most_overshoot;
    for_each(stream, {{}, fine.counts},

             DraftOrMove{uniform, lines, whole_shift, line_ranges_.data(), thresholds_[field],
                         margin, tiles.drafted().marker(), tiles.table(field)});
  }
  tiles.begin_draft();

  std::vector<PassSums<double>> all_sums;
  for (int field = 0; field < tiles.fields(); ++field) {
    const Scalar& scalar = *scalars_[field];
    const auto travel = Index(std::ceil(largest_shift * double(refine))) + 1;
    const TiledView old =
        tiles.around(field, tiles.drafted(), axis == 2 ? travel + reach_of(scalar) : 0);
    const Pass pass{.offset = offset_of_passes(scalar),
                    .diffusion = diffusion_number(scalar, axis, dt)};
    const auto lap = timers.time(Phase::passes, stream);
    with_precision(scalar.settings().precision, [&]<class T>(T /*zero*/) {
      tiled::write_draft(
          tiles, field, lines, T(pass.offset),
          MoveLine<T>{old, lines, whole_shift, PassWeights<T>(pass), reach_of(scalar)});
    });
    const auto [phi, squares, slopes, curvatures] =
        reduce(stream, {{}, fine.counts},
               SumsOfTile{tiles.drafted().map(), tiles.outlines(field), tiles.table(field),
                          pass.offset})
            .value;
    all_sums.push_back({.phi = phi,
                        .phi_squared = squares,
                        .slope_squared = slopes,
                        .curvature_squared = curvatures});
    if (scalar.settings().buoyancy.at(axis) != 0)
      sum_flux(scalar, lines, coefficients, pass.diffusion, all_sums.back());
  }
  const auto lap = timers.time(Phase::regridding, stream);
  tiles.adopt_draft(thresholds_);
  return all_sums;
}

}  // namespace batchelor
