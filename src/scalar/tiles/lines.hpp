// A kernel over tiles gives each of its threads one line of a tile, along one axis. T is the
// field's precision.
#pragma once

#include <cmath>

#include "batchelor/device/teams.hpp"
#include "batchelor/numerics/ccd_interpolation.hpp"
#include "batchelor/numerics/lines.hpp"
#include "batchelor/scalar/tiles/tiles.hpp"

namespace batchelor::tiled {

static_assert(team_size == tile_side * tile_side);

// The values on one line of a tile. The alignment lets a GPU move a line along x in a few pieces.
template <class T>
struct alignas(16) Row {
  std::array<T, tile_side> of;
};

// The lines of all the tiles along one axis. A tile's own are numbered from 0 to 255.
struct Lines {
  Lines(int of_axis, const Index3& tiles)
      : axis(of_axis),
        counts(by_lines(axis, tiles)),
        id_stride(by_lines(axis, {1, tiles[0], tiles[0] * tiles[1]})),
        stride(by_lines(axis, {1, tile_side, team_size})) {}

  BATCHELOR_PORTABLE LineIndex tile_of(Index id) const {
    const auto place = [&](Index step, Index count) { return int(id) / int(step) % int(count); };
    return {place(id_stride.along, counts.along), place(id_stride.lane, counts.lane),
            place(id_stride.plane, counts.plane)};
  }
  // The tile in line with another that has the index `along`, which may lie beyond the grid.
  BATCHELOR_PORTABLE Index id_of(const LineIndex& tile, int along) const {
    while (along < 0) along += int(counts.along);
    while (along >= counts.along) along -= int(counts.along);
    return along * id_stride.along + tile.lane * id_stride.lane + tile.plane * id_stride.plane;
  }
  BATCHELOR_PORTABLE int start_of(int line) const {
    return line % tile_side * int(stride.lane) + line / tile_side * int(stride.plane);
  }

  template <class T>
  BATCHELOR_PORTABLE Row<T> load(const T* tile, int line) const {
    const T* first = tile + start_of(line);
    if (axis == 0) return *reinterpret_cast<const Row<T>*>(first);
    Row<T> row;
    BATCHELOR_UNROLL
    for (int i = 0; i < tile_side; ++i)
      row.of[i] = axis == 1 ? first[Index{i} * tile_side] : first[Index{i} * team_size];
    return row;
  }

  template <class T>
  BATCHELOR_PORTABLE Row<T> load(const TiledView& field, Index id, int line) const {
    if (field.fine.has(id))
      return load(static_cast<const T*>(field.stack.data) + field.start_of(id), line);
    Row<T> row;
    const T value = static_cast<const T*>(field.uniform.data)[field.fine.number_of_other(id)];
    BATCHELOR_UNROLL
    for (T& each : row.of) each = value;
    return row;
  }

  template <class T>
  BATCHELOR_PORTABLE void store(const Row<T>& row, T* tile, int line) const {
    T* first = tile + start_of(line);
    if (axis == 0) {
      *reinterpret_cast<Row<T>*>(first) = row;
      return;
    }
    BATCHELOR_UNROLL
    for (int i = 0; i < tile_side; ++i) first[i * stride.along] = row.of[i];
  }

  int axis;
  LineIndex counts;  // of tiles
  LineIndex id_stride;
  LineIndex stride;  // of the points in a tile
};

// The distance beyond which a point changes CCD's coefficients by much less than the tolerance.
inline int reach_of_poles(double tolerance, Precision precision) {
  const int whole = precision == Precision::fp32 ? ccd::single_slow_reach : ccd::slow_reach;
  return int(std::clamp(std::log(tolerance / 10) / std::log(-ccd::slow_pole), 8.0, double(whole)));
}

// CCD's coefficients of theta - offset, on up to `Tiles` tiles of one line of the grid.
template <class T, int Tiles>
class Coefficients {
 public:
  // They cover the points from `low` to `high`. The line is taken as uniform beyond the reach.
  BATCHELOR_PORTABLE Coefficients(  // NOLINT(*-member-init): it fills all that may be read
      const TiledView& field, const Lines& lines, const LineIndex& tile, int line, int low,
      int high, int reach, T offset)
      : first_(tile_at(low) * tile_side) {
    const auto phi_in = [&](int along) {
      Row<T> row = lines.load<T>(field, lines.id_of(tile, along), line);
      BATCHELOR_UNROLL
      for (T& value : row.of) value -= offset;
      return row;
    };
    ccd::FilterSums<T> sums;
    BATCHELOR_DO_NOT_UNROLL
    for (int along = tile_at(low - reach); along <= tile_at(high); ++along) {
      const Row<T> phi = phi_in(along);
      if (along == tile_at(low - reach)) sums = sums_of_uniform(phi.of.front());
      BATCHELOR_UNROLL
      for (int i = 0; i < tile_side; ++i) {
        sums.add(phi.of[i]);
        if (along >= tile_at(low)) at(along * tile_side + i) = sums.begin_coefficient();
      }
    }
    BATCHELOR_DO_NOT_UNROLL
    for (int along = tile_at(high + reach); along >= tile_at(low); --along) {
      const Row<T> phi = phi_in(along);
      if (along == tile_at(high + reach)) sums = sums_of_uniform(phi.of.back());
      BATCHELOR_UNROLL
      for (int i = tile_side - 1; i >= 0; --i) {
        if (along <= tile_at(high))
          at(along * tile_side + i) = sums.finish_coefficient(at(along * tile_side + i));
        sums.add(phi.of[i]);
      }
    }
  }

