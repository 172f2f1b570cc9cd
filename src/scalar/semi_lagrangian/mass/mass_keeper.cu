#include "batchelor/scalar/semi_lagrangian/mass_keeper.hpp"

#include <algorithm>
#include <limits>

#include "batchelor/device/reduce.hpp"
#include "batchelor/scalar/semi_lagrangian/passes.hpp"
#include "borrowing.hpp"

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

// The bounds as the array holds them. Floats are rounded inwards.
template <class T>
mass::Range<T> range_of(const Scalar& scalar) {
  const auto held = [&](double bound, T inwards) {
    const T value = T(bound - scalar.base());
    const double error = scalar.base() + value - bound;
    return error * inwards < 0 ? std::nextafter(value, inwards) : value;
  };
  constexpr T infinity = std::numeric_limits<T>::infinity();
  const ScalarBounds& bounds = scalar.settings().bounds;
  return {held(bounds.lower, infinity), held(bounds.upper, -infinity)};
}

}  // namespace

Index MassKeeper::scratch_bytes(const Scalar& scalar) {
  return corners_of(scalar.block()).volume() * word_bytes(scalar.settings().precision);
}

MassKeeper::MassKeeper(const Scalar& scalar, void* scratch)
    : scalar_(scalar),
      stream_(scalar.site().stream),
      nodes_(scratch, corners_of(scalar.block()), scalar.settings().precision),
      node_halos_(between(scalar, nodes_in(scalar.grid().box()).count, nodes_in, corners_of)),
      sums_(scalar.site().runtime.device(), 2, Memory::host) {
  for (int face = 0; face < 6 && scalar.settings().bounds.exist(); ++face) {
    const auto target = [&](const Box& block) { return beyond(block, face); };
    faces_.push_back(
        {{scalar.site().runtime.device(), target(scalar.block()), scalar.settings().precision},
         between(scalar, scalar.grid().points, std::identity{}, target)});
  }
}

void MassKeeper::fetch_faces() {
  for (Face& face : faces_)
    face.fetch.run(scalar_.theta().with_base(0), face.values.view(), stream_);
}

void MassKeeper::begin() {
  const auto lap = scalar_.site().runtime.timers().time(Phase::mass, stream_);
  std::fill_n(sums_.data(), sums_.size(), Sums<6>{});
  with_precision(nodes_.precision, [&]<class T>(T /*zero*/) { begin_in<T>(); });
}

template <class T>
void MassKeeper::begin_in() {
  const View<T> theta = scalar_.theta().typed<T>();
  const View<T> nodes = nodes_.typed<T>();
  const mass::Range<T> range = range_of<T>(scalar_);
  for_each(stream_, nodes_in(theta.box), mass::CopyNode<T>{theta, range, nodes});
  node_halos_.run(nodes, nodes, stream_);
  if (faces_.empty()) {
    reduce_into(stream_, mass::cubes_touching(theta.box), mass::SumWeights<T>{nodes, theta.box},
                reinterpret_cast<Sums<1>*>(&sums_.data()->value[2]));
    return;
  }
  mass::Neighbours<T> neighbours{theta};
  for (int face = 0; face < 6; ++face)
    neighbours.faces.at(face) = faces_[face].values.view().typed<T>();
  const auto offset = T(offset_of_passes(scalar_));
  const T round_off = 100 * std::numeric_limits<T>::epsilon() * std::abs(offset);
  const Box items = mass::quartets_of(theta.box);
  fetch_faces();
  reduce_into(stream_, items, mass::Claim<T>{neighbours, range, offset, round_off},
              reinterpret_cast<Sums<2>*>(sums_.data()));
  fetch_faces();
  reduce_into(stream_, items, mass::Lend<T>{neighbours, nodes, range, offset}, sums_.data() + 1);
}

MassKeeper::Survey MassKeeper::survey(std::span<double> other_sums) const {
  Sums<6> own = sums_.data()[0];
  own.merge(sums_.data()[1]);
  std::vector<double> all(own.value.begin(), own.value.end());
  all.insert(all.end(), other_sums.begin(), other_sums.end());
  scalar_.site().runtime.comm().all_reduce(all, Combine::sum);
  for (double& sum : all) sum /= double(scalar_.grid().size());
  std::copy(all.begin() + own.value.size(), all.end(), other_sums.begin());
  return {all[0], all[1], {all[2], faces_.empty() ? all[2] : all[3]}, {all[4], all[5]}};
}

double MassKeeper::finish(const Survey& survey, double missing, double mean) {
  if (missing == 0 && faces_.empty()) return 0;
  missing -= survey.clipped;
  mean += survey.clipped;
  const ScalarBounds& bounds = scalar_.settings().bounds;
  const bool upwards = missing > 0;
  const double weight = survey.weights.at(upwards ? 0 : 1);
  const double by_weight = std::min(std::abs(missing), most_share_of_weight * weight);
  const double of_weight = by_weight > 0 ? by_weight / weight : 0;
  const double evenly = std::abs(missing) - by_weight;
  const double room = upwards ? bounds.upper - mean : mean - bounds.lower;
  const double of_room = evenly == 0 ? 0 : evenly < room ? evenly / room : 1;

  const auto lap = scalar_.site().runtime.timers().time(Phase::mass, stream_);
  with_precision(nodes_.precision, [&]<class T>(T /*zero*/) {
    const double sign = upwards ? 1 : -1;
    const bool may_skip = faces_.empty() && evenly == 0;
    const double unseen = std::numeric_limits<T>::epsilon() / 16 * std::abs(mean - scalar_.base());
    const View<T> theta = scalar_.theta().typed<T>();
    for_each(stream_, mass::quartets_of(theta.box),
             mass::PutBack<T>{theta, nodes_.typed<T>(), range_of<T>(scalar_), upwards,
                              T(sign * of_weight), T(sign * of_room),
                              T(std::isfinite(room) ? 0 : sign * evenly),
                              T(may_skip ? unseen / of_weight : 0)});
  });
  const double phi_there = weight > 0 ? survey.weighted_phi.at(upwards ? 0 : 1) / weight : 0;
  return survey.clipped_squares - 2 * survey.clipped * phi_there;
}

Load MassKeeper::load() const {
  Load load = node_halos_.load();
  for (const Face& face : faces_) load += face.fetch.load() * 2;
  return load;
}

}  // namespace batchelor
