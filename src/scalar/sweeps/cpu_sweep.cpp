// The CPU's driver of the sweeps. A thread copies a tile of neighbouring lines into its cache, so
// that each SIMD vector holds one point of several lines. It passes along the lines forwards and
// then backwards, and updates the block's arrays from the result.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>
#include <vector>

#include "../cpu_vectors.hpp"
#include "batchelor/device/cpu_threads.hpp"
#include "drivers.hpp"

namespace batchelor {
namespace {

// A range of points along the lines.
struct Stretch {
  Index first;
  Index end;
};

// Prefetches the rows of a tile in the order of memory, one SIMD vector at each call.
template <class T>
struct Prefetcher {
  const T* array = nullptr;
  Index row = 0;
  Index row_stride = 0;
  Index row_length = 0;
  Index at = 0;

  void next() {
    __builtin_prefetch(array + row + at, 0, 2);
    at += stdx::native_simd<T>::size();
    if (at >= row_length) at = 0, row += row_stride;
  }
};

// A group of neighbouring lines of one plane, copied into the cache. It is divided into bundles of
// `width` lines, which fill one SIMD vector.
template <class T>
class Tile {
 public:
  using Pack = stdx::native_simd<T>;
  static constexpr Index width = Pack::size();

  // Returns the number of lines in a tile. A sweep along x needs only one bundle. The other sweeps
  // take as many lines as fit in the cache, so that they read long contiguous rows.
  static Index lanes_in(const Sweep& sweep) {
    constexpr Index cached_values = (Index{1} << 18) / sizeof(T);
    if (sweep.axis == 0) return width;
    const Index most = std::max(4 * width, cached_values / sweep.count.along);
    return ceil_div(ceil_div(sweep.count.lane, ceil_div(sweep.count.lane, most)), width) * width;
  }

  void move_to(const Sweep& sweep, Index plane, Index first_lane) {
    sweep_ = &sweep;
    plane_ = plane;
    first_lane_ = first_lane;
    lanes_ = std::min(lanes_in(sweep), sweep.count.lane - first_lane);
    origin_ = plane * sweep.stride.plane + first_lane * sweep.stride.lane;
    // Each bundle is padded to a multiple of `width` points, plus two so that different bundles do
    // not map to the same cache sets.
    pitch_ = ceil_div(sweep.count.along, width) * width + 2;
    const bool along_x = sweep.axis == 0;
    ahead_q_ = {static_cast<T*>(sweep.arrays.q), origin_,
                along_x ? sweep.stride.lane : sweep.stride.along,
                along_x ? sweep.count.along : lanes_};
    ahead_theta_ = ahead_q_;
    ahead_theta_.array = static_cast<T*>(sweep.arrays.theta);
    ahead_theta_.row = first_lane + lanes_ < sweep.count.lane ? origin_ + lanes_ * sweep.stride.lane
                                                              : (plane + 1) * sweep.stride.plane;
    const auto grow = [](std::vector<Pack>& array, Index size) {
      if (std::ssize(array) < size) array.resize(size);
    };
    grow(phi_, bundles() * pitch_);
    for (auto* array : {&u_, &knots_, &begun_}) grow(*array, Knots::needed(pitch_, 1) + 3);
  }

  Index bundles() const { return ceil_div(lanes_, width); }

  void read(Stretch points) {
    const T* theta = static_cast<T*>(sweep_->arrays.theta) + origin_;
    const LineIndex stride = sweep_->stride;
    const Pack offset = T(sweep_->arrays.offset);
    if (sweep_->axis == 0) {
      std::array<const T*, width> rows{};
      for (Index l = 0; l < width; ++l) rows[l] = theta + std::min(l, lanes_ - 1) * stride.lane;
      Pack* phi = phi_.data();
      for (Index i = points.first; i < points.end; ++i) {
        phi[i] = Pack([&](auto lane) { return rows[lane][i]; }) - offset;
      }
      return;
    }
    for_each_row(points,
                 [=](Pack& phi, Index at, Index count) { phi = load(theta + at, count) - offset; });
  }

