// Lets the sources and reactions act on one column of points along y. Each point stands for the
// fluid that is there at one end of the step, and feels what lies along that fluid's path.
#pragma once

#ifndef __CUDACC_RTC__
#include "column_velocity.hpp"
#include "stiff_solver.hpp"
#endif

namespace batchelor {

// One of the kernel's work items, in the indices of the block. It lies within one patch, and
// within one tile if there are any.
struct PathItem {
  BATCHELOR_PORTABLE static long long count(const PathArguments& a) {
    if (a.tile_ids != nullptr) return static_cast<long long>(a.tiles) * items_in_tile(a);
    return static_cast<long long>(a.patches[0]) * a.patches[1] * a.patches[2] *
           (a.patch_points / planes_in_item);
  }

  BATCHELOR_PORTABLE PathItem(const PathArguments& a, long long number) {
    const int patch = a.tile_ids != nullptr ? place_in_tile(a, number) : place_in_block(a, number);
    const float rate = fmaxf(a.least_node_rate, a.node_rates != nullptr ? a.node_rates[patch] : -1);
    nodes = rate < 0 ? 0 : int(fmax(1.0, ceil((rate + a.node_rate_in_time) * a.duration)));
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      if (nodes == 0) end[d] = first[d];
      // No path is longer than the velocity's halo is wide.
      const int margin = 4 * a.refine;
      is_near_face |= a.first[d] + first[d] < margin || a.first[d] + end[d] > a.points[d] - margin;
    }
  }

  int nodes;
  int first[3]{};
  int end[3]{};
  bool is_near_face = false;
  // A point's place in the arrays is origin + x + row * y + plane * z.
  long long origin = 0;
  int row = 0;
  long long plane = 0;

 private:
  static constexpr int side = side_of_path_tiles;

  BATCHELOR_PORTABLE static int width_in_tile(const PathArguments& a) {
    return a.patch_points < side ? a.patch_points : side;
  }
  BATCHELOR_PORTABLE static int items_in_tile(const PathArguments& a) {
    return side * side * side / (width_in_tile(a) * width_in_tile(a) * planes_in_item);
  }

  // These two return the number of the item's patch.
  BATCHELOR_PORTABLE int place_in_block(const PathArguments& a, long long number) {
    const int parts = a.patch_points / planes_in_item;
    const auto patch = int(number / parts);
    const int place[] = {patch % a.patches[0], patch / a.patches[0] % a.patches[1],
                         patch / a.patches[0] / a.patches[1]};
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      const int from = a.patch_start[d] + place[d] * a.patch_points +
                       (d == 2 ? int(number % parts) * planes_in_item : 0);
      const int to = from + (d == 2 ? planes_in_item : a.patch_points);
      first[d] = from > 0 ? from : 0;
      end[d] = to < a.count[d] ? to : a.count[d];
    }
    row = a.count[0];
    plane = static_cast<long long>(row) * a.count[1];
    return patch;
  }

  BATCHELOR_PORTABLE int place_in_tile(const PathArguments& a, long long number) {
    const long long tile = number / items_in_tile(a);
    int id = a.tile_ids[tile];
    auto part = int(number % items_in_tile(a));
    row = side;
    plane = static_cast<long long>(side) * side;
    origin = tile * side * plane;
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      const int width = d == 2 ? planes_in_item : width_in_tile(a);
      const int corner = id % (a.count[d] / side) * side;
      first[d] = corner + part % (side / width) * width;
      end[d] = first[d] + width;
      origin -= corner * (d == 0 ? 1 : d == 1 ? row : plane);
      id /= a.count[d] / side;
      part /= side / width;
    }
    return first[0] / a.patch_points +
           a.patches[0] * (first[1] / a.patch_points + a.patches[1] * (first[2] / a.patch_points));
  }
};

