#include "batchelor/device/box_copy.hpp"

#include "batchelor/device/for_each.hpp"

namespace batchelor {
namespace {

// Copies one row of one box. i is (lane, row), and the lanes take the row's points in turn. A GPU
// has a warp of 32 lanes for each row, and a CPU has one lane.
template <CopyMode How>
struct CopyRow {
  std::array<BoxCopies::Copy, BoxCopies::most_in_launch> copies;
  Index lanes;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    int n = 0;
    while (i[1] >= copies[n].end_row) ++n;
    const ConstRealView& from = copies[n].from;
    const RealView& to = copies[n].to;
    const Index row = i[1] - (n == 0 ? 0 : copies[n - 1].end_row);
    const Index z = row / from.box.count[1];
    const Index y = row - z * from.box.count[1];
    const Index source = y * from.stride[1] + z * from.stride[2];
    const Index target = y * to.stride[1] + z * to.stride[2];
    const Index length = from.box.count[0];
    const auto land = [&](Index x, double value) {
      const RealReference place = to.at(target + x * to.stride[0]);
      place = How == CopyMode::accumulate ? place + value : value;
    };

    // Several reads are issued before the first write, to hide the latency of memory.
    constexpr int in_flight = 4;
    Index x = i[0];
    for (; x + (in_flight - 1) * lanes < length; x += in_flight * lanes) {
      std::array<double, in_flight> values{};
      BATCHELOR_UNROLL
      for (int k = 0; k < in_flight; ++k)
        values[k] = from.at(source + (x + k * lanes) * from.stride[0]);
      BATCHELOR_UNROLL
      for (int k = 0; k < in_flight; ++k) land(x + k * lanes, values[k]);
    }
    for (; x < length; x += lanes) land(x, from.at(source + x * from.stride[0]));
  }
};

}  // namespace

void BoxCopies::add(const ConstRealView& from, const RealView& to, const Box& box,
                    const Index3& shift) {
  if (box.empty()) return;
  const auto collides = [&](const Copy& copy) {
    return mode_ == CopyMode::accumulate && !intersect(copy.to.box, box.shifted(shift)).empty();
  };
  if (count_ == most_in_launch ||
      std::any_of(copies_.begin(), copies_.begin() + count_, collides)) {
    launch();
  }
  const Index rows_before = count_ == 0 ? 0 : copies_.at(count_ - 1).end_row;
  copies_.at(count_++) = {from.part(box), to.part(box.shifted(shift)),
                          rows_before + box.count[1] * box.count[2]};
}

void BoxCopies::launch() {
  if (count_ == 0) return;
  constexpr Index rows_worth_threads = 64;
  const Index lanes = stream_.on_gpu() ? 32 : 1;
  const Box rows{{}, {lanes, copies_.at(count_ - 1).end_row, 1}};
  if (mode_ == CopyMode::accumulate) {
    for_each(stream_, rows, CopyRow<CopyMode::accumulate>{copies_, lanes}, rows_worth_threads);
  } else {
    for_each(stream_, rows, CopyRow<CopyMode::overwrite>{copies_, lanes}, rows_worth_threads);
  }
  count_ = 0;
}

void copy_box(Stream& stream, const ConstRealView& from, const RealView& to, const Box& box,
              const Index3& shift) {
  BoxCopies copies(stream);
  copies.add(from, to, box, shift);
  copies.launch();
}

}  // namespace batchelor
