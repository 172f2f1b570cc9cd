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
  BATCHELOR_PORTABLE LineIndex tile_of(const Index3& xyz) const {
    const auto [x, y, z] = xyz;
    return axis == 0 ? LineIndex{x, y, z} : axis == 1 ? LineIndex{y, x, z} : LineIndex{z, x, y};
  }
  // The tile in line with another that has the index `along`, which may lie beyond the grid.
  BATCHELOR_PORTABLE Index id_of(const LineIndex& tile, int along) const {
    while (along < 0) along += int(counts.along);
    while (along >= counts.along) along -= int(counts.along);
    return along * int(id_stride.along) + int(tile.lane) * int(id_stride.lane) +
           int(tile.plane) * int(id_stride.plane);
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

// Where a thread keeps the coefficients of a part of its line.
template <class T>
struct Coefficients {
  T* values;
  int stride;

  BATCHELOR_PORTABLE T& operator[](int n) const {
    const int at = n * stride;
    return values[at];
  }
};

// Gives `c` CCD's coefficients of theta - offset at the points from `low` to `high` of one line of
// the grid. The line is taken as uniform beyond the reach.
template <class T>
BATCHELOR_PORTABLE void filter(const TiledView& field, const Lines& lines, const LineIndex& tile,
                               int line, int low, int high, int reach, T offset,
                               const Coefficients<T>& c) {
  const auto phi_in = [&](int along) {
    Row<T> row = lines.load<T>(field, lines.id_of(tile, along), line);
    BATCHELOR_UNROLL
    for (T& value : row.of) value -= offset;
    return row;
  };
  const auto sums_of_uniform = [](T value) {
    return ccd::FilterSums<T>{T(1 / (1 - ccd::slow_pole)) * value,
                              T(1 / (1 - ccd::fast_pole)) * value};
  };
  const auto is_wanted = [&](int n) { return unsigned(n) <= unsigned(high - low); };
  ccd::FilterSums<T> sums;
  BATCHELOR_DO_NOT_UNROLL
  for (int along = tile_at(low - reach); along <= tile_at(high); ++along) {
    const Row<T> phi = phi_in(along);
    if (along == tile_at(low - reach)) sums = sums_of_uniform(phi.of.front());
    if (along < tile_at(low)) {
      BATCHELOR_UNROLL
      for (const T value : phi.of) sums.add(value);
      continue;
    }
    BATCHELOR_UNROLL
    for (int i = 0, n = along * tile_side - low; i < tile_side; ++i, ++n) {
      sums.add(phi.of[i]);
      if (is_wanted(n)) c[n] = sums.begin_coefficient();
    }
  }
  BATCHELOR_DO_NOT_UNROLL
  for (int along = tile_at(high + reach); along >= tile_at(low); --along) {
    const Row<T> phi = phi_in(along);
    if (along == tile_at(high + reach)) sums = sums_of_uniform(phi.of.back());
    if (along > tile_at(high)) {
      BATCHELOR_UNROLL
      for (int i = tile_side - 1; i >= 0; --i) sums.add(phi.of[i]);
      continue;
    }
    BATCHELOR_UNROLL
    for (int i = tile_side - 1, n = along * tile_side + i - low; i >= 0; --i, --n) {
      if (is_wanted(n)) c[n] = sums.finish_coefficient(c[n]);
      sums.add(phi.of[i]);
    }
  }
}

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
