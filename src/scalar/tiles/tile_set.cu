#include "batchelor/scalar/tiles/tile_set.hpp"

#include <algorithm>

#include "batchelor/device/for_each.hpp"
#include "batchelor/device/scan.hpp"

namespace batchelor {
namespace {

static_assert(most_tiles / TileMap::word_bits < longest_scan);

struct MarkListed {
  const std::int32_t* ids;
  TileMarker marker;

  BATCHELOR_PORTABLE void operator()(Index n) const { marker.mark(ids[n]); }
};

struct CountBits {
  const std::uint64_t* words;
  Index* counts;

  BATCHELOR_PORTABLE void operator()(Index word) const { counts[word] = count_bits(words[word]); }
};

struct FindLayerStart {
  TileMap map;
  Index* starts;

  BATCHELOR_PORTABLE void operator()(Index layer) const {
    starts[layer] = map.number_of(map.id_of({0, 0, layer}));
  }
};

struct ListMembers {
  TileMap map;
  std::int32_t* ids;

  BATCHELOR_PORTABLE void operator()(Index word) const {
    std::int32_t* next = ids + map.before_word[word];
    auto id = std::int32_t(word * TileMap::word_bits);
    for (std::uint64_t bits = map.words[word]; bits != 0; bits >>= 1, ++id) {
      if ((bits & 1) != 0) *next++ = id;
    }
  }
};

}  // namespace

// There is a bit for one id past the last, whose number is the count of all the members.
TileSet::TileSet(Runtime& runtime, Stream& stream, const Index3& counts)
    : runtime_(&runtime),
      stream_(&stream),
      counts_(counts),
      words_(runtime.device(), Box{{}, counts}.volume() / TileMap::word_bits + 1),
      before_word_(runtime.device(), words_.size()),
      found_starts_(runtime.device(), counts[2] + 1, Memory::host),
      layer_starts_(counts[2] + 1) {}

void TileSet::clear() { stream_->zero(words_.data(), words_.bytes()); }

void TileSet::copy(const TileSet& other) {
  stream_->copy(words_.data(), other.words_.data(), words_.bytes());
}

void TileSet::add(std::span<const std::int32_t> ids) {
  if (ids.empty()) return;
  make_room(ids_, std::ssize(ids), *runtime_, *stream_);
  stream_->copy(ids_.data(), ids.data(), Index(ids.size_bytes()));
  for_each_number(*stream_, std::ssize(ids), MarkListed{ids_.data(), marker()});
  stream_->synchronise();
}

void TileSet::number() {
  for_each_number(*stream_, words_.size(), CountBits{words_.data(), before_word_.data()});
  exclusive_scan(*stream_, before_word_.data(), before_word_.size());
  for_each_number(*stream_, found_starts_.size(), FindLayerStart{map(), found_starts_.data()});
  stream_->synchronise();
  std::copy_n(found_starts_.data(), found_starts_.size(), layer_starts_.begin());
  make_room(ids_, size(), *runtime_, *stream_);
  for_each_number(*stream_, words_.size(), ListMembers{map(), ids_.data()});
}

TileMap TileSet::map() const {
  return {counts_, size(), words_.data(), before_word_.data(), ids_.data()};
}

std::vector<std::int32_t> TileSet::ids(const TileRun& run) const {
  std::vector<std::int32_t> found(run.count);
  if (found.empty()) return found;
  stream_->copy(found.data(), ids_.data() + run.first, run.count * Index{sizeof(std::int32_t)});
  stream_->synchronise();
  return found;
}

TileRun TileSet::share(int rank) const {
  const Box part = Box{{}, {size(), 1, 1}}.part(0, rank, runtime_->ranks());
  return {part.first[0], part.count[0]};
}

Box TileSet::layers_of(const TileRun& run) const {
  if (run.count == 0) return {};
  const auto layer_of = [&](Index number) {
    return std::ranges::upper_bound(layer_starts_, number) - layer_starts_.begin() - 1;
  };
  const Index first = layer_of(run.first);
  return Box{{}, counts_}.with(2, first, layer_of(run.first + run.count - 1) - first + 1);
}

TileRun TileSet::members_in(const Box& layers) const {
  if (layers.empty()) return {};
  if (layers.count[2] >= counts_[2]) return {0, size()};
  const Index first = wrap(layers.first[2], counts_[2]);
  const Index end = first + layers.count[2];
  const Index before_end =
      end > counts_[2] ? size() + layer_starts_[end - counts_[2]] : layer_starts_[end];
  return {layer_starts_[first], before_end - layer_starts_[first]};
}

}  // namespace batchelor
