#pragma once

#include <memory>
#include <span>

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

  virtual ~MassKeeper() = default;

  void begin();
  // The stream must have finished that. `other_sums` are turned into means in the same reduction.
  Survey survey(std::span<double> other_sums) const;
  // Gives theta the `mean` that it had before the first half, plus what is `missing`, as far as the
  // bounds allow. Returns the change that the bounds have made in the variance.
  double finish(const Survey& survey, double missing, double mean);

  virtual Load load() const { return {}; }  // of a step

  // What the second half adds: a share of each point's weight, a share of its room within the
  // bounds, and a constant. All three are negative unless it is `upwards`.
  struct Correction {
    bool upwards;
    double of_weight;
    double of_room;
    double constant;
    double negligible;  // a point with less weight than this may be passed over
  };

 protected:
  explicit MassKeeper(const Scalar& scalar);
  const Scalar& scalar() const { return scalar_; }

 private:
  // Leaves this rank's sums for a Survey in up to three parts, which are zero before.
  virtual void queue_survey(Sums<6>* parts) = 0;
  virtual void put_back(const Correction& correction) = 0;

  const Scalar& scalar_;
  Buffer<Sums<6>> sums_;  // in pinned memory
};

// `scratch` is kept from one half to the other. It must hold `scratch_for_mass` bytes.
std::unique_ptr<MassKeeper> make_block_keeper(const Scalar& scalar, void* scratch);
Index scratch_for_mass(const Scalar& scalar);
std::unique_ptr<MassKeeper> make_tile_keeper(const Scalar& scalar);

}  // namespace batchelor