  BATCHELOR_PORTABLE const T* from(int point) const { return &values_[point - first_]; }

 private:
  BATCHELOR_PORTABLE T& at(int point) { return values_[point - first_]; }

  BATCHELOR_PORTABLE static ccd::FilterSums<T> sums_of_uniform(T value) {
    return {T(1 / (1 - ccd::slow_pole)) * value, T(1 / (1 - ccd::fast_pole)) * value};
  }

  int first_;
  std::array<T, std::size_t{Tiles} * tile_side> values_;
};

// Writes the drafted tiles, and their outlines. make(id, line, sums) returns a line's values, and
// may set the last two of its sums.
template <class T, class Make>
struct DraftTile {
  static constexpr int blocks_at_once = sizeof(T) == sizeof(float) ? 3 : 2;

  Make make;
  Lines lines;
  TileMap drafted;
  View<T> draft;
  T offset;
  Outline<double>* outlines;

  // Until `finish`, the parts of an outline are in the order along, lane and plane.
  BATCHELOR_PORTABLE Outline<T> operator()(Index number, int line) const {
    Outline<T> outline;
    const Row<T> row = make(drafted.member_ids[number], line, outline.sums);
    lines.store(row, &draft[{0, 0, number * tile_side}], line);
    const auto take = [&](int part, T low, T high) {
      outline.lowest[part] = std::min(outline.lowest[part], low);
      outline.highest[part] = std::max(outline.highest[part], high);
    };
    T sum = 0;
    T squares = 0;
    BATCHELOR_UNROLL
    for (int i = 0; i < tile_side; ++i) {
      const T value = row.of[i];
      take(i < tile_margin ? 0 : i >= tile_side - tile_margin ? 1 : whole, value, value);
      sum += value - row.of[0];
      squares = multiply_add(value - offset, value - offset, squares);
    }
    take(whole, outline.lowest[0], outline.highest[0]);
    take(whole, outline.lowest[1], outline.highest[1]);
    BATCHELOR_UNROLL
    for (int part = 2; part < whole; ++part) {
      const int place = part < 4 ? line % tile_side : line / tile_side;
      if (part % 2 == 0 ? place < tile_margin : place >= tile_side - tile_margin)
        take(part, outline.lowest[whole], outline.highest[whole]);
    }
    outline.sums.value[0] = sum + tile_side * (double(row.of[0]) - offset);
    outline.sums.value[1] = squares;
    return outline;
  }

  BATCHELOR_PORTABLE void finish(Index number, const Outline<T>& outline) const {
    const LineAxes axes(lines.axis);
    Outline<double>& stored = outlines[number];
    BATCHELOR_UNROLL
    for (int part = 0; part <= whole; ++part) {
      const int axis = part < 2 ? axes.along : part < 4 ? axes.lane : axes.plane;
      const int face = part == whole ? whole : 2 * axis + part % 2;
      stored.lowest[face] = outline.lowest[part];
      stored.highest[face] = outline.highest[part];
    }
    stored.sums = outline.sums;
    stored.offset = offset;
  }

  static constexpr int whole = Outline<T>::whole;
};

// Makes this rank's share of a field's drafted tiles, and shares their outlines.
template <class T, class Make>
void write_draft(Tiles& tiles, int field, const Lines& lines, T offset, const Make& make) {
  const TileRun own = tiles.drafted().share(tiles.runtime().rank());
  for_each_team(tiles.stream(), own.first, own.count,
                DraftTile<T, Make>{make, lines, tiles.drafted().map(),
                                   tiles.draft(field).typed<T>(), offset, tiles.outlines(field)});
  tiles.share_outlines(field);
}

}  // namespace batchelor::tiled
