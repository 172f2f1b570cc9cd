#include "batchelor/scalar/sweeps/face_exchange.hpp"

#include <algorithm>
#include <cmath>

#include "batchelor/device/for_each.hpp"

namespace batchelor {
namespace {

// Factors for the slow and the fast pole. The third pole is zero, so only the nearest block
// contributes to its sum.
using PoleFactors = std::array<double, 2>;

PoleFactors decay_over(Index points) {
  return {std::pow(ccd::slow_pole, points), std::pow(ccd::fast_pole, points)};
}

struct AddDecayed {
  RealView nearest;
  ConstRealView further;
  PoleFactors factors;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const int pole = int(i[1]) % 3;
    if (pole < 2) nearest[i] = nearest[i] + (pole == 0 ? factors[0] : factors[1]) * further[i];
  }
};

// Returns how many blocks it takes to cover the poles' reach, but at most the number along the
// axis.
Index blocks_in_reach(const Decomposition& decomposition, Index refine, int axis) {
  const Index blocks = decomposition.layout()[axis];
  const Index thinnest = decomposition.cells()[axis] / blocks * refine;
  return std::min(blocks, ceil_div(ccd::slow_reach, thinnest));
}

}  // namespace

FaceExchange::FaceExchange(Runtime& runtime, const Decomposition& decomposition, Index refine,
                           int axis, Index slabs, Precision precision)
    : comm_(runtime.comm()), precision_(precision) {
  const int me = runtime.rank();
  const LineIndex count = by_lines(axis, decomposition.block(me, refine).count);
  face_.count = {count.lane, LineSums<double>::size, count.plane};
  outgoing_ = allocate_faces(runtime.device());

  const auto neighbour = [&](Index steps) { return decomposition.neighbour(me, axis, steps); };
  const auto travels = [&](Index steps) {
    return neighbour(steps) != me || decomposition.loopback(axis);
  };
  const Index reach = blocks_in_reach(decomposition, refine, axis);
  Source source;
  for (Index steps = 1; steps <= reach; ++steps) {
    source.faces = travels(steps) ? allocate_faces(runtime.device()) : outgoing_;
    sources_.push_back(source);
    source.gap_before += decomposition.block(neighbour(-steps), refine).count[axis];
    source.gap_after += decomposition.block(neighbour(steps), refine).count[axis];
  }
  const Index length = decomposition.cells()[axis] * refine;
  if (length < ccd::slow_reach) period_ = length;

  // Every rank lists its sends and receives in the same order, so they match even when both
  // neighbours are the same rank.
  slabs = std::min(slabs, count.plane);
  for (Index slab = 0; slab < slabs; ++slab) {
    const Box box = face_.part(2, slab, slabs);
    const auto message = [&](Index steps, void* face) {
      const RealView part = view(face).part(box);
      return Message{neighbour(steps), part.data, part.bytes()};
    };
    Messages messages;
    for (Index steps = 1; steps <= reach && travels(steps); ++steps) {
      messages.sends.push_back(message(steps, outgoing_.before));
      messages.sends.push_back(message(-steps, outgoing_.after));
      messages.receives.push_back(message(-steps, sources_[steps - 1].faces.before));
      messages.receives.push_back(message(steps, sources_[steps - 1].faces.after));
    }
    slabs_.push_back({box, comm_.prepare(Traffic::faces, messages)});
  }
}

Faces FaceExchange::allocate_faces(Device& device) {
  void* before = buffers_.emplace_back(device, face_, precision_).data();
  return {before, buffers_.emplace_back(device, face_, precision_).data()};
}

RealView FaceExchange::view(void* face) const {
  RealView alike = buffers_.front().view();
  alike.data = face;
  return alike;
}

Load FaceExchange::load() const {
  Load load;
  for (const Slab& slab : slabs_) load += slab.exchange.load();
  return load;
}

void FaceExchange::post(Index slab, Stream& stream) { comm_.post(slabs_[slab].exchange, stream); }

void FaceExchange::wait(Index slab, Stream& stream) {
  comm_.wait(slabs_[slab].exchange, stream);
  const auto add = [&](void* to, void* from, const PoleFactors& factors) {
    for_each(stream, slabs_[slab].box, AddDecayed{view(to), view(from), factors});
  };
  const Faces& nearest = incoming();
  for (std::size_t j = 1; j < sources_.size(); ++j) {
    add(nearest.before, sources_[j].faces.before, decay_over(sources_[j].gap_before));
    add(nearest.after, sources_[j].faces.after, decay_over(sources_[j].gap_after));
  }
  if (period_ > 0) {
    PoleFactors later_rounds = decay_over(period_);
    for (double& factor : later_rounds) factor /= 1 - factor;
    add(nearest.before, nearest.before, later_rounds);
    add(nearest.after, nearest.after, later_rounds);
  }
}

}  // namespace batchelor
