// The CPU's driver of a pass. A thread copies a tile of neighbouring lines into its cache, where
// each vector holds one point of several lines. It moves them there, and copies them back.
#include <algorithm>
#include <vector>

#include "../cpu_vectors.hpp"
#include "batchelor/device/cpu_threads.hpp"
#include "segment.hpp"

namespace batchelor {
namespace {

// CCD's coefficients on a bundle of lines, as SegmentPass reads them.
template <class Pack>
struct BundleCoefficients {
  const Pack* at_segment;

  template <std::size_t Count>
  [[gnu::always_inline]] void read(int first, std::array<Pack, Count>& c) const {
    BATCHELOR_UNROLL
    for (int j = 0; j < int(Count); ++j) c[j] = at_segment[first + j];
  }

  // Neighbouring lines nearly always move by the same whole number of points, or by two or three
  // different ones. So reading once for each of those is faster than gathering lane by lane.
  template <std::size_t Count>
  [[gnu::always_inline]] void read(int first, Pack shift, std::array<Pack, Count>& c) const {
    read(first + int(shift[0]), c);
    for (auto others = shift != shift[0]; any_of(others);) {
      const auto next = shift[find_first_set(others)];
      const auto alike = shift == next;
      BATCHELOR_UNROLL
      for (int j = 0; j < int(Count); ++j) where(alike, c[j]) = at_segment[first + int(next) + j];
      others = others && !alike;
    }
  }
};

// Some lanes of one plane, as bundles of `width` lines.
template <class Real>
class PassTile {
 public:
  using Pack = stdx::native_simd<Real>;
  static constexpr Index width = Pack::size();

  // Along x one bundle is enough. Across x, a row of the tile fills several cache lines.
  static Index lanes_in(const Pass& pass) { return pass.axis == 0 ? width : 512 / sizeof(Real); }

  PassSums<double> run(const Pass& pass, const PassWeights<Real>& weights, Index plane,
                       Index first_lane) {
    pass_ = &pass;
    plane_ = plane;
    first_lane_ = first_lane;
    lanes_ = std::min(lanes_in(pass), pass.count.lane - first_lane);
    theta_ =
        static_cast<Real*>(pass.theta) + plane * pass.stride.plane + first_lane * pass.stride.lane;
    // The odd length keeps the bundles out of each other's cache sets.
    pitch_ =
        (pass.count.along + 2 * Index{pass.ghosts.depth} + std::max<Index>(width, segment_points)) |
        1;
    lines_.resize(ceil_div(lanes_, width) * pitch_);
    coefficients_.resize(pitch_);

    read();
    PassSums<double> total;
    for (Index bundle = 0; bundle * width < lanes_; ++bundle) {
      filter(bundle);
      PassSums<Pack> sums;
      with_spacing(pass.shift.spacing,
                   [&](auto spacing) { sums = move<decltype(spacing)::value>(bundle, weights); });
      const Pack inside([&](auto l) { return Real(bundle * width + Index(l) < lanes_ ? 1 : 0); });
      total.add(sums, [&](const Pack& sum) { return stdx::reduce(inside * sum); });
    }
    write();
    return total;
  }

 private:
  // The first point of the block on a bundle's lines. The ghosts lie on either side.
  Pack* line(Index bundle) { return &lines_[bundle * pitch_ + pass_->ghosts.depth]; }

  // Calls work(pack, its place in memory, lanes left) for `rows` rows, in the order of memory.
  template <class Work>
  void for_each_row(Pack* first, Index direction, Index rows, Index stride, const Work& work) {
    const Index lanes = lanes_;
    const Index pitch = pitch_;
    for (Index i = 0; i < rows; ++i) {
      Pack* pack = first + i * direction;
      for (Index lane = 0; lane < lanes; lane += width, pack += pitch) {
        work(*pack, i * stride + lane, lanes - lane);
      }
    }
  }

  [[gnu::flatten]] void read() {
    const Pass& pass = *pass_;
    const Pack offset = Real(pass.offset);
    const Real* theta = theta_;
    Pack* phi = line(0);
    if (pass.axis == 0) {
      std::array<const Real*, width> rows{};
      for (Index l = 0; l < width; ++l)
        rows[l] = theta + std::min(l, lanes_ - 1) * pass.stride.lane;
      for (Index i = 0; i < pass.count.along; ++i) {
        phi[i] = Pack([&](auto l) { return rows[l][i]; }) - offset;
      }
    } else {
      for_each_row(
          phi, 1, pass.count.along, pass.stride.along,
          [=](Pack& pack, Index at, Index left) { pack = load(theta + at, left) - offset; });
    }
    const auto read_ghosts = [&](const void* side, Pack* nearest, Index direction) {
      const Real* ghosts = static_cast<const Real*>(side) +
                           pass.ghosts.place(plane_, 0, first_lane_, pass.count.lane);
      for_each_row(nearest, direction, pass.ghosts.depth, pass.count.lane,
                   [=](Pack& pack, Index at, Index left) { pack = load(ghosts + at, left); });
    };
    read_ghosts(pass.ghosts.before, phi - 1, -1);
    read_ghosts(pass.ghosts.after, phi + pass.count.along, 1);
  }

