// The mass and the bounds of a scalar that is held in blocks.
#include "batchelor/comm/redistribution.hpp"
#include "batchelor/device/reduce.hpp"
#include "borrowing.hpp"
#include "constants.hpp"

namespace batchelor {
namespace {

constexpr Index3 node_stride{2, 2, 2};

Box corners_of(const Box& block) {
  Box nodes = mass::cubes_touching(block);
  for (Index& count : nodes.count) count += block.empty() ? 0 : 1;
  return nodes;
}

Box beyond(const Box& block, int face) {
  const int axis = face / 2;
  if (block.empty()) return {};
  return block.with(axis, face % 2 == 0 ? block.first.at(axis) - 1 : block.end(axis), 1);
}

// Moves values from one box of each rank's block to another.
template <class Source, class Target>
Redistribution between(const Scalar& scalar, const Index3& period, const Source& source,
                       const Target& target) {
  const ScalarSite& site = scalar.site();
  const auto boxes = [&](const auto& of_block) {
    return boxes_of_ranks(site.decomposition.ranks(), [&](int rank) {
      return of_block(site.decomposition.block(rank, scalar.settings().refine));
    });
  };
  return {site.runtime, boxes(source),  boxes(target),
          period,       Traffic::faces, scalar.settings().precision};
}

Box nodes_in(const Box& block) { return every_nth(block, node_stride); }

template <class T>
struct FacesOfBlock {
  static constexpr bool is_far = true;

  std::array<View<const T>, 6> faces;

  BATCHELOR_PORTABLE const T* operator()(int face, const Index3& point) const {
    return &faces[face][point];
  }
};

class BlockKeeper final : public MassKeeper {
 public:
  BlockKeeper(const Scalar& scalar, void* scratch)
      : MassKeeper(scalar),
        stream_(scalar.site().stream),
        nodes_(scratch, corners_of(scalar.block()), scalar.settings().precision),
        node_halos_(between(scalar, nodes_in(scalar.grid().box()).count, nodes_in, corners_of)) {
    for (int face = 0; face < 6 && scalar.settings().bounds.exist(); ++face) {
      const auto target = [&](const Box& block) { return beyond(block, face); };
      faces_.push_back(
          {{scalar.site().runtime.device(), target(scalar.block()), scalar.settings().precision},
           between(scalar, scalar.grid().points, std::identity{}, target)});
    }
  }

  Load load() const override {
    Load load = node_halos_.load();
    for (const Face& face : faces_) load += face.fetch.load() * 2;
    return load;
  }

 private:
  // The points just beyond one face of the block.
  struct Face {
    RealField values;
    Redistribution fetch;
  };

  void fetch_faces() {
    for (Face& face : faces_)
      face.fetch.run(scalar().theta().with_base(0), face.values.view(), stream_);
  }

  void queue_survey(Sums<6>* parts) override {
    with_precision(nodes_.precision, [&]<class T>(T /*zero*/) { survey_in<T>(parts); });
  }

  template <class T>
  void survey_in(Sums<6>* parts) {
    const View<T> theta = scalar().theta().typed<T>();
    const View<T> nodes = nodes_.typed<T>();
    const mass::Range<T> range = mass::range_of<T>(scalar());
    for_each(stream_, nodes_in(theta.box), mass::CopyNode<T>{theta, range, nodes});
    node_halos_.run(nodes, nodes, stream_);
    if (faces_.empty()) {
      reduce_into(stream_, mass::cubes_touching(theta.box), mass::SumWeights<T>{nodes, theta.box},
                  reinterpret_cast<Sums<1>*>(&parts->value[2]));
      return;
    }
    using Neighbours = mass::Neighbours<T, FacesOfBlock<T>>;
    Neighbours neighbours{theta};
    for (int face = 0; face < 6; ++face)
      neighbours.beyond.faces.at(face) = faces_[face].values.view().typed<T>();
    const auto offset = T(offset_of_passes(scalar()));
    const Box items = mass::quartets_of(theta.box);
    fetch_faces();
    reduce_into(
        stream_, items,
        mass::Claim<T, Neighbours>{neighbours, range, offset, mass::round_off_of<T>(scalar())},
        reinterpret_cast<Sums<2>*>(parts));
    fetch_faces();
    reduce_into(stream_, items, mass::Lend<T, Neighbours>{neighbours, nodes, range, offset},
                parts + 1);
  }

  void put_back(const Correction& correction) override {
    with_precision(nodes_.precision, [&]<class T>(T /*zero*/) {
      const View<T> theta = scalar().theta().typed<T>();
      for_each(
          stream_, mass::quartets_of(theta.box),
          mass::PutBack<T>{theta, nodes_.typed<T>(), mass::addition_of<T>(scalar(), correction)});
    });
  }

  Stream& stream_;
  RealView nodes_;  // theta at every second point
  Redistribution node_halos_;
  std::vector<Face> faces_;  // before and after along each axis, if there are bounds
};

}  // namespace

Index scratch_for_mass(const Scalar& scalar) {
  return corners_of(scalar.block()).volume() * word_bytes(scalar.settings().precision);
}

std::unique_ptr<MassKeeper> make_block_keeper(const Scalar& scalar, void* scratch) {
  return std::make_unique<BlockKeeper>(scalar, scratch);
}

}  // namespace batchelor
