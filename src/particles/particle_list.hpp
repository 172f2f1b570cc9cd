#pragma once

#include <utility>
#include <vector>

#include "batchelor/comm/runtime.hpp"
#include "batchelor/device/atomic.hpp"
#include "batchelor/device/buffer.hpp"
#include "batchelor/device/for_each.hpp"

namespace batchelor {

// Three numbers that belong to one particle, such as its position or its velocity.
struct alignas(32) ParticleRecord {
  Real3 value;
  Index identity;
};

// Where a record belongs: its rank, and its place in that rank's list as a fraction in [0, 1).
struct Address {
  int rank;
  double place;
};

// The records that leave for one rank are spread over this many bins, so that the threads that
// count them do not all wait for one counter.
inline constexpr Index bins_per_peer = 256;

// The kernel of a counting sort, which runs once to count and once to move the records. The bins of
// the records that stay come first, followed by those for each peer. CUB's radix sort would need
// keys and indices, which take a third more memory.
template <class AddressOf>
struct SortRecords {
  AddressOf address_of;
  int me;
  const int* peers;  // in rising order
  int peer_count;
  int width;
  Index own_bins;
  Index* bins;
  const ParticleRecord* from;
  ParticleRecord* to;  // null in the pass that only counts

  BATCHELOR_PORTABLE Index bin_of(const ParticleRecord& record) const {
    const Address address = address_of(record);
    if (address.rank == me) return Index(address.place * double(own_bins));
    int low = 0;
    for (int high = peer_count - 1; low < high;) {
      const int middle = (low + high) / 2;
      if (peers[middle] < address.rank) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return own_bins + low * bins_per_peer + record.identity % bins_per_peer;
  }

  BATCHELOR_PORTABLE void operator()(Index n) const {
    const ParticleRecord record = from[n * width];
    const Index number = fetch_and_increment(bins[bin_of(record)]);
    if (to == nullptr) return;
    to[number * width] = record;
    for (int more = 1; more < width; ++more) to[number * width + more] = from[n * width + more];
  }
};

// The particles that one rank holds, in no fixed order. Each has `width` records, one after
// another, of which the first gives its address.
class ParticleList {
 public:
  // Makes room for `expected` particles and some more. The list grows if it must. No migration may
  // have more than `most_peers`.
  ParticleList(Runtime& runtime, Index expected, int width, Index most_peers, Stream& stream);

  Index size() const { return size_; }  // in particles
  int width() const { return width_; }
  ParticleRecord* records() const { return records_.data(); }
  // Returns a second array of the same size, which is free for other uses except during `migrate`.
  ParticleRecord* spare() const { return spare_.data(); }
  // Sets the number of particles, without preserving their contents.
  void resize(Index size);

  // Sends every record to the rank and place given by address_of(record), which must be this rank
  // or one of `peers`. Those are in rising order, and each of them lists this rank in turn. It is
  // collective, and waits for the stream.
  template <class AddressOf>
  void migrate(const AddressOf& address_of, const std::vector<int>& peers) {
    prepare_bins(peers);
    SortRecords<AddressOf> sort{address_of,        runtime_.rank(), peers_.data(),
                                int(peers.size()), width_,          own_bins_,
                                bins_.data(),      records(),       nullptr};
    for_each_number(stream_, size_, sort);
    const std::vector<Index> starts = find_starts(std::ssize(peers));
    sort.to = spare();
    for_each_number(stream_, size_, sort);
    exchange(peers, starts);
  }

 private:
  void prepare_bins(const std::vector<int>& peers);
  std::vector<Index> find_starts(Index peers);
  void exchange(const std::vector<int>& peers, const std::vector<Index>& starts);
  void make_room(Buffer<ParticleRecord>& buffer, Index size);

  Runtime& runtime_;
  Stream& stream_;
  int width_;
  Index own_bins_;
  Index size_ = 0;
  Buffer<ParticleRecord> records_;
  Buffer<ParticleRecord> spare_;
  Buffer<int> peers_;
  Buffer<Index> bins_;
  Buffer<Index> starts_;
};

// Record number `which` of each particle.
struct RecordsOf {
  ParticleRecord* first;
  int width;

  RecordsOf(const ParticleList& list, int which)
      : first(list.records() + which), width(list.width()) {}
  BATCHELOR_PORTABLE ParticleRecord& operator[](Index n) const { return first[n * width]; }
};

struct CopyRecord {
  ParticleRecord* to;
  RecordsOf from;

  BATCHELOR_PORTABLE void operator()(Index n) const { to[n] = from[n]; }
};

}  // namespace batchelor
