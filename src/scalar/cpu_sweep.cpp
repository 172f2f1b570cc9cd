// A thread copies a tile of neighbouring lines into its cache, where each vector holds one point
// of several lines, walks them there and back, and updates the block's arrays from the result.
#include <algorithm>
#include <cmath>
#include <experimental/simd>
#include <vector>

#include "drivers.hpp"

namespace batchelor {
namespace {

namespace stdx = std::experimental;
using Pack = stdx::native_simd<double>;
constexpr Index width = Pack::size();

// Up to `width` neighbouring values. Lanes past `count` read as zero and are not written.
Pack load(const double* from, Index count) {
  if (count >= width) return {from, stdx::element_aligned};
  return Pack([&](auto lane) { return Index(lane) < count ? from[lane] : 0.0; });
}

void store(const Pack& values, double* to, Index count) {
  if (count >= width) {
    values.copy_to(to, stdx::element_aligned);
    return;
  }
  for (Index lane = 0; lane < count; ++lane) to[lane] = values[lane];
}

// A range of points along the lines.
struct Stretch {
  Index first;
  Index end;
};

// Some lanes of one plane, as bundles of `width` lines.
class Tile {
 public:
  // Along x one bundle is enough. Across x, long rows let the hardware prefetch.
  static Index lanes_in(const Sweep& sweep) {
    constexpr Index cached_values = Index{1} << 15;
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
    // Whole vectors along the line, and two more to keep bundles out of each other's cache sets.
    pitch_ = ceil_div(sweep.count.along, width) * width + 2;
    const auto grow = [](std::vector<Pack>& array, Index size) {
      if (std::ssize(array) < size) array.resize(size);
    };
    grow(phi_, bundles() * pitch_);
    for (auto* array : {&u_, &knots_, &total_}) grow(*array, Knots::needed(pitch_, 1) + 3);
  }

  Index bundles() const { return ceil_div(lanes_, width); }

