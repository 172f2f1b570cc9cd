// The way that some fields take between their modes and their rows along x, a slab of planes at a
// time. With `lanes` for a row's fields and its modes m_x, they go through these layouts:
//
//   spectrum   [z][m_y][lanes]   a rank's m_y and m_x; it is transformed along z in place
//   traded     [z][m_y][lanes]   for each peer in the rank's column, the peer's m_y at the rank's z
//   columns    [y][z][lanes]     one slab, with the rank's m_x
//   rows       [y][z][lanes]     for each peer in the rank's row, the peer's m_x at the rank's y
//
// What goes to a peer is always contiguous, and the kernels find each mode through a table. So
// nothing is packed, and a rank's own share is not copied at all.
#pragma once

#include <vector>

#include "batchelor/numerics/fused_fft.hpp"

namespace batchelor {

// How a rank's planes are divided. The sizes are the same on all ranks.
struct Slabs {
  Index count;
  Index thickness;
  Index per_trade;  // the slabs whose modes m_y travel together
};

// What the routes of one transform have in common.
struct RouteSite {
  Runtime& runtime;
  Stream& stream;
  const Pencils& pencils;
  Precision precision;
  FusedKernels* kernels;
  Slabs slabs;
  Index room;   // the planes for which a slab has memory, which is the same on every device
  Index width;  // the places in a row for one field's modes m_x
  // Whether its own share of each transpose goes through the transport, like any other rank's.
  bool loops_column;
  bool loops_row;

  bool shares_rows() const { return pencils.columns() > 1 || loops_row; }
  // The planes of a slab, among this rank's, which are numbered from zero.
  Index first_plane(Index slab) const { return slab * slabs.thickness; }
  Index planes_in(Index slab) const;
};

class SlabRoute {
 public:
  // `step` is the distance from a field's mode to its next, which is 3 for interleaved fields.
  SlabRoute(const RouteSite& site, Index fields, Index step);

  // The kernels take only that many of the fields from now on. The messages still hold them all.
  void use_fields(Index fields) { lanes_in_use_ = fields * site_.width; }
  // The modes of one field, which starts at that lane.
  ModePlanes spectrum(Index lane) const;
  // Lists where each m_z is in an array of modes, whether in their natural order or in FFT order.
  Buffer<void*> table_of(const ModePlanes& modes) const;
  // The columns along z of all the fields, to be transformed in place.
  ColumnBatch along_z() const;

  // These two bring a slab's rows here from the spectrum, once that has been transformed along z.
  void inverse_along_y(Index slab);
  RowModes arrived_rows(Index slab);

  // These four take them back, to be transformed along z.
  RowModes rows(Index slab) const;
  void send_rows(Index slab);
  void forward_along_y(Index slab);
  void await_spectrum();

  Load load(Direction direction) const;

 private:
  // The same messages, as they go towards the points and as they come back.
  struct Trade {
    std::array<std::optional<Exchange>, 2> exchanges;  // by Direction; absent if there are none
  };
  // One slab's buffers. Where ranks share rows, two sets take turns.
  struct Set {
    Buffer<char> columns;
    Buffer<char> rows;
    Buffer<void*> table;  // by m_x
    Trade trade;
  };

  // These three count in complex numbers. The memory holds zeros, and an empty message is left out.
  Buffer<char> allocate(Index count) const;
  void* further(void* data, Index count) const {
    return batchelor::further(data, count, site_.precision);
  }
  void add_message(std::vector<Message>& list, int peer, void* data, Index count) const;

  void fetch(Index slab);
  void plan_column();
  void plan_row(Set& set);
  Trade prepare(const Messages& towards_points) const;
  void post(Trade& trade, Direction direction) const;
  void wait(Trade& trade, Direction direction) const;
  Buffer<void*> upload(const std::vector<void*>& table) const;
  ColumnBatch along_y(Index slab) const;
  Index plane() const { return most_my_ * lanes_; }
  Set& set_of(Index slab) { return sets_[slab % std::ssize(sets_)]; }
  const Set& set_of(Index slab) const { return sets_[slab % std::ssize(sets_)]; }

  RouteSite site_;
  Index lanes_;
  Index lanes_in_use_;
  Index step_;
  Box points_;  // this rank's
  Box modes_;
  Box y_lines_;
  Index most_my_;  // of any rank
  Buffer<char> spectrum_;
  Buffer<char> traded_;
  Buffer<void*> z_table_;
  Buffer<void*> y_table_;
  std::vector<Trade> trades_;
  std::vector<Set> sets_;
};

}  // namespace batchelor
