#include "slab_route.hpp"

#include <algorithm>

namespace batchelor {

Index RouteSite::planes_in(Index slab) const {
  return std::clamp<Index>(pencils.points(runtime.rank()).count[2] - first_plane(slab), 0,
                           slabs.thickness);
}

SlabRoute::SlabRoute(const RouteSite& site, Index fields, Index step)
    : site_(site),
      lanes_(fields * site.width),
      lanes_in_use_(lanes_),
      step_(step),
      points_(site.pencils.points(site.runtime.rank())),
      modes_(site.pencils.modes(site.runtime.rank())),
      y_lines_(site.pencils.y_lines(site.runtime.rank())),
      most_my_(ceil_div(site.pencils.all_modes().count[1], site.pencils.rows())),
      spectrum_(allocate(modes_.empty() ? 0 : site.pencils.all_points()[2] * plane())),
      sets_(site.shares_rows() ? std::min<Index>(2, site.slabs.count) : 1) {
  z_table_ = table_of(spectrum(0));
  if (!site.pencils.team().has(site.runtime.rank())) return;
  plan_column();
  for (Set& set : sets_) plan_row(set);
}

// The lanes that pad a row are transformed like any other, so they must hold numbers.
Buffer<char> SlabRoute::allocate(Index count) const {
  Buffer<char> buffer = complex_buffer(site_.runtime.device(), count, site_.precision);
  site_.stream.zero(buffer.data(), buffer.bytes());
  return buffer;
}

void SlabRoute::add_message(std::vector<Message>& list, int peer, void* data, Index count) const {
  if (count > 0) list.push_back({peer, data, 2 * count * word_bytes(site_.precision)});
}

ModePlanes SlabRoute::spectrum(Index lane) const {
  return {further(spectrum_.data(), lane),
          modes_.with(2, 0, site_.pencils.all_points()[2]),
          {step_, lanes_, plane()},
          site_.precision};
}

Buffer<void*> SlabRoute::table_of(const ModePlanes& modes) const {
  if (modes.box.empty()) return {};
  const Box& all = site_.pencils.all_modes();
  std::vector<void*> table(site_.pencils.all_points()[2]);
  for (Index m = all.first[2]; m < all.end(2); ++m) {
    table[wrap(m, std::ssize(table))] = batchelor::further(
        modes.data, wrap(m - modes.box.first[2], modes.box.count[2]) * modes.stride[2],
        modes.precision);
  }
  return upload(table);
}

void SlabRoute::plan_column() {
  const Pencils& pencils = site_.pencils;
  const int me = site_.runtime.rank();
  const Index piece = y_lines_.empty() ? 0 : y_lines_.count[2] * plane();
  traded_ = allocate((pencils.rows() - (site_.loops_column ? 0 : 1)) * piece);

  const Index planes = site_.slabs.thickness * site_.slabs.per_trade;
  std::vector<Messages> messages(ceil_div(site_.slabs.count, site_.slabs.per_trade));
  std::vector<void*> table(pencils.all_points()[1]);
  Index pieces = 0;
  const int first = pencils.team().first + int((me - pencils.team().first) % pencils.columns());
  for (int peer = first; pencils.team().has(peer); peer += int(pencils.columns())) {
    const bool travels = peer != me || site_.loops_column;
    void* const held = travels ? further(traded_.data(), pieces++ * piece)
                               : further(spectrum_.data(), y_lines_.first[2] * plane());
    const Box their_modes = pencils.modes(peer);
    const Box their_lines = pencils.y_lines(peer);
    for (Index m = their_modes.first[1]; m < their_modes.end(1); ++m) {
      table[wrap(m, std::ssize(table))] = further(held, (m - their_modes.first[1]) * lanes_);
    }
    for (Index trade = 0; travels && trade < std::ssize(messages); ++trade) {
      const Index z = trade * planes;
      const auto size = [&](const Box& modes, const Box& lines) {
        return modes.empty() ? 0 : std::clamp<Index>(lines.count[2] - z, 0, planes) * plane();
      };
      add_message(messages[trade].sends, peer,
                  further(spectrum_.data(), (their_lines.first[2] + z) * plane()),
                  size(modes_, their_lines));
      add_message(messages[trade].receives, peer, further(held, z * plane()),
                  size(their_modes, y_lines_));
    }
  }
  y_table_ = upload(table);
  for (const Messages& each : messages) trades_.push_back(prepare(each));
}

void SlabRoute::plan_row(Set& set) {
  const Pencils& pencils = site_.pencils;
  const int me = site_.runtime.rank();
  const Index y_pitch = site_.slabs.thickness * lanes_;
  set.columns = allocate(y_lines_.empty() ? 0 : y_lines_.count[1] * site_.room * lanes_);
  if (!site_.shares_rows()) return;
  const Index piece = points_.empty() ? 0 : points_.count[1] * y_pitch;
  set.rows = allocate((pencils.columns() - (site_.loops_row ? 0 : 1)) * piece);

  Messages messages;
  std::vector<void*> table(pencils.all_modes().count[0]);
  Index pieces = 0;
  const int first = me - int((me - pencils.team().first) % pencils.columns());
  for (int peer = first; peer < first + pencils.columns(); ++peer) {
    const bool travels = peer != me || site_.loops_row;
    void* const held = travels ? further(set.rows.data(), pieces++ * piece)
                               : further(set.columns.data(), points_.first[1] * y_pitch);
    const Box their_lines = pencils.y_lines(peer);
    const Box their_points = pencils.points(peer);
    for (Index m = 0; m < their_lines.count[0]; ++m) {
      table[their_lines.first[0] + m] = further(held, m * step_);
    }
    if (!travels) continue;
    add_message(messages.sends, peer, further(set.columns.data(), their_points.first[1] * y_pitch),
                y_lines_.empty() ? 0 : their_points.count[1] * y_pitch);
    add_message(messages.receives, peer, held, their_lines.empty() ? 0 : piece);
  }
  set.table = upload(table);
  set.trade = prepare(messages);
}

SlabRoute::Trade SlabRoute::prepare(const Messages& towards_points) const {
  if (towards_points.empty()) return {};
  CommunicationThread& comm = site_.runtime.comm();
  return {{comm.prepare(Traffic::flow, towards_points),
           comm.prepare(Traffic::flow, {towards_points.receives, towards_points.sends})}};
}

void SlabRoute::post(Trade& trade, Direction direction) const {
  if (auto& exchange = trade.exchanges.at(int(direction))) {
    site_.runtime.comm().post(*exchange, site_.stream);
  }
}

void SlabRoute::wait(Trade& trade, Direction direction) const {
  if (auto& exchange = trade.exchanges.at(int(direction))) {
    site_.runtime.comm().wait(*exchange, site_.stream);
  }
}

Buffer<void*> SlabRoute::upload(const std::vector<void*>& table) const {
  Buffer<void*> buffer(site_.runtime.device(), std::ssize(table));
  site_.stream.copy(static_cast<void*>(buffer.data()), static_cast<const void*>(table.data()),
                    buffer.bytes());
  site_.stream.synchronise();
  return buffer;
}

ColumnBatch SlabRoute::along_z() const {
  return {.modes = z_table_.data(),
          .first_line = 0,
          .modes_pitch = lanes_,
          .points = spectrum_.data(),
          .point_stride = plane(),
          .points_pitch = lanes_,
          .lanes = lanes_in_use_,
          .lines = modes_.empty() ? 0 : modes_.count[1]};
}

ColumnBatch SlabRoute::along_y(Index slab) const {
  return {.modes = y_table_.data(),
          .first_line = site_.first_plane(slab),
          .modes_pitch = plane(),
          .points = set_of(slab).columns.data(),
          .point_stride = site_.slabs.thickness * lanes_,
          .points_pitch = lanes_,
          .lanes = lanes_in_use_,
          .lines = y_lines_.empty() ? 0 : site_.planes_in(slab)};
}

// The modes of the next slabs are sent for when work starts on those before them.
void SlabRoute::fetch(Index slab) {
  if (slab % site_.slabs.per_trade != 0) return;
  const Index trade = slab / site_.slabs.per_trade;
  if (trade == 0) post(trades_[0], Direction::inverse);
  if (trade + 1 < std::ssize(trades_)) post(trades_[trade + 1], Direction::inverse);
  wait(trades_[trade], Direction::inverse);
}

void SlabRoute::inverse_along_y(Index slab) {
  fetch(slab);
  site_.kernels->columns(1, Direction::inverse, along_y(slab));
  post(set_of(slab).trade, Direction::inverse);
}

RowModes SlabRoute::arrived_rows(Index slab) {
  wait(set_of(slab).trade, Direction::inverse);
  return rows(slab);
}

RowModes SlabRoute::rows(Index slab) const {
  const Set& set = set_of(slab);
  return {set.columns.data(), set.table.data(), site_.slabs.thickness * lanes_, lanes_};
}

void SlabRoute::send_rows(Index slab) { post(set_of(slab).trade, Direction::forward); }

void SlabRoute::forward_along_y(Index slab) {
  wait(set_of(slab).trade, Direction::forward);
  site_.kernels->columns(1, Direction::forward, along_y(slab));
  if ((slab + 1) % site_.slabs.per_trade == 0) {
    post(trades_[slab / site_.slabs.per_trade], Direction::forward);
  }
}

void SlabRoute::await_spectrum() {
  for (Trade& trade : trades_) wait(trade, Direction::forward);
}

Load SlabRoute::load(Direction direction) const {
  const auto of = [&](const Trade& trade) {
    const auto& exchange = trade.exchanges.at(int(direction));
    return exchange ? exchange->load() : Load{};
  };
  Load load = of(sets_[0].trade) * site_.slabs.count;
  for (const Trade& trade : trades_) load += of(trade);
  return load;
}

}  // namespace batchelor