  // Interpolates the velocity on a stretch of a bundle's lines. `points.first` must be the start of
  // a segment.
  void refine_velocity(Index bundle, Stretch points) {
    std::array<Knots::Line<T>, width> lines{};
    for (Index l = 0; l < width; ++l) {
      lines[l] = sweep_->velocity.line<T>(
          int(first_lane_ + std::min(bundle * width + l, lanes_ - 1)), plane_);
    }
    const bool one_cell = lines.front().data == lines.back().data;
    const bool are_values = sweep_->velocity.are_values();
    std::array<Pack, 4> weights{};
    for (int j = 0; j < 4; ++j) weights[j] = Pack([&](auto l) { return lines[l].weights[j]; });
    const LineIndex stride = sweep_->velocity.stride;
    Pack* knots = knots_.data();
    Pack* u = u_.data();
    const auto weigh_lanes = [&](Index first, Index end) {
      for (Index k = first; k < end; ++k) {
        const auto tap = [&](int j) {
          const Index at = k * stride.along + j * stride.lane;
          return one_cell ? Pack(lines[0].data[at])
                          : Pack([&](auto l) { return lines[l].data[at]; });
        };
        knots[k] = are_values ? tap(0) : spline::weigh(weights, tap(0), tap(1), tap(2), tap(3));
      }
    };
    if (sweep_->velocity.are_coarse()) {
      const int refine = sweep_->velocity.refine;
      weigh_lanes(points.first / refine, Knots::coarse_needed(points.end, refine));
      for (Index i = points.first; i < points.end; i += segment_points) {
        std::ranges::copy(subdivide_at<T>(knots, i, refine).values, u + i);
      }
      return;
    }
    with_spacing(sweep_->velocity.spacing, [&](auto spacing) {
      weigh_lanes(points.first / spacing, Knots::needed(points.end, spacing));
      for (Index i = points.first; i < points.end; i += segment_points) {
        refine_segment<spacing>(knots + i / spacing, u + i);
      }
    });
  }

  // Returns the sums over one end of the lines, as seen from the points beyond that end.
  LineSums<Pack> end_sums(Index bundle, Side seen_as) const {
    const Pack* phi = &phi_[bundle * pitch_];
    const Index length = sweep_->count.along;
    LineSums<Pack> sums;
    for (Index depth = std::min<Index>(length, ccd::slow_reach) - 1; depth >= 0; --depth) {
      const Index i = seen_as == Side::after ? depth : length - 1 - depth;
      sums.add(phi[i], u_[i]);
    }
    return sums;
  }

  LineSums<Pack> read_face(Index bundle, const void* face) const {
    LineSums<Pack> sums;
    for (int k = 0; k < LineSums<Pack>::size; ++k) {
      sums[k] = load(static_cast<const T*>(face) + face_place(bundle, k), lanes_ - bundle * width);
    }
    return sums;
  }

  void write_face(Index bundle, void* face, LineSums<Pack> sums) const {
    for (int k = 0; k < LineSums<Pack>::size; ++k) {
      store(sums[k], static_cast<T*>(face) + face_place(bundle, k), lanes_ - bundle * width);
    }
  }

  // Replaces a bundle's phi by the result of the terms, and returns its sums for the budget. They
  // are computed even if unwanted, because the compiler might fuse the operations of a variant
  // without them differently, which would change the round-off.
  template <class Terms>
  Sums<3> solve(Index bundle, const Terms terms, const std::array<LineSums<Pack>, 2>& beyond) {
    Pack* phi = &phi_[bundle * pitch_];
    const Pack* u = u_.data();
    Pack* begun = begun_.data();
    const Index length = sweep_->count.along;
    const Pack real([&](auto lane) { return T(bundle * width + Index(lane) < lanes_ ? 1 : 0); });
    LineBudgetSums<double> total;
    const auto add_up = [&](const LineBudgetSums<Pack>& budget) {
      total.merge(LineBudgetSums<T>{stdx::reduce(real * budget.diffusion),
                                    stdx::reduce(real * budget.advection),
                                    stdx::reduce(real * budget.flux)});
    };
    // Floats are summed over only this many points before the sum is added to a double.
    const Index run = std::is_same_v<T, float> ? 32 : length;
    LineSums<Pack> sums = beyond[0];
    Prefetcher<T> ahead = ahead_q_;
    for (Index i = 0; i < length;) {
      LineBudgetSums<Pack> budget;
      for (const Index end = std::min(i + run, length); i < end; ++i) {
        ahead.next();
        const Pack value = phi[i];
        const Pack speed = u[i];
        begun[i] = terms.begin(sums, value, speed, budget);
        if (terms.needs_flux()) budget.flux += value * speed;
        sums.add(value, speed);
      }
      add_up(budget);
    }
    sums = beyond[1];
    ahead_q_ = std::exchange(ahead, ahead_theta_);
    for (Index i = length - 1; i >= 0;) {
      LineBudgetSums<Pack> budget;
      for (const Index end = std::max<Index>(i - run, -1); i > end; --i) {
        ahead.next();
        const Pack value = phi[i];
        const Pack speed = u[i];
        phi[i] = terms.finish(begun[i], sums, value, speed, budget);
        sums.add(value, speed);
      }
      add_up(budget);
    }
    ahead_theta_ = ahead;
    return terms.weigh(total);
  }