// Takes a parcel over the rest of its path from the time `s`, and reports a rate that is not
// finite.
template <class Rates>
BATCHELOR_PORTABLE void finish_stiff_path(const PathArguments& a, const Rates& rates,
                                          Parcel<Rates::capacity>& parcel, double s, double h,
                                          long long point) {
  bool was_finite = true;
  for (int n = 0; n < rates.count(); ++n) was_finite &= fabs(parcel.theta[n]) < 1e300;
  if (!was_finite) return;
  const double failed_at = StiffSolver<Rates>(a, rates, parcel).run(s, h);
  if (failed_at < 0) return;
  const auto slopes = rates_on_path(a, rates, parcel, failed_at - a.time)(parcel.theta);
  // A rate that is still finite is about to fail, and then all the scalars are suspects.
  bool is_known = false;
  for (int n = 0; n < rates.count(); ++n) is_known |= !(fabs(slopes.total[n]) < 1e300);
  for (int n = 0; n < rates.count(); ++n) {
    if (is_known && fabs(slopes.total[n]) < 1e300) continue;
    parcel.theta[n] = nan("");
    if (a.fields[n].fault->point < 0) *a.fields[n].fault = {point, failed_at};
  }
}

// The four sums of PathArguments for each scalar.
template <int Capacity>
struct ColumnSums {
  double of[Capacity][4];
};

// Turns the points of a column into parcels, `Rows` at a time, and parcels back into points.
template <int Rows, class Velocity, class Rates>
class PathColumn {
 public:
  static constexpr int capacity = Rates::capacity;

  BATCHELOR_PORTABLE PathColumn(const PathArguments& a, const Rates& rates, const PathItem& item,
                                int x, int z)
      : a_(a),
        rates_(rates),
        velocity_(a, x, item.first[1], z, Rows == 4, item.end[0] - item.first[0]),
        is_near_face_(item.is_near_face),
        origin_{origin_of(0, int(a.first[0]) + x), 0, origin_of(2, int(a.first[2]) + z)},
        row_to_fetch_(x % Rows),
        y_(int(a.first[1]) + item.first[1]),
        rows_left_(item.end[1] - item.first[1]),
        row_(item.row),
        place_(item.origin + z * item.plane + static_cast<long long>(item.first[1]) * item.row +
               x) {
    fetch_ahead();
  }

  BATCHELOR_PORTABLE bool has_rows() const { return rows_left_ > 0; }

  // The rows after these are fetched while they are worked on.
  BATCHELOR_PORTABLE void take(Parcel<capacity> (&parcels)[Rows]) {
    const int count = rates_.count();
    BATCHELOR_UNROLL
    for (int r = 0; r < Rows; ++r) {
      parcels[r] = {{origin_[0], origin_of(1, y_++), origin_[2]}, {}, is_near_face_};
      const long long place = place_ + static_cast<long long>(r) * row_;
      BATCHELOR_UNROLL
      for (int n = 0; n < count; ++n) {
        const void* data = a_.fields[n].data;
        held_[r][n] = rates_.is_single(n) ? static_cast<const float*>(data)[place]
                                          : static_cast<const double*>(data)[place];
        parcels[r].theta[n] = theta_of(r, n);
      }
    }
    place_ += static_cast<long long>(Rows) * row_;
    rows_left_ -= Rows;
    velocity_.give(parcels);
    if (has_rows()) fetch_ahead();
  }

  // Stores one of the parcels that were taken last, and adds its changes to the sums.
  BATCHELOR_PORTABLE void put(int r, const Parcel<capacity>& parcel,
                              ColumnSums<capacity>& sums) const {
    const int count = rates_.count();
    const long long place = place_ + static_cast<long long>(r - Rows) * row_;
    BATCHELOR_UNROLL
    for (int n = 0; n < count; ++n) {
      if (!rates_.is_changed(n)) continue;
      const double change = parcel.theta[n] - theta_of(r, n);
      if (rates_.is_single(n)) {
        store_streaming(static_cast<float*>(a_.fields[n].data) + place,
                        float(held_[r][n] + change));
      } else {
        store_streaming(static_cast<double*>(a_.fields[n].data) + place, parcel.theta[n]);
      }
      const double twice_midway = fma(2.0, held_[r][n], change);
      sums.of[n][0] += change;
      sums.of[n][1] = fma(change, twice_midway, sums.of[n][1]);
      if (!rates_.has_reactions()) continue;
      sums.of[n][2] += parcel.reacted[n];
      sums.of[n][3] = fma(parcel.reacted[n], twice_midway, sums.of[n][3]);
    }
  }

