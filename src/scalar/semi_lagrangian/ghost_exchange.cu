#include "batchelor/scalar/semi_lagrangian/ghost_exchange.hpp"

#include <algorithm>
#include <cmath>

#include "batchelor/device/for_each.hpp"
#include "batchelor/numerics/ccd_interpolation.hpp"

namespace batchelor {
namespace {

constexpr int levels_per_cell = 8;

// Makes one block's share of the ghosts on one side of `Lanes` neighbouring lines. i is the number
// of that group of lines, the side (0 before, 1 after), and the plane.
template <class T, int Lanes>
struct MakeGhosts {
  const T* theta;
  LineIndex count;
  LineIndex stride;
  Index period;
  Index before_next;  // counted from this block's first point
  Index after_previous;
  Ghosts ghosts;
  T offset;
  int pole_reach;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const bool before = i[1] == 0;
    const Index lane = i[0] * Lanes;
    const int lanes = Lanes == 1 ? 1 : int(std::min<Index>(Lanes, count.lane - lane));
    const T* lines = theta + i[2] * stride.plane + lane * stride.lane;
    T* nearest = static_cast<T*>(before ? ghosts.before : ghosts.after) +
                 ghosts.place(i[2], 0, lane, count.lane);

    // The walk goes towards the face from the furthest point within reach, round the period.
    const int halo = ghosts.depth - 2;
    const int furthest = halo + pole_reach - 1;
    int point = int(wrap(before ? before_next - furthest : after_previous + furthest, period));
    const auto next_values = [&] {
      std::array<T, Lanes> phi{};
      for (int l = 0; l < lanes && point < count.along; ++l) {
        phi[l] = lines[point * stride.along + l * stride.lane] - offset;
      }
      point += before ? 1 : -1;
      point = point < 0 ? int(period) - 1 : point == period ? 0 : point;
      return phi;
    };

    std::array<ccd::FilterSums<T>, Lanes> sums{};
    for (int segment = 0; segment < pole_reach / segment_points; ++segment) {
      BATCHELOR_UNROLL
      for (int n = 0; n < segment_points; ++n) {
        const std::array phi = next_values();
        for (int l = 0; l < Lanes; ++l) sums[l].add(phi[l]);
      }
    }
    for (int distance = halo - 1; distance >= 0; --distance) {
      const std::array phi = next_values();
      for (int l = 0; l < lanes; ++l) nearest[distance * count.lane + l] = phi[l];
    }
    // Two values a and b give the sum a + r b for each pole r.
    for (int l = 0; l < lanes; ++l) {
      const T b = (sums[l].slow - sums[l].fast) * T(1 / (ccd::slow_pole - ccd::fast_pole));
      nearest[halo * count.lane + l] = sums[l].fast - T(ccd::fast_pole) * b;
      nearest[(halo + 1) * count.lane + l] = b;
    }
  }

  void run(Stream& stream, const Box& slab) const {
    for_each(stream, slab.with(0, 0, ceil_div(count.lane, Lanes)), *this, 64);
  }
};

template <class T>
struct AddShare {
  T* total;
  const T* share;

  BATCHELOR_PORTABLE void operator()(Index n) const { total[n] += share[n]; }
};

int ghost_depth(Index level, Index refine) {
  return Ghosts::depth_for(int(ceil_div((level + 1) * refine, levels_per_cell)));
}

constexpr int level_count = longest_shift * levels_per_cell;

// How many blocks it takes to cover the ghosts and the poles' reach, going no more than once round.
Index blocks_to_cover(const Decomposition& decomposition, Index refine, int axis, int depth) {
  const Index blocks = decomposition.layout()[axis];
  const Index thinnest = decomposition.cells()[axis] / blocks * refine;
  return std::min(blocks, ceil_div(depth - 2 + ccd::slow_reach, thinnest));
}

// Whether the share of the block that many steps away goes through the transport.
bool share_travels(const Decomposition& decomposition, int axis, Index steps) {
  return steps < decomposition.layout()[axis] || decomposition.loopback(axis);
}

Index bytes_of_side(const Box& block, int axis, int depth, Precision precision) {
  return block.with(axis, 0, depth).volume() * word_bytes(precision);
}

}  // namespace

Index GhostExchange::bytes_needed(const Decomposition& decomposition, int rank, Index refine,
                                  int axis, Precision precision) {
  const int depth = ghost_depth(level_count - 1, refine);
  Index sides = 0;
  for (Index steps = 1; steps <= blocks_to_cover(decomposition, refine, axis, depth); ++steps) {
    sides += share_travels(decomposition, axis, steps) ? 4 : 2;
  }
  return sides * bytes_of_side(decomposition.block(rank, refine), axis, depth, precision);
}

