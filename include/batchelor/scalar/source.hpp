// Couplings feed a scalar through sources. The sources add up, and each has its own terms in the
// budgets of the scalar's mean and variance.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "batchelor/core/formula.hpp"
#include "batchelor/core/sums.hpp"
#include "batchelor/device/stream.hpp"
#include "batchelor/scalar/kinetics.hpp"

namespace batchelor {

// Collects one scalar's sources at one stage: q <- keep q + dt (the sum of the sources).
struct SourceSum {
  Stream& stream;
  ConstRealView theta;
  double offset;
  RealView q;
  double keep;  // it becomes 1 once a source has been added
  double dt;
  Sums<2>* budget = nullptr;  // for the sums of dt S and (theta - offset) dt S, if they are wanted
};

// What a source, an impulse or a reaction did to a scalar while it acted alone.
struct SplitChange {
  // A kernel sums this over the points, with phi = theta - offset as it was before.
  BATCHELOR_PORTABLE static Sums<3> at_point(double phi, double change) {
    return {{phi, change, change * (2 * phi + change)}};
  }
  static SplitChange of(const Sums<3>& sums, Index points) {
    const auto [before, change, of_squares] = sums.value;
    const auto n = double(points);
    return {change / n, of_squares / n - change / n * (2 * before + change) / n};
  }

  double mean = 0;
  double variance = 0;
};

// What a source adds to its scalar in a time dt, given all at once.
struct Impulse {
  Stream& stream;
  RealView theta;
  double offset;
  double dt;
  Sums<3>* sums;  // for those of SplitChange
};

class Source {
 public:
  virtual ~Source() = default;

  // The budgets' columns are SCALAR.mean_by_NAME and SCALAR.variance_by_NAME.
  virtual std::string name() const = 0;
  // Calls add_source(sum, kernel) once, or not at all if the source does not act yet. It may read
  // any scalar, since none has moved yet.
  virtual void add_to(SourceSum& sum, double time) = 0;

  // A random source needs no order in time, so the schemes that have no modes give it as an
  // impulse.
  virtual bool is_impulse() const { return false; }
  virtual void give_impulse(const Impulse& /*impulse*/) {}
  // Whether this is the scalar's formula. Long steps solve that themselves, and take no other
  // source that is not an impulse.
  virtual bool is_formula() const { return false; }
};

// All that the couplings add to one scalar's rate.
struct Sources {
  // A scheme may compute these inside its own kernels, which saves a pass over the field. They are
  // present if the scalar takes part in a reaction, and zero until that begins.
  std::optional<Kinetics> reactions;
  // The same reactions as formulas, to be bounded, or solved together with the scalar's own
  // formula. Like that, each names this scalar first, and acts once all that it names have started.
  std::vector<Formula> reaction_laws;
  std::vector<Source*> others;

  // Whether the scalar may rest in an unstable state. Its rates then do not see its noise.
  bool has_unstable_state = false;
  // If it is guarded, how far the last passes took it below its lower bound and above its upper.
  std::array<double, 2> clipped{};
  bool is_guarded = false;  // whether it may have noise at any time of the run
  Noise noise;

  // The names of their terms in the budgets, with the reactions first.
  std::vector<std::string> names() const {
    std::vector<std::string> all;
    if (reactions) all.emplace_back("reaction");
    for (const Source* source : others) all.push_back(source->name());
    return all;
  }
};

}  // namespace batchelor
