#include "line_map.hpp"

#include <vector>

#include "batchelor/core/grid.hpp"
#include "batchelor/device/box_copy.hpp"
#include "batchelor/device/for_each.hpp"
#include "batchelor/numerics/lines.hpp"

namespace batchelor::extraction {
namespace {

// Mode j of the new grid is the sum of the old modes j + n * to_points, for all integers n. Those
// below zero are the conjugates of stored ones. The indices are the mode, the lane and the plane.
struct FoldModes {
  View<const Complex> from;
  View<Complex> to;
  const Complex* gains;
  Index to_points;
  Real3 fundamental;  // in the order of the indices
  double cutoff;

  BATCHELOR_PORTABLE Complex filtered(Index mode, const Index3& i) const {
    const Index3 numbers{mode, i[1] / 2, i[2] / 2};
    double square = 0;
    for (int d = 0; d < 3; ++d) {
      const double wavenumber = double(numbers[d]) * fundamental[d];
      square += wavenumber * wavenumber;
    }
    return square < cutoff * cutoff ? gains[mode] * from[{mode, i[1], i[2]}] : Complex{};
  }

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const Index modes = from.box.count[0];
    Complex sum;
    for (Index mode = i[0]; mode < modes; mode += to_points) sum = sum + filtered(mode, i);
    for (Index mode = to_points - i[0]; mode < modes; mode += to_points) {
      sum = sum + conjugate(filtered(mode, i));
    }
    to[i] = sum;
  }
};

}  // namespace

// The transforms always take the whole batch, so the lines that are not in use must be finite.
LineMap::Batch::Batch(const Site& site, LineForm of_lines, Index lines)
    : form(of_lines), modes(site.device(), {{}, {form.modes(), lines, 1}}) {
  modes.zero(site.stream);
  if (form.as_modes) return;
  values = {site.device(), {{}, {form.points, lines, 1}}};
  values.zero(site.stream);
  fft = site.device().make_line_fft({.length = form.points, .lines = lines, .real = true},
                                    site.stream);
}

LineMap::LineMap(const Site& site, int axis, LineForm from, LineForm to, const LineGain& gain,
                 Index most_lines)
    : site_(site),
      axis_(axis),
      cutoff_(gain.cutoff),
      from_(site, from, most_lines),
      to_(site, to, most_lines),
      gains_(site.device(), from.modes()) {
  const double normalisation = from.as_modes ? 1 : 1 / double(from.points);
  std::vector<Complex> gains(from.modes());
  for (Index mode = 0; mode < from.modes(); ++mode) {
    // The Nyquist mode is a cosine, of which half lies at each sign of the wavenumber.
    const double share = 2 * mode == from.points ? 0.5 : 1;
    gains[mode] = share * normalisation * gain.factor(two_pi * double(mode) / site.length[axis]);
  }
  site.stream.copy(gains_.data(), gains.data(), gains_.bytes());
  site.stream.synchronise();
}

View<double> LineMap::lines(const Batch& batch, const Box& box) const {
  const LineAxes axes(axis_);
  const Index size = batch.form.size();
  Index3 stride{};
  stride[axes.along] = 1;
  stride[axes.lane] = size;
  stride[axes.plane] = size * box.count[axes.lane];
  double* const data =
      batch.form.as_modes ? as_doubles(batch.modes.view()).data : batch.values.data();
  return {data, box.with(axis_, 0, size), stride};
}

void LineMap::run(const Box& box) {
  const LineAxes axes(axis_);
  const auto modes_of = [&](const Batch& batch) {
    return View<Complex>(batch.modes.data(),
                         {{0, box.first[axes.lane], box.first[axes.plane]},
                          {batch.form.modes(), box.count[axes.lane], box.count[axes.plane]}});
  };
  const Real3 fundamental = Grid{.length = site_.length}.fundamental();
  if (from_.fft) from_.fft->forward(from_.values.data(), from_.modes.data());
  // An inverse transform may overwrite the modes of the lines that are not in use.
  if (modes_of(to_).box.volume() < to_.modes.box().volume()) to_.modes.zero(site_.stream);
  for_each(site_.stream, modes_of(to_).box,
           FoldModes{.from = modes_of(from_),
                     .to = modes_of(to_),
                     .gains = gains_.data(),
                     .to_points = to_.form.points,
                     .fundamental = {fundamental[axes.along], fundamental[axes.lane],
                                     fundamental[axes.plane]},
                     .cutoff = cutoff_});
  if (to_.fft) to_.fft->inverse(to_.modes.data(), to_.values.data());
}

View<double> LineMap::apply(const ConstRealView& from) {
  copy_box(site_.stream, from, input(from.box), from.box);
  run(from.box);
  return output(from.box);
}

}  // namespace batchelor::extraction
