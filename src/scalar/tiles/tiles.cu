// The arrays of the tiles, and how the ranks exchange them.
#include "batchelor/scalar/tiles/tiles.hpp"

#include "batchelor/comm/redistribution.hpp"
#include "batchelor/device/for_each.hpp"

namespace batchelor {
namespace {

struct CopyPlus {
  ConstRealView from;
  double addend;
  RealView to;

  BATCHELOR_PORTABLE void operator()(Index n) const { to.at(n) = from.at(n) + addend; }
};

Box as_box(const TileRun& run) { return {{run.first, 0, 0}, {run.count, 1, 1}}; }

}  // namespace

Tiles::Tiles(Runtime& runtime, Stream& stream, const Grid& grid)
    : runtime_(runtime),
      stream_(stream),
      fine_(runtime, stream, tiles_on(grid.points)),
      drafted_(runtime, stream, tiles_on(grid.points)) {}

int Tiles::add_field(Precision precision) {
  const Index bytes = fine_.map().all() * word_bytes(precision);
  fields_.push_back({precision, {runtime_.device(), bytes}, {runtime_.device(), bytes}});
  return fields() - 1;
}

RealView Tiles::stack(int field) const {
  return {fields_.at(field).stack.data(), own().stack(), fields_.at(field).precision};
}

RealView Tiles::uniform(int field) const {
  return {fields_.at(field).uniform.data(), as_box({0, fine_.map().all() - fine_.size()}),
          fields_.at(field).precision};
}

RealView Tiles::table(int field) const {
  return {fields_.at(field).table.data(), {{}, fine_.map().counts}, fields_.at(field).precision};
}

RealView Tiles::draft(int field) const {
  return {fields_.at(field).draft.data(), drafted_.share(runtime_.rank()).stack(),
          fields_.at(field).precision};
}

void Tiles::make_room_for(Buffer<char>& buffer, const Arrays& arrays, Index tiles) {
  make_room(buffer, tiles * arrays.tile_bytes(), runtime_, stream_);
}

RealView Tiles::scratch(int field, Index tiles) {
  Arrays& arrays = fields_.at(field);
  make_room_for(arrays.draft, arrays, tiles);
  return {arrays.draft.data(), TileRun{0, arrays.draft.size() / arrays.tile_bytes()}.stack(),
          arrays.precision};
}

void Tiles::free_drafts() {
  for (Arrays& arrays : fields_) {
    arrays.draft = {};
    arrays.fetched = {};
  }
}

void Tiles::convert(int field, Precision precision, double addend) {
  Arrays& arrays = fields_.at(field);
  free_drafts();
  arrays.table = {};
  const auto move = [&](Buffer<char>& buffer, const ConstRealView& values, Index room) {
    Buffer<char> moved(runtime_.device(), room * word_bytes(precision));
    for_each_number(stream_, values.box.volume(),
                    CopyPlus{values, addend, {moved.data(), values.box, precision}});
    stream_.synchronise();
    buffer = std::move(moved);
  };
  move(arrays.stack, stack(field), own().stack().volume());
  move(arrays.uniform, uniform(field), fine_.map().all());
  arrays.table = {runtime_.device(), arrays.uniform.bytes()};
  arrays.precision = precision;
}

// Moves a list from the runs that the ranks hold to those that they want. Any run is one stretch
// of memory, so nothing needs packing.
void Tiles::exchange(Index period, Index bytes_each, const Runs& held, const void* from,
                     const Runs& wanted, void* to) {
  const int self = runtime_.rank();
  const auto between = [&](int sender, int receiver) {
    return overlaps(as_box(held(sender)), as_box(wanted(receiver)), {period, 0, 0});
  };
  const auto source = [&](const Overlap& part) {
    return static_cast<char*>(const_cast<void*>(from)) +
           (part.box.first[0] - held(self).first) * bytes_each;
  };
  const auto target = [&](const Overlap& part) {
    return static_cast<char*>(to) +
           (part.box.first[0] + part.shift[0] - wanted(self).first) * bytes_each;
  };
  Messages messages;
  for (int peer = 0; peer < runtime_.ranks(); ++peer) {
    for (const Overlap& part : between(self, peer)) {
      const Index bytes = part.box.volume() * bytes_each;
      if (peer != self) {
        messages.sends.push_back({peer, source(part), bytes});
      } else if (target(part) != source(part)) {
        stream_.copy(target(part), source(part), bytes);
      }
    }
    if (peer == self) continue;
    for (const Overlap& part : between(peer, self))
      messages.receives.push_back({peer, target(part), part.box.volume() * bytes_each});
  }
  if (messages.empty()) return;
  Exchange exchange = runtime_.comm().prepare(Traffic::faces, std::move(messages));
  runtime_.comm().post(exchange, stream_);
  runtime_.comm().wait(exchange, stream_);
  stream_.synchronise();
}

TiledView Tiles::in_layers(int field, const std::function<Box(int rank)>& layers) {
  if (runtime_.ranks() == 1) return {fine_.map(), own(), stack(field), uniform(field)};
  Arrays& arrays = fields_.at(field);
  const Runs wanted = [&](int rank) { return fine_.members_in(layers(rank)); };
  const TileRun run = wanted(runtime_.rank());
  make_room_for(arrays.fetched, arrays, run.count);
  exchange(
      fine_.size(), arrays.tile_bytes(), [&](int rank) { return fine_.share(rank); },
      arrays.stack.data(), wanted, arrays.fetched.data());
  return {fine_.map(), run, {arrays.fetched.data(), run.stack(), arrays.precision}, uniform(field)};
}

TiledView Tiles::around(int field, const TileSet& set, Index reach) {
  const Index more = ceil_div(reach, tile_side);
  return in_layers(field, [&](int rank) {
    const Box layers = set.layers_of(set.share(rank));
    return layers.with(2, layers.first[2] - more, layers.count[2] + 2 * more);
  });
}

void Tiles::share_outlines(int field) {
  const Index count = drafted_.size();
  exchange(
      count, sizeof(Outline<double>), [&](int rank) { return drafted_.share(rank); },
      outlines(field) + drafted_.share(runtime_.rank()).first,
      [&](int /*rank*/) { return TileRun{0, count}; }, outlines(field));
}

}  // namespace batchelor