 private:
  BATCHELOR_PORTABLE double theta_of(int r, int n) const {
    return rates_.is_single(n) ? a_.fields[n].base + held_[r][n] : held_[r][n];
  }

  BATCHELOR_PORTABLE double origin_of(int axis, int point) const {
    const int points = int(a_.points[axis]);
    return a_.spacing[axis] * (is_near_face_ && 2 * point >= points ? point - points : point);
  }

  // Neighbouring threads share the cache's lines, so each need fetch only one of the rows.
  BATCHELOR_PORTABLE void fetch_ahead() const {
    const long long place = place_ + static_cast<long long>(row_to_fetch_) * row_;
    const int count = rates_.count();
    BATCHELOR_UNROLL
    for (int n = 0; n < count; ++n)
      prefetch(static_cast<const char*>(a_.fields[n].data) + place * (rates_.is_single(n) ? 4 : 8));
  }

  const PathArguments& a_;
  const Rates& rates_;
  Velocity velocity_;
  bool is_near_face_;
  double origin_[3];  // NOLINT(modernize-use-default-member-init): it depends on the arguments
  int row_to_fetch_;
  int y_;  // these three are those of the next row
  int rows_left_;
  int row_;  // the stride of the arrays
  long long place_;
  double held_[Rows][capacity]{};  // what the arrays held at the rows that were taken last
};

// Advances the points for which one explicit step to each node is enough. Returns a bit for each
// row that it has left alone.
template <int Rows, class Velocity, class Rates>
BATCHELOR_PORTABLE unsigned advance_mild_points(const PathArguments& a, const Rates& rates,
                                                const PathItem& item, int x, int z,
                                                ColumnSums<Rates::capacity>& sums) {
  const double h = a.duration / item.nodes;
  unsigned stiff = 0;
  PathColumn<Rows, Velocity, Rates> column(a, rates, item, x, z);
  for (int row = 0; column.has_rows(); row += Rows) {
    Parcel<Rates::capacity> parcels[Rows];
    column.take(parcels);
    unsigned failed = 0;
    double s = 0;
    for (int left = item.nodes; left > 0 && failed != (1U << Rows) - 1; --left, s += h) {
      BATCHELOR_UNROLL
      for (int r = 0; r < Rows; ++r)
        failed |= take_explicit_step(a, rates, parcels[r], s, h) ? 0 : 1U << r;
    }
    BATCHELOR_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if ((failed >> r & 1) == 0) column.put(r, parcels[r], sums);
    }
    stiff |= failed << row;
  }
  return stiff;
}

// This is seldom needed, so it is kept out of the registers of the loop over the other points.
template <class Velocity, class Rates>
BATCHELOR_OUT_OF_LINE ColumnSums<Rates::capacity> advance_stiff_points(
    const PathArguments& a, const Rates& rates, PathItem item, int x, int z,
    ColumnSums<Rates::capacity> sums, unsigned stiff) {
  const double h = a.duration / item.nodes;
  PathColumn<1, Velocity, Rates> column(a, rates, item, x, z);
  for (int y = item.first[1]; stiff != 0; ++y, stiff >>= 1) {
    Parcel<Rates::capacity> taken[1];
    column.take(taken);
    if ((stiff & 1) == 0) continue;
    Parcel<Rates::capacity> parcel = taken[0];
    double s = 0;
    for (int left = item.nodes; left > 0 && take_explicit_step(a, rates, taken[0], s, h);
         --left, s += h) {
      parcel = taken[0];
    }
    const long long line = a.first[1] + y + a.points[1] * (a.first[2] + z);
    finish_stiff_path(a, rates, parcel, s, h, a.first[0] + x + a.points[0] * line);
    column.put(0, parcel, sums);
  }
  return sums;
}

}  // namespace batchelor
