#include "batchelor/scalar/sweeps/sweeper.hpp"

#include <algorithm>

#include "batchelor/device/reduce.hpp"

namespace batchelor {
namespace {

// Runs `work`, and times it unless `timers` is null. Derivatives pass null, because their caller
// times them as a whole.
template <class Work>
void timed(Timers* timers, Phase phase, Stream& stream, const Work& work) {
  std::optional<Timers::Lap> lap;
  if (timers != nullptr) lap.emplace(*timers, phase, stream);
  work();
}

struct BudgetPart {
  const BudgetSums* parts;

  BATCHELOR_PORTABLE BudgetSums operator()(const Index3& i) const { return parts[i[0]]; }
};

// Chooses the number of slabs in which the face sums travel. With several, the sweep of one slab
// overlaps the exchange of the next. That helps a large face on a slow link, and any face that is
// `uncovered`, which means that no earlier sweep overlaps its exchange.
Index slab_count(Index lines, bool uncovered) {
  constexpr Index lines_worth_a_slab = Index{1} << 17;
  return std::clamp<Index>(lines / lines_worth_a_slab, uncovered ? 4 : 1, 8);
}

// Finds the sums over the points beyond the two ends of a slab's lines along z. i is the number of
// a group of `Lanes` neighbouring lines, the side (0 before, 1 after), and y.
template <class T, int Lanes>
struct SumBeyondSlab {
  static constexpr int reach = std::is_same_v<T, float> ? ccd::single_slow_reach : ccd::slow_reach;

  const T* theta;
  LineIndex count;  // of the block
  LineIndex stride;
  T offset;
  int first;  // the slab's planes, counted from the block's first
  int end;
  Faces of_block;  // null if each line of the block is a whole period
  Faces of_slab;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const bool before = i[1] == 0;
    const Index lane = i[0] * Lanes;
    const int lanes = Lanes == 1 ? 1 : int(std::min<Index>(Lanes, count.lane - lane));
    const int length = int(count.along);
    const auto face = [&](const Faces& faces, int pole) {
      return static_cast<T*>(before ? faces.before : faces.after) +
             Faces::place(i[2], pole, lane, count.lane);
    };
    std::array<ccd::PoleSums<T>, Lanes> sums{};
    int depth = reach;
    if (const int within = before ? first : length - end;
        of_block.before != nullptr && within < reach) {
      depth = within;
      for (int l = 0; l < lanes; ++l)
        sums[l] = {face(of_block, 0)[l], face(of_block, 1)[l], face(of_block, 2)[l]};
    }
    const T* lines = theta + i[2] * stride.plane + lane;
    BATCHELOR_UNROLL_BY_FOUR
    for (; depth > 0; --depth) {
      int z = before ? first - depth : end - 1 + depth;
      z += z < 0 ? length : z < length ? 0 : -length;
      for (int l = 0; l < lanes; ++l) sums[l].add(lines[z * stride.along + l] - offset);
    }
    for (int l = 0; l < lanes; ++l) {
      face(of_slab, 0)[l] = sums[l].slow;
      face(of_slab, 1)[l] = sums[l].fast;
      face(of_slab, 2)[l] = sums[l].near;
    }
  }
};

// `sweep` is along z through the whole block.
void sum_beyond_slab(Stream& stream, const Sweep& sweep, Index first, Index end,
                     const Faces& ends) {
  const auto run = [&]<class T, int Lanes>() {
    for_each(stream, {{}, {ceil_div(sweep.count.lane, Lanes), 2, sweep.count.plane}},
             SumBeyondSlab<T, Lanes>{static_cast<const T*>(sweep.arrays.theta), sweep.count,
                                     sweep.stride, T(sweep.arrays.offset), int(first), int(end),
                                     sweep.incoming, ends},
             64);
  };
  with_precision(sweep.arrays.precision, [&]<class T>(T /*zero*/) {
    if (stream.on_gpu()) {
      run.template operator()<T, 1>();
    } else {
      run.template operator()<T, 32>();
    }
  });
}

Index parts_of_three_sweeps(const Index3& points) {
  Index parts = 0;
  for (int axis = 0; axis < 3; ++axis) parts += most_budget_parts(by_lines(axis, points));
  return parts;
}

}  // namespace

