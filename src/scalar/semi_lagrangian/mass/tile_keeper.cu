// The mass and the bounds of a scalar that is held in tiles. The kernels of a block are given one
// fine tile at a time, under the indices that it has in the stack. A uniform tile has no weight,
// and lends nothing.
#include "batchelor/device/reduce.hpp"
#include "batchelor/scalar/tiles/tiles.hpp"
#include "borrowing.hpp"
#include "constants.hpp"

namespace batchelor {
namespace {

constexpr Index cubes_in_side = tile_side / 2;
constexpr Index nodes_in_side = cubes_in_side + 1;

// The values of the tile beyond one face of another.
template <class T>
struct NextTile {
  const T* values;
  int mask;  // of a point's place, which is zero if the tile is uniform
};

template <class T>
struct RoundTile {
  static constexpr bool is_far = false;

  const NextTile<T>* next;

  BATCHELOR_PORTABLE const T* operator()(int face, const Index3& i) const {
    const auto within = [&](int d) { return int(i[d]) & (tile_side - 1); };
    const int place = within(0) + tile_side * (within(1) + tile_side * within(2));
    return next[face].values + (place & next[face].mask);
  }
};

template <class T>
struct StackOfTiles {
  using Neighbours = mass::Neighbours<T, RoundTile<T>>;

  TileRun own;
  T* values;
  NextTile<T>* all_next;
  T* all_nodes;
  TiledView field;
  mass::Range<T> range;
  T offset;

  Box items(Index side) const {
    return Box{{0, 0, own.first}, {1, 1, own.count}}.scaled({side, cubes_in_side, cubes_in_side});
  }

  BATCHELOR_PORTABLE View<T> theta(Index number) const {
    return {values + (number - own.first) * tile_points, TileRun{number, 1}.stack()};
  }
  BATCHELOR_PORTABLE View<T> nodes(Index number) const {
    const Box box{{0, 0, number * cubes_in_side}, {nodes_in_side, nodes_in_side, nodes_in_side}};
    return {all_nodes + (number - own.first) * box.volume(), box};
  }
  BATCHELOR_PORTABLE Neighbours neighbours(Index number) const {
    return {theta(number), {all_next + 6 * (number - own.first)}};
  }
};

// The index is that of a node in its tile, and then the number of the tile.
template <class T>
struct CopyNodeOfTile {
  StackOfTiles<T> stack;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const int n = int(i[0]);
    const Index3 node{n % nodes_in_side, n / nodes_in_side % nodes_in_side,
                      n / (nodes_in_side * nodes_in_side) + i[2] * cubes_in_side};
    const Index3 point = Box{node}.scaled({2, 2, 2}).first;
    const View<T> theta = stack.theta(i[2]);
    const auto beyond = [&] {
      const Box tile = stack.field.fine.points_of(stack.field.fine.member_ids[i[2]]);
      return T(
          stack.field[tile.shifted({point[0], point[1], point[2] - theta.box.first[2]}).first]);
    };
    stack.nodes(i[2])[node] = stack.range.clip(theta.box.contains(point) ? theta[point] : beyond());
  }
};

// The index is a face, and then the number of a tile.
template <class T>
struct FindNextTile {
  StackOfTiles<T> stack;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const TiledView& field = stack.field;
    const Index id = field.fine.neighbour(field.fine.member_ids[i[2]], int(i[0]));
    stack.all_next[6 * (i[2] - stack.own.first) + i[0]] =
        field.fine.has(id)
            ? NextTile<T>{static_cast<const T*>(field.stack.data) + field.start_of(id),
                          tile_points - 1}
            : NextTile<T>{
                  static_cast<const T*>(field.uniform.data) + field.fine.number_of_other(id), 0};
  }
};

template <class T>
struct SumWeightsOfTile {
  StackOfTiles<T> stack;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& cube) const {
    const Index number = cube[2] / cubes_in_side;
    return mass::SumWeights<T>{stack.nodes(number), stack.theta(number).box}(cube);
  }
};

template <class T>
struct ClaimInTile {
  StackOfTiles<T> stack;
  T round_off;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& item) const {
    return mass::Claim<T, typename StackOfTiles<T>::Neighbours>{
        stack.neighbours(item[2] / cubes_in_side), stack.range, stack.offset, round_off}(item);
  }
};

template <class T>
struct LendInTile {
  StackOfTiles<T> stack;

