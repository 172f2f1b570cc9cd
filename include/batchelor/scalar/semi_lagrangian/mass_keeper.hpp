#pragma once

#include <span>
#include <vector>

#include "batchelor/comm/redistribution.hpp"
#include "batchelor/core/sums.hpp"
#include "batchelor/scalar/scalar.hpp"

namespace batchelor {

// The passes keep volume only nearly, so they lose or gain a little of a scalar in each step. This
// puts the difference back in proportion to the size of the gradient. That moves each level surface
// a little along its normal, and leaves uniform fluid alone.
//
// It also keeps the deck's bounds. A point that has passed one is filled from its six neighbours,
// and what they cannot give is taken from the whole field along with the rest.
//
// Members that do work are collective, and queue it on the scalar's stream. The work has two
// halves, between which the host must wait, and theta is not valid.
class MassKeeper {
 public:
  // What the first half has found, as means over the box. Phi is theta less the passes' offset.
  struct Survey {
    double clipped = 0;          // the change that the bounds have made in theta,
    double clipped_squares = 0;  // and in phi^2
    // The weights with which theta may be raised and lowered, and their products with phi.
    std::array<double, 2> weights{};
    std::array<double, 2> weighted_phi{};
  };

  // A level surface is moved by at most twice this many points in a step.
  static constexpr double most_share_of_weight = 0.1;

  // `scratch` is kept from one half to the other. It must hold `scratch_bytes`.
  MassKeeper(const Scalar& scalar, void* scratch);
  static Index scratch_bytes(const Scalar& scalar);

  void begin();
  // The stream must have finished that. `other_sums` are turned into means in the same reduction.
  Survey survey(std::span<double> other_sums) const;
  // Gives theta the `mean` that it had before the first half, plus what is `missing`, as far as the
  // bounds allow. Returns the change that the bounds have made in the variance.
  double finish(const Survey& survey, double missing, double mean);

  Load load() const;  // of a step

 private:
  // The points just beyond one face of the block.
  struct Face {
    RealField values;
    Redistribution fetch;
  };

  void fetch_faces();
  template <class T>
  void begin_in();

  const Scalar& scalar_;
  Stream& stream_;
  RealView nodes_;  // theta at every second point
  Redistribution node_halos_;
  std::vector<Face> faces_;  // before and after along each axis, if there are bounds
  Buffer<Sums<6>> sums_;     // in pinned memory, from two kernels
};

}  // namespace batchelor