  void read(Stretch points) {
    const double* theta = sweep_->arrays.theta + origin_;
    const LineIndex stride = sweep_->stride;
    const Pack offset = sweep_->arrays.offset;
    if (sweep_->axis == 0) {
      std::array<const double*, width> rows{};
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

  // `points.first` starts a segment.
  void refine_velocity(Index bundle, Stretch points) {
    std::array<Knots::Line, width> lines{};
    for (Index l = 0; l < width; ++l) {
      lines[l] = sweep_->velocity.line(int(first_lane_ + std::min(bundle * width + l, lanes_ - 1)),
                                       plane_);
    }
    const bool one_cell = lines.front().data == lines.back().data;
    std::array<Pack, 4> weights{};
    for (int j = 0; j < 4; ++j) weights[j] = Pack([&](auto l) { return lines[l].weights[j]; });
    const LineIndex stride = sweep_->velocity.stride;
    Pack* knots = knots_.data();
    Pack* u = u_.data();
    with_spacing(sweep_->velocity.spacing, [&](auto spacing) {
      for (Index k = points.first / spacing; k < Knots::needed(points.end, spacing); ++k) {
        const auto tap = [&](int j) {
          const Index at = k * stride.along + j * stride.lane;
          return one_cell ? Pack(lines[0].data[at])
                          : Pack([&](auto l) { return lines[l].data[at]; });
        };
        knots[k] = spline::weigh(weights, tap(0), tap(1), tap(2), tap(3));
      }
      for (Index i = points.first; i < points.end; i += segment_points) {
        refine_segment<spacing>(knots + i / spacing, u + i);
      }
    });
  }

  // The sums that the points beyond one end of the line see.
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

  LineSums<Pack> read_face(Index bundle, const double* face) const {
    LineSums<Pack> sums;
    for (int k = 0; k < LineSums<Pack>::size; ++k) {
      sums[k] = load(face + face_place(bundle, k), lanes_ - bundle * width);
    }
    return sums;
  }

  void write_face(Index bundle, double* face, LineSums<Pack> sums) const {
    for (int k = 0; k < LineSums<Pack>::size; ++k) {
      store(sums[k], face + face_place(bundle, k), lanes_ - bundle * width);
    }
  }

  // Replaces a bundle's phi by the result.
  template <class Terms>
  void solve(Index bundle, const Terms terms, LineSums<Pack> before, LineSums<Pack> after) {
    Pack* phi = &phi_[bundle * pitch_];
    const Pack* u = u_.data();
    Pack* total = total_.data();
    const Index length = sweep_->count.along;
    for (Index i = 0; i < length; ++i) {
      const Pack value = phi[i];
      const Pack speed = u[i];
      total[i] = terms.add(terms.own(value, speed), Side::before, before, speed);
      before.add(value, speed);
    }
    for (Index i = length - 1; i >= 0; --i) {
      const Pack value = phi[i];
      const Pack speed = u[i];
      phi[i] = terms.result(terms.add(total[i], Side::after, after, speed));
      after.add(value, speed);
    }
  }

  // Returns whether the new phi is finite.
  bool write() {
    const Update update = sweep_->update;
    double* theta = sweep_->arrays.theta + origin_;
    double* q = sweep_->arrays.q + origin_;
    const Pack offset = sweep_->arrays.offset;
    Pack squares = 0;
    const auto apply = [&, update, theta, q, offset](Pack result, Index at, Index count) {
      if (update.keep != 0) result = fma(Pack(update.keep), load(q + at, count), result);
      if (update.store_q) store(result, q + at, count);
      if (update.move == 0) return;
      const Pack phi = fma(Pack(update.move), result, load(theta + at, count) - offset);
      squares = fma(phi, phi, squares);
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
  std::vector<Pack> phi_;  // [bundle][point]
  std::vector<Pack> u_;
  std::vector<Pack> knots_;
  std::vector<Pack> total_;
};

thread_local Tile thread_tile;

// Returns whether `work` was true of every tile.
template <class Work>
bool for_each_tile(const Sweep& sweep, const Work& work) {
  const Index lanes = Tile::lanes_in(sweep);
  bool all = true;
#pragma omp parallel for collapse(2) reduction(&& : all)
  for (Index plane = 0; plane < sweep.count.plane; ++plane) {
    for (Index lane = 0; lane < sweep.count.lane; lane += lanes) {
      thread_tile.move_to(sweep, sweep.first_plane + plane, lane);
      all = work(thread_tile) && all;
    }
  }
  return all;
}

}  // namespace

template <class Terms>
void sweep_on_cpu(const Sweep& sweep, const Terms& terms) {
  const Stretch line{0, sweep.count.along};
  const Faces& faces = sweep.incoming;
  const bool finite = for_each_tile(sweep, [&](Tile& tile) {
    tile.read(line);
    for (Index b = 0; b < tile.bundles(); ++b) {
      if constexpr (Terms::advects) tile.refine_velocity(b, line);
      if (faces.before == nullptr) {
        tile.solve(b, terms, tile.end_sums(b, Side::before), tile.end_sums(b, Side::after));
      } else {
        tile.solve(b, terms, tile.read_face(b, faces.before), tile.read_face(b, faces.after));
      }
    }
    return tile.write();
  });
  if (!finite && *sweep.update.failed_step == 0) *sweep.update.failed_step = sweep.update.step;
}

template <class Terms>
void sum_faces_on_cpu(const Sweep& sweep, const Faces& outgoing) {
  const Index length = sweep.count.along;
  const Stretch head{0, std::min<Index>(length, ccd::slow_reach)};
  const Stretch tail{std::max(head.end, (length - head.end) / segment_points * segment_points),
                     length};
  for_each_tile(sweep, [&](Tile& tile) {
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
    return true;
  });
}

template void sweep_on_cpu(const Sweep&, const AdvectionDiffusion&);
template void sweep_on_cpu(const Sweep&, const Derivative&);
template void sum_faces_on_cpu<AdvectionDiffusion>(const Sweep&, const Faces&);
template void sum_faces_on_cpu<Derivative>(const Sweep&, const Faces&);

}  // namespace batchelor