  BATCHELOR_PORTABLE Sums<6> operator()(const Index3& item) const {
    const Index number = item[2] / cubes_in_side;
    return mass::Lend<T, typename StackOfTiles<T>::Neighbours>{
        stack.neighbours(number), stack.nodes(number), stack.range, stack.offset}(item);
  }
};

template <class T>
struct PutBackInTile {
  StackOfTiles<T> stack;
  mass::Addition<T> addition;

  BATCHELOR_PORTABLE void operator()(const Index3& item) const {
    const Index number = item[2] / cubes_in_side;
    mass::PutBack<T>{stack.theta(number), stack.nodes(number), addition}(item);
  }
};

template <class T>
struct ClipUniformTile {
  View<T> values;
  mass::Range<T> range;
  T offset;
  double weight;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& i) const {
    Sums<2> sums;
    const T clipped = range.clip(values[i]);
    if (clipped == values[i]) return sums;
    mass::add_change(values[i], clipped, offset, sums);
    values[i] = clipped;
    sums.scale(weight);
    return sums;
  }
};

template <class T>
struct AddToUniformTile {
  View<T> values;
  mass::Addition<T> addition;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    values[i] = addition.to(values[i], 0);
  }
};

class TileKeeper final : public MassKeeper {
 public:
  explicit TileKeeper(const Scalar& scalar)
      : MassKeeper(scalar),
        tiles_(*scalar.tiles()),
        field_(scalar.tile_field()),
        stream_(tiles_.stream()) {}

 private:
  template <class T>
  StackOfTiles<T> stack(const TiledView& near) const {
    auto* next = static_cast<NextTile<T>*>(tiles_.scratch(field_, tiles_.own().count).data);
    return {tiles_.own(),
            tiles_.stack(field_).typed<T>().data,
            next,
            reinterpret_cast<T*>(next + 6 * tiles_.own().count),
            near,
            mass::range_of<T>(scalar()),
            T(offset_of_passes(scalar()))};
  }

  void queue_survey(Sums<6>* parts) override {
    with_precision(scalar().settings().precision,
                   [&]<class T>(T /*zero*/) { survey_in<T>(parts); });
  }

  template <class T>
  void survey_in(Sums<6>* parts) {
    const StackOfTiles<T> before = stack<T>(tiles_.around(field_, tiles_.fine(), 1));
    constexpr Index nodes = nodes_in_side * nodes_in_side * nodes_in_side;
    for_each(stream_, {{0, 0, before.own.first}, {nodes, 1, before.own.count}},
             CopyNodeOfTile<T>{before});
    if (!scalar().settings().bounds.exist()) {
      reduce_into(stream_, before.items(cubes_in_side), SumWeightsOfTile<T>{before},
                  reinterpret_cast<Sums<1>*>(&parts->value[2]));
      return;
    }
    for_each(stream_, {{0, 0, before.own.first}, {6, 1, before.own.count}},
             FindNextTile<T>{before});
    const auto [uniform, weight] = scalar().arrays().back();
    reduce_into(stream_, uniform.box,
                ClipUniformTile<T>{uniform.typed<T>(), before.range, before.offset, weight},
                reinterpret_cast<Sums<2>*>(parts + 2));
    reduce_into(stream_, before.items(tile_side),
                ClaimInTile<T>{before, mass::round_off_of<T>(scalar())},
                reinterpret_cast<Sums<2>*>(parts));
    tiles_.around(field_, tiles_.fine(), 1);  // which brings the claims to the same places
    reduce_into(stream_, before.items(tile_side), LendInTile<T>{before}, parts + 1);
  }

  void put_back(const Correction& correction) override {
    with_precision(scalar().settings().precision, [&]<class T>(T /*zero*/) {
      const mass::Addition<T> addition = mass::addition_of<T>(scalar(), correction);
      const StackOfTiles<T> fine = stack<T>({});
      for_each(stream_, fine.items(tile_side), PutBackInTile<T>{fine, addition});
      if (correction.of_room == 0 && correction.constant == 0) return;
      const View<T> uniform = tiles_.uniform(field_).typed<T>();
      for_each(stream_, uniform.box, AddToUniformTile<T>{uniform, addition});
    });
  }

  Tiles& tiles_;
  int field_;
  Stream& stream_;
};

}  // namespace

std::unique_ptr<MassKeeper> make_tile_keeper(const Scalar& scalar) {
  return std::make_unique<TileKeeper>(scalar);
}

}  // namespace batchelor