GhostExchange::GhostExchange(Runtime& runtime, const Decomposition& decomposition, Index refine,
                             int axis, const ConstRealView& theta, char* memory)
    : comm_(runtime.comm()),
      timers_(runtime.timers()),
      axis_(axis),
      theta_(theta),
      period_(decomposition.cells()[axis] * refine) {
  const auto neighbour = [&](Index steps) {
    return decomposition.neighbour(runtime.rank(), axis, steps);
  };
  const int deepest = ghost_depth(level_count - 1, refine);
  const auto take_share = [&] {
    const Index bytes = bytes_of_side(theta.box, axis, deepest, theta.precision);
    memory += 2 * bytes;
    return Share{memory - 2 * bytes, memory - bytes};
  };
  for (Index steps = 1; steps <= blocks_to_cover(decomposition, refine, axis, deepest); ++steps) {
    const Share outgoing = take_share();
    neighbours_.push_back({outgoing,
                           share_travels(decomposition, axis, steps) ? take_share() : outgoing,
                           decomposition.block(neighbour(steps), refine).first[axis] - 1,
                           decomposition.block(neighbour(-steps), refine).end(axis)});
  }

  // Only the pass before can supply the ghosts, so nothing but the pass's own slabs can hide them.
  constexpr Index lines_worth_a_slab = Index{1} << 17;
  const LineIndex count = by_lines(axis, theta.box.count);
  const Index wanted = std::clamp<Index>(count.lane * count.plane / lines_worth_a_slab, 4, 8);
  const Index slabs = share_travels(decomposition, axis, 1) ? std::min(wanted, count.plane) : 1;
  for (Index slab = 0; slab < slabs; ++slab) {
    slabs_.push_back(Box{{}, {count.lane, 2, count.plane}}.part(2, slab, slabs));
  }

  // Sends and receives are listed alike, so they match even when both neighbours are one rank.
  for (Index number = 0; number < level_count; ++number) {
    Level& level = levels_.emplace_back();
    level.depth = ghost_depth(number, refine);
    const Index plane_bytes = level.depth * count.lane * word_bytes(theta.precision);
    for (const Box& slab : slabs_) {
      const auto message = [&](Index steps, char* side) {
        return Message{neighbour(steps), side + slab.first[2] * plane_bytes,
                       slab.count[2] * plane_bytes};
      };
      Messages messages;
      for (Index steps = 1; steps <= std::ssize(neighbours_); ++steps) {
        if (!share_travels(decomposition, axis, steps)) continue;
        const auto& [outgoing, incoming, before_next, after_previous] = neighbours_[steps - 1];
        messages.sends.push_back(message(steps, outgoing.before));
        messages.sends.push_back(message(-steps, outgoing.after));
        messages.receives.push_back(message(-steps, incoming.before));
        messages.receives.push_back(message(steps, incoming.after));
      }
      level.exchanges.push_back(comm_.prepare(Traffic::faces, messages));
    }
  }
}

std::size_t GhostExchange::level_for(double shift) {
  return std::size_t(std::max(1.0, std::ceil(shift * levels_per_cell))) - 1;
}

void GhostExchange::post(double shift, double offset, bool keeps_tails, Stream& stream) {
  posted_level_ = level_for(shift);
  Level& level = levels_.at(posted_level_);
  const Index first = theta_.box.first[axis_];
  const auto make_share = [&]<class T, int Lanes>(const Neighbours& blocks, const Box& slab) {
    MakeGhosts<T, Lanes>{
        static_cast<const T*>(theta_.data),
        by_lines(axis_, theta_.box.count),
        by_lines(axis_, theta_.stride),
        period_,
        blocks.before_next - first,
        blocks.after_previous - first,
        {blocks.outgoing.before, blocks.outgoing.after, level.depth},
        T(offset),
        std::is_same_v<T, float> && !keeps_tails ? ccd::single_slow_reach : ccd::slow_reach}
        .run(stream, slab);
  };
  for (Index slab = 0; slab < slabs(); ++slab) {
    for (const Neighbours& blocks : neighbours_) {
      const auto lap = timers_.time(Phase::face_sums, stream);
      with_precision(theta_.precision, [&]<class T>(T /*zero*/) {
        if (stream.on_gpu()) {
          make_share.template operator()<T, 1>(blocks, slabs_[slab]);
        } else {
          make_share.template operator()<T, 16>(blocks, slabs_[slab]);
        }
      });
    }
    comm_.post(level.exchanges[slab], stream);
  }
}

Ghosts GhostExchange::wait(Index slab, Stream& stream) {
  Level& level = levels_.at(posted_level_);
  comm_.wait(level.exchanges[slab], stream);
  const Share& total = neighbours_.front().incoming;
  const Index per_plane = level.depth * slabs_[slab].count[0];
  with_precision(theta_.precision, [&]<class T>(T /*zero*/) {
    const auto in_slab = [&](char* side) {
      return reinterpret_cast<T*>(side) + first_plane(slab) * per_plane;
    };
    for (std::size_t n = 1; n < neighbours_.size(); ++n) {
      for (const auto side : {&Share::before, &Share::after}) {
        for_each_number(stream, planes(slab) * per_plane,
                        AddShare<T>{in_slab(total.*side), in_slab(neighbours_[n].incoming.*side)});
      }
    }
  });
  return {total.before, total.after, level.depth};
}

Load GhostExchange::load(double shift) const {
  Load load;
  for (const Exchange& exchange : levels_.at(level_for(shift)).exchanges) load += exchange.load();
  return load;
}

}  // namespace batchelor