Sweeper::Sweeper(Runtime& runtime, const Decomposition& decomposition, Index refine,
                 Precision precision, Stream& stream)
    : timers_(runtime.timers()),
      stream_(stream),
      block_(decomposition.block(runtime.rank(), refine)),
      budget_parts_(runtime.device(), parts_of_three_sweeps(block_.count)),
      sums_by_axis_(runtime.device(), 3 * std::max<Index>(1, block_.count[2]), Memory::host),
      room_for_thin_block_(
          runtime.device(),
          block_.count[2] < fewest_planes ? block_.with(2, 0, fewest_planes) : Box{}, precision) {
  if (block_.empty()) return;
  const auto whole = [&](int axis) {
    return decomposition.layout()[axis] == 1 && !decomposition.loopback(axis);
  };
  std::ranges::stable_partition(order_, whole);
  for (const int axis : order_) {
    if (whole(axis) && block_.count[axis] >= ccd::slow_reach) continue;
    const bool uncovered = axis == order_[0] && !whole(axis);
    faces_.at(axis).emplace(runtime, decomposition, refine, axis,
                            slab_count(block_.with(axis, 0, 1).volume(), uncovered), precision);
  }
}

Load Sweeper::stage_load() const {
  Load load;
  for (const std::optional<FaceExchange>& faces : faces_) {
    if (faces) load += faces->load();
  }
  return load;
}

Sweep Sweeper::describe(const ScalarArrays& arrays, int axis) const {
  return {.axis = axis,
          .count = by_lines(axis, block_.count),
          .stride = by_lines(axis, View<double>(nullptr, block_).stride),
          .arrays = arrays};
}

template <class Terms>
void Sweeper::send_faces(int axis, Sweep sweep, Timers* timers) {
  std::optional<FaceExchange>& faces = faces_.at(axis);
  for (Index slab = 0; faces && slab < faces->slabs(); ++slab) {
    sweep.first_plane = faces->first_plane(slab);
    sweep.count.plane = faces->planes(slab);
    timed(timers, Phase::face_sums, stream_,
          [&] { sum_faces<Terms>(stream_, sweep, faces->outgoing()); });
    faces->post(slab, stream_);
  }
}

template <class Terms>
Index Sweeper::sweep_slabs(int axis, Sweep sweep, const Terms& terms, Timers* timers) {
  std::optional<FaceExchange>& faces = faces_.at(axis);
  BudgetSums* const budget_parts = sweep.budget_parts;
  Index parts = 0;
  for (Index slab = 0; slab < (faces ? faces->slabs() : 1); ++slab) {
    if (faces) {
      faces->wait(slab, stream_);
      sweep.first_plane = faces->first_plane(slab);
      sweep.count.plane = faces->planes(slab);
      sweep.incoming = faces->incoming();
    }
    if (budget_parts != nullptr) sweep.budget_parts = budget_parts + parts;
    timed(timers, Phase::sweeps, stream_, [&] { parts += run_sweep(stream_, sweep, terms); });
  }
  return parts;
}

void Sweeper::merge_budget_parts(Index parts, BudgetSums* budget) {
  if (budget == nullptr) return;
  reduce_into(stream_, {{}, {parts, 1, 1}}, BudgetPart{budget_parts_.data()}, budget);
}

