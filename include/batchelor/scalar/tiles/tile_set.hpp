#pragma once

#include <span>
#include <vector>

#include "batchelor/comm/runtime.hpp"
#include "batchelor/device/atomic.hpp"
#include "batchelor/device/buffer.hpp"
#include "batchelor/scalar/tiles/tile_map.hpp"

namespace batchelor {

// Makes a buffer hold at least `size` values, and some more so that it need seldom grow. If it must
// grow, it loses what it held. It first waits for the exchanges in flight and for the stream.
template <class T>
void make_room(Buffer<T>& buffer, Index size, Runtime& runtime, Stream& stream) {
  if (size <= buffer.size()) return;
  runtime.comm().drain();
  stream.synchronise();
  buffer = {};
  buffer = {runtime.device(), size + size / 8};
}

// Lets the threads of a kernel add tiles to a set.
struct TileMarker {
  std::uint64_t* words;

  BATCHELOR_PORTABLE void mark(Index id) const {
    atomic_set_bit(words[id / TileMap::word_bits], int(id % TileMap::word_bits));
  }
};

// Owns a set of tiles on the device. Every rank has the whole set, and the members are shared out
// evenly in the order of their numbers. A layer is all the tiles at one z.
class TileSet {
 public:
  // Its members are undefined until it has been cleared and numbered.
  TileSet(Runtime& runtime, Stream& stream, const Index3& counts);

  // A set is changed by these, and must then be numbered before it is used.
  void clear();
  void copy(const TileSet& other);
  TileMarker marker() const { return {words_.data()}; }
  void add(std::span<const std::int32_t> ids);
  void number();  // waits

  TileMap map() const;
  Index size() const { return layer_starts_.back(); }
  std::vector<std::int32_t> ids(const TileRun& run) const;

  TileRun share(int rank) const;
  // The layers in which a run of members lies, as a range along z.
  Box layers_of(const TileRun& run) const;
  // The members in a range of layers, which may wrap round the grid.
  TileRun members_in(const Box& layers) const;

 private:
  Runtime* runtime_;
  Stream* stream_;
  Index3 counts_;
  Buffer<std::uint64_t> words_;
  Buffer<Index> before_word_;
  Buffer<std::int32_t> ids_;
  Buffer<Index> found_starts_;       // in pinned memory
  std::vector<Index> layer_starts_;  // the number of members below each layer, and then of all
};

}  // namespace batchelor
