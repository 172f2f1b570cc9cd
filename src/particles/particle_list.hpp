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
inline constexpr Index bins_per_rank = 256;

// The kernel of a counting sort, which runs once to count and once to move the records. The bins of
// the records that stay come first, followed by those for each rank. CUB's radix sort would need
// keys and indices, which take a third more memory.
template <class AddressOf>
struct SortRecords {
  AddressOf address_of;
  int me;
  Index own_bins;
  Index* bins;
  const ParticleRecord* from;
  ParticleRecord* to;  // null in the pass that only counts

  BATCHELOR_PORTABLE void operator()(Index n) const {
    const ParticleRecord record = from[n];
    const Address address = address_of(record);
    const Index bin = address.rank == me ? Index(address.place * double(own_bins))
                                         : own_bins + address.rank * bins_per_rank +
                                               record.identity % bins_per_rank;
    const Index number = fetch_and_increment(bins[bin]);
    if (to != nullptr) to[number] = record;
  }
};

// The records that one rank holds, in no fixed order.
class ParticleList {
 public:
  // Makes room for `expected` records and some more. The list grows if it must.
  ParticleList(Runtime& runtime, Index expected, Stream& stream);

  Index size() const { return size_; }
  ParticleRecord* records() const { return records_.data(); }
  // Returns a second array of the same size, which is free for other uses except during `migrate`.
  ParticleRecord* spare() const { return spare_.data(); }
  // Sets the number of records, without preserving their contents.
  void resize(Index size);

  // Sends every record to the rank and place given by address_of(record). It is collective, and
  // waits for the stream.
  template <class AddressOf>
  void migrate(const AddressOf& address_of) {
    SortRecords<AddressOf> sort{address_of,   runtime_.rank(), own_bins_,
                                bins_.data(), records(),       nullptr};
    stream_.zero(bins_.data(), bins_.bytes());
    for_each_number(stream_, size_, sort);
    const std::vector<Index> starts = find_starts();
    sort.to = spare();
    for_each_number(stream_, size_, sort);
    exchange(starts);
  }

 private:
  std::vector<Index> find_starts();
  void exchange(const std::vector<Index>& starts);
  void make_room(Buffer<ParticleRecord>& buffer, Index size);

  Runtime& runtime_;
  Stream& stream_;
  Index own_bins_;
  Index size_ = 0;
  Buffer<ParticleRecord> records_;
  Buffer<ParticleRecord> spare_;
  Buffer<Index> bins_;
  Buffer<Index> starts_;
};

}  // namespace batchelor
