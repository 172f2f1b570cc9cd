#include "batchelor/numerics/resample.hpp"

#include <algorithm>
#include <vector>

#include "batchelor/comm/redistribution.hpp"
#include "batchelor/device/for_each.hpp"
#include "batchelor/device/transfer.hpp"
#include "batchelor/numerics/lines.hpp"

namespace batchelor {
namespace {

constexpr Index chunk_points = Index{1} << 21;

// The coarser grid's Nyquist mode is a cosine, which on the finer grid is a pair of modes.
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

// Blocks that differ from their neighbours along an axis only in that range give each other whole
// lines, a chunk of planes at a time. A chunk is read before it is written, so `from` and `to`
// may be the same memory.
class AxisResampler {
 public:
  AxisResampler(Runtime& runtime, const Decomposition& decomposition, int axis,
                const Index3& from_refine, const Index3& to_refine)
      : runtime_(runtime),
        decomposition_(decomposition),
        axes_(axis),
        from_refine_(from_refine),
        to_refine_(to_refine) {
    const Box first = decomposition.block(0);  // none is larger
    const Index points =
        std::max(first.scaled(from_refine).volume(), first.scaled(to_refine).volume());
    chunks_ = std::min(ceil_div(points, chunk_points), first.scaled(to_refine).count[axes_.plane]);
  }

  void run(const ConstRealView& from, const RealView& to, Stream& stream) {
    const Box widest = lines(0, 0, from_refine_);
    const Index count = widest.count[axes_.lane] * widest.count[axes_.plane];
    LineResampler resampler(runtime_.device(), length(from_refine_), length(to_refine_), count,
                            stream);
    const auto held = [&](Index chunk, const Index3& refine) {
      return resampler.lines(lines(runtime_.rank(), chunk, refine), axes_.along);
    };

    for (Index chunk = 0; chunk < chunks_; ++chunk) {
      Redistribution gather(runtime_, everyones(&AxisResampler::planes, chunk, from_refine_),
                            everyones(&AxisResampler::lines, chunk, from_refine_), {},
                            Traffic::other);
      Redistribution scatter(runtime_, everyones(&AxisResampler::lines, chunk, to_refine_),
                             everyones(&AxisResampler::planes, chunk, to_refine_), {},
                             Traffic::other);
      gather.run(from, held(chunk, from_refine_), stream);
      resampler.run();
      scatter.run(held(chunk, to_refine_), to, stream);
      stream.synchronise();
    }
  }

 private:
  using BoxRule = Box (AxisResampler::*)(int, Index, const Index3&) const;

  Index length(const Index3& refine) const {
    return decomposition_.cells()[axes_.along] * refine[axes_.along];
  }

  Box planes(int rank, Index chunk, const Index3& refine) const {
    return decomposition_.block(rank).scaled(refine).part(axes_.plane, chunk, chunks_);
  }

  Box lines(int rank, Index chunk, const Index3& refine) const {
    return planes(rank, chunk, refine)
        .with(axes_.along, 0, length(refine))
        .part(axes_.lane, decomposition_.position(rank)[axes_.along],
              decomposition_.layout()[axes_.along]);
  }

  std::vector<Box> everyones(BoxRule rule, Index chunk, const Index3& refine) const {
    std::vector<Box> boxes(runtime_.ranks());
    for (int rank = 0; rank < runtime_.ranks(); ++rank) {
      boxes[rank] = (this->*rule)(rank, chunk, refine);
    }
    return boxes;
  }

  Runtime& runtime_;
  const Decomposition& decomposition_;
  LineAxes axes_;
  Index3 from_refine_;
  Index3 to_refine_;
  Index chunks_ = 1;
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

void resample(Runtime& runtime, const Decomposition& decomposition, const RefinedBlock& source,
              const RefinedBlock& target, const RealView& scratch, Stream& stream) {
  if (source.refine == target.refine) {
    copy_box(stream, source.values, target.values, target.values.box);
    return;
  }
  RealView from = source.values;
  Index3 refine{source.refine, source.refine, source.refine};
  for (int axis = 0; axis < 3; ++axis) {
    const Index3 before = refine;
    refine[axis] = target.refine;
    const Box block = decomposition.block(runtime.rank()).scaled(refine);
    const RealView to = axis == 2 ? target.values : scratch.relabelled(block);
    AxisResampler(runtime, decomposition, axis, before, refine).run(from, to, stream);
    from = to;
  }
}

Index resample_bytes(const Box& finer_block) {
  constexpr Index arrays = 6;  // points, modes, and two buffers each to gather and to scatter
  const Index plane = finer_block.count[0] * std::max(finer_block.count[1], finer_block.count[2]);
  return arrays * std::min(finer_block.volume(), chunk_points + plane) * Index{sizeof(double)};
}

}  // namespace batchelor
