#include "particle_list.hpp"

#include <cmath>
#include <numeric>

#include "batchelor/device/scan.hpp"

namespace batchelor {
namespace {

constexpr Index records_per_bin = 16;

// Adds a margin that far exceeds the fluctuations of the number of uniformly spread particles in a
// block.
Index with_margin(Index size) { return size + size / 32 + 8 * Index(std::sqrt(size)); }

struct PickStart {
  const Index* ranks_bins;
  Index* starts;

  BATCHELOR_PORTABLE void operator()(Index rank) const {
    starts[rank] = ranks_bins[rank * bins_per_rank];
  }
};

}  // namespace

ParticleList::ParticleList(Runtime& runtime, Index expected, Stream& stream)
    : runtime_(runtime),
      stream_(stream),
      own_bins_(std::min(1 + expected / records_per_bin, longest_scan / 2)),
      records_(runtime.device(), with_margin(expected)),
      spare_(runtime.device(), records_.size()),
      bins_(runtime.device(), own_bins_ + runtime.ranks() * bins_per_rank),
      starts_(runtime.device(), runtime.ranks()) {}

void ParticleList::make_room(Buffer<ParticleRecord>& buffer, Index size) {
  if (size <= buffer.size()) return;
  runtime_.comm().drain();
  stream_.synchronise();
  buffer = {};
  buffer = {runtime_.device(), with_margin(size)};
}

void ParticleList::resize(Index size) {
  size_ = size;
  make_room(records_, size);
  make_room(spare_, size);
}

// Turns each bin's count into the place of its first record. Returns the place at which the records
// for each rank start, followed by the end of the list.
std::vector<Index> ParticleList::find_starts() {
  exclusive_scan(stream_, bins_.data(), bins_.size());
  std::vector<Index> starts(runtime_.ranks() + 1, size_);
  if (runtime_.ranks() == 1) return starts;
  for_each_number(stream_, starts_.size(), PickStart{bins_.data() + own_bins_, starts_.data()});
  stream_.copy(starts.data(), starts_.data(), starts_.bytes());
  stream_.synchronise();
  return starts;
}

// Sends the records that leave, and receives those that arrive, which go after those that stay. On
// entry the sorted records are in the spare array.
void ParticleList::exchange(const std::vector<Index>& starts) {
  constexpr auto record_bytes = Index{sizeof(ParticleRecord)};
  CommunicationThread& comm = runtime_.comm();
  const Index kept = starts.front();
  Messages messages;
  std::vector<double> counts(runtime_.ranks());
  for (int rank = 0; rank < runtime_.ranks(); ++rank) {
    const Index first = starts[rank];
    const Index count = starts[rank + 1] - first;
    if (count > 0) messages.sends.push_back({rank, spare() + first, count * record_bytes});
    counts[rank] = double(count);
  }
  comm.all_to_all(counts);
  make_room(records_, kept + Index(std::reduce(counts.begin(), counts.end())));
  size_ = kept;
  for (int rank = 0; rank < runtime_.ranks(); ++rank) {
    const auto count = Index(counts[rank]);
    if (count > 0) messages.receives.push_back({rank, records() + size_, count * record_bytes});
    size_ += count;
  }
  Exchange exchange = comm.prepare(Traffic::other, messages);
  comm.post(exchange, stream_);
  if (messages.empty()) {
    std::swap(records_, spare_);
  } else {
    stream_.copy(records(), spare(), kept * record_bytes);
  }
  comm.wait(exchange, stream_);
  stream_.synchronise();
  make_room(spare_, size_);
}

}  // namespace batchelor
