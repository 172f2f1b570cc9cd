#include "tag_pile.hpp"

#include <cmath>
#include <numeric>

namespace batchelor {
namespace {

constexpr Index tags_per_bin = 16;

// Far more than the count of a uniform swarm in a block fluctuates by.
Index with_margin(Index size) { return size + size / 32 + 8 * Index(std::sqrt(size)); }

struct SumShelf {
  const Index* bins;
  Index* shelves;

  BATCHELOR_PORTABLE void operator()(Index shelf) const {
    Index sum = 0;
    for (Index k = 0; k < shelf_bins; ++k) sum += bins[shelf * shelf_bins + k];
    shelves[shelf] = sum;
  }
};

struct NumberShelf {
  Index* bins;
  const Index* firsts;

  BATCHELOR_PORTABLE void operator()(Index shelf) const {
    Index next = firsts[shelf];
    for (Index k = shelf * shelf_bins; k < (shelf + 1) * shelf_bins; ++k) {
      const Index count = bins[k];
      bins[k] = next;
      next += count;
    }
  }
};

}  // namespace

TagPile::TagPile(Runtime& runtime, Index expected, Stream& stream)
    : runtime_(runtime),
      stream_(stream),
      own_shelves_(1 + expected / (tags_per_bin * shelf_bins)),
      tags_(runtime.device(), with_margin(expected)),
      spare_(runtime.device(), tags_.size()),
      bins_(runtime.device(), (own_shelves_ + runtime.ranks()) * shelf_bins),
      shelves_(runtime.device(), own_shelves_ + runtime.ranks()) {}

void TagPile::make_room(Buffer<Tag>& buffer, Index size) {
  if (size <= buffer.size()) return;
  runtime_.courier().drain();
  stream_.synchronise();
  buffer = {};
  buffer = {runtime_.device(), with_margin(size)};
}

void TagPile::resize(Index size) {
  size_ = size;
  make_room(tags_, size);
  make_room(spare_, size);
}

// Turns each bin's count into the number of its first tag. Returns those of the shelves, and the
// end.
std::vector<Index> TagPile::number_bins() {
  std::vector<Index> firsts(shelves_.size() + 1);
  for_each_number(stream_, shelves_.size(), SumShelf{bins_.data(), shelves_.data()});
  stream_.copy(&firsts[1], shelves_.data(), shelves_.bytes());
  stream_.synchronise();
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  stream_.copy(shelves_.data(), firsts.data(), shelves_.bytes());
  for_each_number(stream_, shelves_.size(), NumberShelf{bins_.data(), shelves_.data()});
  return firsts;
}

// The spare array holds the sorted tags. Those that arrive go after those that stay.
void TagPile::exchange(const std::vector<Index>& firsts) {
  constexpr auto tag_bytes = Index{sizeof(Tag)};
  Courier& courier = runtime_.courier();
  const Index kept = firsts[own_shelves_];
  Messages messages;
  std::vector<double> counts(runtime_.ranks());
  for (int rank = 0; rank < runtime_.ranks(); ++rank) {
    const Index first = firsts[own_shelves_ + rank];
    const Index count = firsts[own_shelves_ + rank + 1] - first;
    if (count > 0) messages.sends.push_back({rank, spare() + first, count * tag_bytes});
    counts[rank] = double(count);
  }
  courier.all_to_all(counts);
  make_room(tags_, kept + Index(std::reduce(counts.begin(), counts.end())));
  size_ = kept;
  for (int rank = 0; rank < runtime_.ranks(); ++rank) {
    const auto count = Index(counts[rank]);
    if (count > 0) messages.receives.push_back({rank, tags() + size_, count * tag_bytes});
    size_ += count;
  }
  Exchange exchange = courier.prepare(Traffic::other, messages);
  courier.post(exchange, stream_);
  if (messages.empty()) {
    std::swap(tags_, spare_);
  } else {
    stream_.copy(tags(), spare(), kept * tag_bytes);
  }
  courier.wait(exchange, stream_);
  stream_.synchronise();
  make_room(spare_, size_);
}

}  // namespace batchelor