  // Adds the reactions to the q that has just been written, and returns their sums for the budget.
  // The sweep must be along y or z.
  Sums<2> react(const Kinetics kinetics) const {
    const T* theta = static_cast<T*>(sweep_->arrays.theta);
    T* q = static_cast<T*>(sweep_->arrays.q);
    Sums<2> budget;
    for (Index i = 0; i < sweep_->count.along; ++i) {
      const Index row = origin_ + i * sweep_->stride.along;
      for (Index at = row; at < row + lanes_; ++at) {
        const T source = kinetics.at(at, theta[at]);
        q[at] += source;
        budget.merge({{source, source * (theta[at] - sweep_->arrays.offset)}});
      }
    }
    return budget;
  }

  // Applies the sweep's Update to q and theta, and returns whether the new phi is finite.
  [[gnu::flatten]] bool write() {
    const Update update = sweep_->update;
    T* theta = static_cast<T*>(sweep_->arrays.theta) + origin_;
    T* q = static_cast<T*>(sweep_->arrays.q) + origin_;
    const Pack offset = T(sweep_->arrays.offset);
    Pack squares = 0;
    const auto apply = [&, update, theta, q, offset](Pack result, Index at, Index count) {
      if (update.keep != 0) result += T(update.keep) * load(q + at, count);
      if (update.store_q) store(result, q + at, count);
      if (update.move == 0) return;
      const Pack phi = load(theta + at, count) - offset + T(update.move) * result;
      squares += phi * phi;
      store(phi + offset, theta + at, count);
    };
    const Index length = sweep_->count.along;
    if (sweep_->axis == 0) {
      const Pack* result = phi_.data();
      std::fill(&phi_[length], &phi_[pitch_ - 1], Pack(0));
      for (Index lane = 0; lane < lanes_; ++lane) {
        for (Index i = 0; i < length; i += width) {
          apply(Pack([&](auto j) { return result[i + j][lane]; }), lane * sweep_->stride.lane + i,
                length - i);
        }
      }
    } else {
      for_each_row({0, length}, apply);
    }
    return std::isfinite(stdx::reduce(squares));
  }

 private:
  Index face_place(Index bundle, int sum) const {
    return Faces::place(plane_, sum, first_lane_ + bundle * width, sweep_->count.lane);
  }

  // Calls work(pack, its place in the block's arrays, lanes left), in the order of memory.
  template <class Work>
  void for_each_row(Stretch points, const Work& work) {
    const Index stride = sweep_->stride.along;
    const Index lanes = lanes_;
    const Index pitch = pitch_;
    for (Index i = points.first; i < points.end; ++i) {
      Pack* pack = &phi_[i];
      Index lane = 0;
      for (; lane + width <= lanes; lane += width, pack += pitch)
        work(*pack, i * stride + lane, width);
      if (lane < lanes) work(*pack, i * stride + lane, lanes - lane);
    }
  }

