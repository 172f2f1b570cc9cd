#pragma once

#include <utility>
#include <vector>

#include "batchelor/comm/runtime.hpp"
#include "batchelor/device/atomic.hpp"
#include "batchelor/device/buffer.hpp"
#include "batchelor/device/for_each.hpp"

namespace batchelor {

// Three numbers that belong to one tracer.
struct alignas(32) Tag {
  Real3 value;
  Index identity;
};

// Where a tag belongs: its rank, and how far along that rank's order, from 0 to below 1.
struct Address {
  int rank;
  double place;
};

inline constexpr Index shelf_bins = 256;

// A counting sort. The rank's own bins come first, and then a shelf of bins for each rank.
template <class AddressOf>
struct SortTags {
  AddressOf address_of;
  int me;
  Index own_bins;
  Index* bins;
  const Tag* from;
  Tag* to;  // null to count

  BATCHELOR_PORTABLE void operator()(Index n) const {
    const Tag tag = from[n];
    const Address address = address_of(tag);
    const Index bin = address.rank == me
                          ? Index(address.place * double(own_bins))
                          : own_bins + address.rank * shelf_bins + tag.identity % shelf_bins;
    const Index number = take_number(bins[bin]);
    if (to != nullptr) to[number] = tag;
  }
};

// The tags that one rank holds, in no fixed order.
class TagPile {
 public:
  // With room for `expected` and some more. It grows if it must.
  TagPile(Runtime& runtime, Index expected, Stream& stream);

  Index size() const { return size_; }
  Tag* tags() const { return tags_.data(); }
  Tag* spare() const { return spare_.data(); }  // as many again, free between deliveries
  // Loses the tags.
  void resize(Index size);

  // Takes every tag to address_of(tag). Collective; waits.
  template <class AddressOf>
  void deliver(const AddressOf& address_of) {
    SortTags<AddressOf> sort{address_of,   runtime_.rank(), own_shelves_ * shelf_bins,
                             bins_.data(), tags(),          nullptr};
    stream_.zero(bins_.data(), bins_.bytes());
    for_each_number(stream_, size_, sort);
    const std::vector<Index> firsts = number_bins();
    sort.to = spare();
    for_each_number(stream_, size_, sort);
    exchange(firsts);
  }

 private:
  std::vector<Index> number_bins();
  void exchange(const std::vector<Index>& firsts);
  void make_room(Buffer<Tag>& buffer, Index size);

  Runtime& runtime_;
  Stream& stream_;
  Index own_shelves_;
  Index size_ = 0;
  Buffer<Tag> tags_;
  Buffer<Tag> spare_;
  Buffer<Index> bins_;
  Buffer<Index> shelves_;
};

}  // namespace batchelor