void Sweeper::begin_update(const ScalarArrays& arrays, const SplineVelocity& velocity,
                           const std::array<AdvectionDiffusion, 3>& terms, const Kinetics& kinetics,
                           const Update& update, BudgetSums* budget) {
  last_ = {.terms = terms.at(order_.back()), .budget = budget};
  if (block_.empty()) return;
  std::array<Sweep, 3> sweeps;
  for (const int axis : order_) {
    Sweep& sweep = sweeps.at(axis) = describe(arrays, axis);
    sweep.velocity = velocity.knots(axis);
    if (axis == order_.back()) sweep.update = update;
    sweep.update.keep = axis == order_.front() ? update.keep : 1;
    send_faces<AdvectionDiffusion>(axis, sweep, &timers_);
  }
  const int reacting_axis = order_[1] != 0 ? order_[1] : order_[0];
  Index& parts = last_.earlier_parts;
  for (const int axis : order_) {
    Sweep& sweep = sweeps.at(axis);
    if (budget != nullptr) sweep.budget_parts = budget_parts_.data() + parts;
    if (axis == order_.back()) {
      last_.sweep = sweep;
    } else if (axis == reacting_axis && kinetics.any()) {
      parts += sweep_slabs(axis, sweep, Reacting{terms.at(axis), kinetics}, &timers_);
    } else {
      parts += sweep_slabs(axis, sweep, terms.at(axis), &timers_);
    }
  }
}

void Sweeper::finish_update() {
  const Index parts =
      block_.empty() ? 0 : sweep_slabs(order_.back(), last_.sweep, last_.terms, &timers_);
  merge_budget_parts(last_.earlier_parts + parts, last_.budget);
}

void Sweeper::differentiate(const ScalarArrays& arrays, int axis, const Derivative& terms,
                            const Update& update, BudgetSums* budget) {
  Sweep sweep = describe(arrays, axis);
  sweep.update = update;
  if (budget != nullptr) sweep.budget_parts = budget_parts_.data();
  send_faces<Derivative>(axis, sweep, nullptr);
  merge_budget_parts(block_.empty() ? 0 : sweep_slabs(axis, sweep, terms, nullptr), budget);
}

void Sweeper::exchange_faces(const ScalarArrays& arrays) {
  for (int axis = 0; axis < 3; ++axis)
    send_faces<Derivative>(axis, describe(arrays, axis), nullptr);
  for (std::optional<FaceExchange>& faces : faces_) {
    for (Index slab = 0; faces && slab < faces->slabs(); ++slab) faces->wait(slab, stream_);
  }
}

void Sweeper::differentiate_slab(const ScalarArrays& arrays, const Box& slab, const Faces& ends,
                                 int axis, const Derivative& terms, const Update& update,
                                 BudgetSums* budget) {
  const Index first = slab.first[2] - block_.first[2];
  const auto skip = [&](void*& array, Index words) {
    array = static_cast<char*>(array) + words * word_bytes(arrays.precision);
  };
  Sweep sweep = describe(arrays, axis);
  const std::optional<FaceExchange>& faces = faces_.at(axis);
  if (faces) sweep.incoming = faces->incoming();
  if (axis == 2) {
    sum_beyond_slab(stream_, sweep, first, first + slab.count[2], ends);
    sweep.incoming = ends;
  } else if (faces) {
    skip(sweep.incoming.before, Faces::place(first, 0, 0, sweep.count.lane));
    skip(sweep.incoming.after, Faces::place(first, 0, 0, sweep.count.lane));
  }
  skip(sweep.arrays.theta, first * block_.count[0] * block_.count[1]);
  sweep.count = by_lines(axis, slab.count);
  sweep.update = update;
  if (budget != nullptr) sweep.budget_parts = budget_parts_.data();
  merge_budget_parts(run_sweep(stream_, sweep, terms), budget);
}

void Sweeper::advect(const ScalarArrays& arrays, int axis, const Knots& velocity,
                     const AdvectionDiffusion& terms, const Update& update) {
  if (block_.empty()) return;
  Sweep sweep = describe(arrays, axis);
  sweep.velocity = velocity;
  sweep.update = update;
  send_faces<AdvectionDiffusion>(axis, sweep, nullptr);
  sweep_slabs(axis, sweep, terms, nullptr);
}

}  // namespace batchelor