  const Sweep* sweep_ = nullptr;
  Index plane_ = 0;
  Index first_lane_ = 0;
  Index lanes_ = 0;
  Index origin_ = 0;
  Index pitch_ = 0;
  Prefetcher<T> ahead_q_;      // prefetches this tile's q, which `write` reads
  Prefetcher<T> ahead_theta_;  // prefetches the next tile's theta
  std::vector<Pack> phi_;      // [bundle][point]
  std::vector<Pack> u_;
  std::vector<Pack> knots_;
  std::vector<Pack> begun_;
};

// Calls work(tile, its number) for every tile, and returns the number of tiles.
template <class T, class Work>
Index for_each_tile(const Sweep& sweep, const Work& work) {
  const Index lanes = Tile<T>::lanes_in(sweep);
  const Index per_plane = ceil_div(sweep.count.lane, lanes);
#pragma omp parallel for num_threads(loop_threads())
  for (Index number = 0; number < sweep.count.plane * per_plane; ++number) {
    thread_local Tile<T> thread_tile;
    thread_tile.move_to(sweep, sweep.first_plane + number / per_plane, number % per_plane * lanes);
    work(thread_tile, number);
  }
  return sweep.count.plane * per_plane;
}

}  // namespace

Index most_budget_parts(const LineIndex& count) {
  return count.plane * ceil_div(count.lane, std::min<Index>(Tile<double>::width, 8));
}

template <class T, class Terms>
Index sweep_on_cpu(const Sweep& sweep, const Terms& terms) {
  const Stretch line{0, sweep.count.along};
  const Faces& faces = sweep.incoming;
  std::atomic<bool> failed = false;
  const Index tiles = for_each_tile<T>(sweep, [&](Tile<T>& tile, Index number) {
    tile.read(line);
    BudgetSums budget;
    for (Index b = 0; b < tile.bundles(); ++b) {
      if constexpr (Terms::advects) tile.refine_velocity(b, line);
      const std::array beyond =
          faces.before == nullptr
              ? std::array{tile.end_sums(b, Side::before), tile.end_sums(b, Side::after)}
              : std::array{tile.read_face(b, faces.before), tile.read_face(b, faces.after)};
      budget.transport.merge(tile.solve(b, terms, beyond));
    }
    if (!tile.write()) failed = true;
    if constexpr (Terms::reacts) budget.reaction = tile.react(terms.kinetics);
    if (sweep.budget_parts != nullptr) sweep.budget_parts[number] = budget;
  });
  if (failed && *sweep.update.failed_step == 0) *sweep.update.failed_step = sweep.update.step;
  return tiles;
}

template <class T, class Terms>
void sum_faces_on_cpu(const Sweep& sweep, const Faces& outgoing) {
  const Index length = sweep.count.along;
  const Stretch head{0, std::min<Index>(length, ccd::slow_reach)};
  const Stretch tail{std::max(head.end, (length - head.end) / segment_points * segment_points),
                     length};
  for_each_tile<T>(sweep, [&](Tile<T>& tile, Index /*number*/) {
    tile.read(head);
    tile.read(tail);
    for (Index b = 0; b < tile.bundles(); ++b) {
      if constexpr (Terms::advects) {
        tile.refine_velocity(b, head);
        if (tail.first < tail.end) tile.refine_velocity(b, tail);
      }
      tile.write_face(b, outgoing.before, tile.end_sums(b, Side::before));
      tile.write_face(b, outgoing.after, tile.end_sums(b, Side::after));
    }
  });
}

template Index sweep_on_cpu<double>(const Sweep&, const AdvectionDiffusion&);
template Index sweep_on_cpu<double>(const Sweep&, const Reacting&);
template Index sweep_on_cpu<double>(const Sweep&, const Derivative&);
template Index sweep_on_cpu<float>(const Sweep&, const AdvectionDiffusion&);
template Index sweep_on_cpu<float>(const Sweep&, const Reacting&);
template Index sweep_on_cpu<float>(const Sweep&, const Derivative&);
template void sum_faces_on_cpu<double, AdvectionDiffusion>(const Sweep&, const Faces&);
template void sum_faces_on_cpu<double, Derivative>(const Sweep&, const Faces&);
template void sum_faces_on_cpu<float, AdvectionDiffusion>(const Sweep&, const Faces&);
template void sum_faces_on_cpu<float, Derivative>(const Sweep&, const Faces&);

}  // namespace batchelor
