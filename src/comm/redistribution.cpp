#include "batchelor/comm/redistribution.hpp"

#include <algorithm>
#include <utility>

#include "batchelor/core/error.hpp"

namespace batchelor {
namespace {

// The multiples of a period that bring some of one box into another along an axis. They run from
// `first` to `most`. Most pairs of ranks share no point, so finding that out allocates nothing.
struct Shifts {
  Index first;
  Index most;
  Index step;
};

Shifts shifts(const Box& source, const Box& target, int axis, Index period) {
  const Index least = target.first[axis] - source.end(axis) + 1;
  const Index most = target.end(axis) - source.first[axis] - 1;
  if (period == 0) return {0, least <= 0 && most >= 0 ? 0 : -1, 1};
  return {least + wrap(-least, period), most, period};
}

// Returns the part of an overlap that travels in one round. The sender and the receiver compute the
// same part independently.
Box share(const Box& box, Index round, Index rounds) {
  const int axis =
      box.count[2] >= 4 * rounds ? 2 : int(std::ranges::max_element(box.count) - box.count.begin());
  return box.part(axis, round, rounds);
}

Index largest_volume(const std::vector<Box>& boxes) {
  Index largest = 0;
  for (const Box& box : boxes) largest = std::max(largest, box.volume());
  return largest;
}

// No machine holds an array that needs more rounds, but a plan may be asked about one.
constexpr Index most_rounds = 1024;

}  // namespace

std::vector<Overlap> overlaps(const Box& source, const Box& target, const Index3& period) {
  std::vector<Overlap> found;
  if (source.empty() || target.empty()) return found;
  const Shifts along_z = shifts(source, target, 2, period[2]);
  for (Index z = along_z.first; z <= along_z.most; z += along_z.step) {
    const Shifts along_y = shifts(source, target, 1, period[1]);
    for (Index y = along_y.first; y <= along_y.most; y += along_y.step) {
      const Shifts along_x = shifts(source, target, 0, period[0]);
      for (Index x = along_x.first; x <= along_x.most; x += along_x.step) {
        found.push_back({intersect(source, target.shifted({-x, -y, -z})), {x, y, z}});
      }
    }
  }
  return found;
}

Redistribution::Redistribution(Runtime& runtime, const std::vector<Box>& sources,
                               const std::vector<Box>& targets, const Index3& period,
                               Traffic traffic, Index round_size, Precision wire)
    : comm_(runtime.comm()),
      wire_(wire),
      local_(overlaps(sources[runtime.rank()], targets[runtime.rank()], period)) {
  const int me = runtime.rank();
  const Index rounds =
      std::min(most_rounds,
               ceil_div(std::max(largest_volume(sources), largest_volume(targets)), round_size));

  // What this rank sends, or receives, in one round. A parcel is one packed box, and all the
  // parcels for one peer form one message.
  struct Side {
    std::vector<Parcel> parcels;
    std::vector<std::pair<int, Index>> peer_bytes;
    Index size = 0;  // in bytes

    std::vector<Message> messages(char* buffer) const {
      std::vector<Message> list;
      Index offset = 0;
      for (const auto& [peer, bytes] : peer_bytes) {
        list.push_back({peer, buffer + offset, bytes});
        offset += bytes;
      }
      return list;
    }
  };
  const auto plan_sides = [&](bool sending) {
    std::vector<Side> sides(rounds);
    for (int peer = 0; peer < runtime.ranks(); ++peer) {
      if (peer == me) continue;
      const auto pieces = sending ? overlaps(sources[me], targets[peer], period)
                                  : overlaps(sources[peer], targets[me], period);
      for (Index round = 0; round < rounds && !pieces.empty(); ++round) {
        Side& side = sides[round];
        const Index before = side.size;
        for (const Overlap& piece : pieces) {
          const Box box = share(piece.box, round, rounds);
          side.parcels.push_back({sending ? box : box.shifted(piece.shift), side.size});
          side.size += box.volume() * word_bytes(wire);
        }
        if (side.size > before) side.peer_bytes.emplace_back(peer, side.size - before);
      }
    }
    return sides;
  };
  if (rounds == 0) return;
  const std::vector<Side> sends = plan_sides(true);
  const std::vector<Side> receives = plan_sides(false);
  outgoing_ = {runtime.device(), std::ranges::max(sends, {}, &Side::size).size};
  incoming_ = {runtime.device(), std::ranges::max(receives, {}, &Side::size).size};
  for (Index round = 0; round < rounds; ++round) {
    const Messages messages{sends[round].messages(outgoing_.data()),
                            receives[round].messages(incoming_.data())};
    if (messages.empty()) continue;
    rounds_.push_back(
        {sends[round].parcels, receives[round].parcels, comm_.prepare(traffic, messages)});
  }
}

void Redistribution::run(const ConstRealView& source, const RealView& target, Stream& stream,
                         CopyMode mode) {
  if (wire_ == Precision::fp32 && narrower(source.precision, target.precision) != wire_) {
    throw Error("a redistribution in single precision was given two arrays of doubles");
  }
  // Floats travel with the base that they have, or will have, so no rank rounds them twice.
  const double base = source.precision == Precision::fp32 ? source.base : target.base;
  const auto packed = [&](const Buffer<char>& buffer, const Parcel& parcel) {
    return RealView(buffer.data() + parcel.offset, parcel.box, wire_).with_base(base);
  };
  BoxCopies packing(stream);
  BoxCopies unpacking(stream, mode);
  // An array that only fills its own halos leaves its inner points where they are.
  const bool in_place = mode == CopyMode::overwrite && source.data == target.data &&
                        source.box == target.box && source.stride == target.stride;
  const auto copy_local = [&] {
    for (const Overlap& piece : local_) {
      if (in_place && piece.shift == Index3{}) continue;
      unpacking.add(source, target, piece.box, piece.shift);
    }
    unpacking.launch();
  };
  if (rounds_.empty()) copy_local();
  for (Round& round : rounds_) {
    for (const Parcel& parcel : round.outgoing) {
      packing.add(source, packed(outgoing_, parcel), parcel.box);
    }
    packing.launch();
    comm_.post(round.exchange, stream);
    if (&round == &rounds_.front()) copy_local();
    comm_.wait(round.exchange, stream);
    for (const Parcel& parcel : round.incoming) {
      unpacking.add(packed(incoming_, parcel), target, parcel.box);
    }
    unpacking.launch();
  }
}

Load Redistribution::load() const {
  Load load;
  for (const Round& round : rounds_) load += round.exchange.load();
  return load;
}

}  // namespace batchelor
