#include "line_resampler.hpp"

#include <algorithm>

#include "batchelor/comm/redistribution.hpp"
#include "batchelor/device/for_each.hpp"
#include "batchelor/numerics/lines.hpp"

namespace batchelor {
namespace {

// Normalises the modes, and zeroes those that the coarser grid lacks. The coarser grid's Nyquist
// mode is a cosine, which on the finer grid is a pair of modes, so it is halved or doubled.
struct PadOrTruncate {
  View<Complex> modes;  // x: line, y: mode
  Index from_length;
  Index to_length;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const Index nyquist = std::min(from_length, to_length) / 2;
    const double scale = 1.0 / double(from_length);
    if (i[1] < nyquist) {
      modes[i] = scale * modes[i];
    } else if (i[1] == nyquist) {
      modes[i] = {(from_length < to_length ? 0.5 : 2.0) * scale * modes[i].real, 0};
    } else {
      modes[i] = {};
    }
  }
};

}  // namespace

LineResampler::LineResampler(Device& device, Index from_length, Index to_length, Index count,
                             Stream& stream)
    : from_length_(from_length),
      to_length_(to_length),
      stream_(stream),
      points_(device, {{}, {std::max(from_length, to_length), count, 1}}) {
  if (count == 0 || from_length == to_length) return;
  modes_ = {device, {{}, {count, points_.box().count[0] / 2 + 1, 1}}};
  to_modes_ = device.make_line_fft({from_length, count, count, true}, stream);
  to_points_ = device.make_line_fft({to_length, count, count, true}, stream);
  points_.zero(stream);
}

View<double> LineResampler::lines(const Box& box, int axis) const {
  const LineAxes axes(axis);
  Index3 stride{};
  stride[axes.along] = 1;
  stride[axes.lane] = box.count[axis];
  stride[axes.plane] = box.count[axis] * box.count[axes.lane];
  return {points_.data(), box, stride};
}

void LineResampler::run() {
  if (!to_modes_) return;
  to_modes_->forward(points_.data(), modes_.data());
  for_each(stream_, modes_.box(), PadOrTruncate{modes_.view(), from_length_, to_length_});
  to_points_->inverse(modes_.data(), points_.data());
}

LineResampler::Exchanges LineResampler::plan_exchanges(Runtime& runtime, const SpreadLines& from,
                                                       const SpreadLines& to) {
  const auto between = [&](const BoxOfRank& source, const BoxOfRank& target) {
    return Redistribution(runtime, boxes_of_ranks(runtime.ranks(), source),
                          boxes_of_ranks(runtime.ranks(), target), {}, Traffic::other);
  };
  return {between(from.held, from.whole), between(to.whole, to.held)};
}

void LineResampler::run_across_ranks(Runtime& runtime, int axis, const SpreadLines& from,
                                     const SpreadLines& to) {
  auto [gather, scatter] = plan_exchanges(runtime, from, to);
  gather.run(from.values, lines(from.whole(runtime.rank()), axis), stream_);
  run();
  scatter.run(lines(to.whole(runtime.rank()), axis), to.values, stream_);
  stream_.synchronise();
}

}  // namespace batchelor