  void filter(Index bundle) {
    const Pack* phi = &lines_[bundle * pitch_];
    Pack* c = coefficients_.data();
    const Index length = pass_->count.along + 2 * Index{pass_->ghosts.depth};
    ccd::FilterSums<Pack> sums;
    for (Index i = 0; i < length; ++i) {
      sums.add(phi[i]);
      c[i] = sums.begin_coefficient();
    }
    sums = {};
    for (Index i = length - 1; i >= 0; --i) {
      c[i] = sums.finish_coefficient(c[i]);
      sums.add(phi[i]);
    }
  }

  // Interpolates the shift's knots across the lanes of a bundle, and turns cells into points.
  void refine_knots(Index bundle) {
    const Knots& shift = pass_->shift;
    std::array<Knots::Line<Real>, width> lines{};
    for (Index l = 0; l < width; ++l) {
      lines[l] = shift.line<Real>(int(first_lane_ + std::min(bundle * width + l, lanes_ - 1)),
                                  plane_, shift.refine);
    }
    const bool one_cell = lines.front().data == lines.back().data;
    std::array<Pack, 4> weights{};
    for (int j = 0; j < 4; ++j) weights[j] = Pack([&](auto l) { return lines[l].weights[j]; });
    knots_.resize(shift.are_coarse()
                      ? Knots::coarse_needed(pass_->count.along, shift.refine)
                      : Knots::coefficients_needed(pass_->count.along, shift.spacing));
    for (Index k = 0; k < std::ssize(knots_); ++k) {
      const auto tap = [&](int j) {
        const Index at = k * shift.stride.along + j * shift.stride.lane;
        return one_cell ? Pack(lines[0].data[at]) : Pack([&](auto l) { return lines[l].data[at]; });
      };
      knots_[k] = spline::weigh(weights, tap(0), tap(1), tap(2), tap(3));
    }
  }

  // Replaces a bundle's phi by the new theta.
  template <int Spacing>
  [[gnu::flatten]] PassSums<Pack> move(Index bundle, const PassWeights<Real>& weights) {
    using Segment = SegmentPass<Pack, Real, Spacing>;
    refine_knots(bundle);
    const Index length = pass_->count.along;
    const Pack* c = &coefficients_[pass_->ghosts.depth];
    Pack* theta = line(bundle);
    PassSums<Pack> sums;
    for (Index start = 0; start < length; start += segment_points) {
      std::array<Pack, Segment::knot_count> knots;
      if (Spacing == 1 && pass_->shift.are_coarse()) {
        const auto dense = subdivide_at<Real>(knots_.data(), start, pass_->shift.refine);
        std::copy_n(dense.knots.begin(), knots.size(), knots.begin());
      } else {
        std::copy_n(&knots_[start / Spacing], knots.size(), knots.begin());
      }
      const Segment segment(weights, knots, int(std::min<Index>(segment_points, length - start)));
      std::ranges::copy(segment.run(BundleCoefficients<Pack>{c + start}, pass_->with_budgets, sums),
                        theta + start);
    }
    return sums;
  }

  [[gnu::flatten]] void write() {
    const Pass& pass = *pass_;
    Real* theta = theta_;
    Pack* result = line(0);
    if (pass.axis != 0) {
      for_each_row(result, 1, pass.count.along, pass.stride.along,
                   [=](const Pack& pack, Index at, Index left) { store(pack, theta + at, left); });
      return;
    }
    for (Index lane = 0; lane < lanes_; ++lane) {
      for (Index i = 0; i < pass.count.along; i += width) {
        store(Pack([&](auto j) { return result[i + j][lane]; }),
              theta + lane * pass.stride.lane + i, pass.count.along - i);
      }
    }
  }

  const Pass* pass_ = nullptr;
  Index plane_ = 0;
  Index first_lane_ = 0;
  Index lanes_ = 0;
  Index pitch_ = 0;
  Real* theta_ = nullptr;    // the tile's first point
  std::vector<Pack> lines_;  // [bundle][point]
  std::vector<Pack> coefficients_;
  std::vector<Pack> knots_;
};

}  // namespace

// A part covers at least as many lines of a plane as a CPU's vector has doubles.
Index most_pass_parts(const LineIndex& count) {
  return count.plane * ceil_div(count.lane, std::min<Index>(PassTile<double>::width, 16));
}

template <class Real>
Index pass_on_cpu(const Pass& pass) {
  const PassWeights<Real> weights(pass);
  const Index lanes = PassTile<Real>::lanes_in(pass);
  const Index per_plane = ceil_div(pass.count.lane, lanes);
#pragma omp parallel for num_threads(loop_threads())
  for (Index number = 0; number < pass.count.plane * per_plane; ++number) {
    thread_local PassTile<Real> tile;
    pass.parts[number] =
        tile.run(pass, weights, pass.first_plane + number / per_plane, number % per_plane * lanes);
  }
  return pass.count.plane * per_plane;
}

template Index pass_on_cpu<double>(const Pass&);
template Index pass_on_cpu<float>(const Pass&);

}  // namespace batchelor
