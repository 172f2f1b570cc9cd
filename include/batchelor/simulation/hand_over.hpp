#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "batchelor/flow/flow.hpp"
#include "batchelor/numerics/spline_velocity.hpp"
#include "batchelor/scalar/scalar.hpp"

namespace batchelor {

// Carries the spline's coefficients from the flow's pencils and stream to the scalars' blocks and
// stream. Once they have been refined they are free again, so the flow can make and send the next
// stage's while the scalars sweep, and can get no further ahead than that.
class HandOver {
 public:
  HandOver(Runtime& runtime, const Decomposition& decomposition, Flow& flow,
           std::span<const ScalarSettings> scalars, Stream& scalar_stream);

  // Before and after scalars change their grids.
  void drop_grids() { grids_.clear(); }
  void add_grid(const ScalarSettings& scalar);

  // Brings the velocity of every scalar that has started up to date. Collective.
  // If all are on the flow's own grid they need no spline, and get none unless `with_spline`.
  void share(std::span<const Scalar> scalars, bool with_spline);
  bool needs_spline() const { return !grids_.empty() && grids_.rbegin()->first.first > 1; }
  Load stage_load() const;  // what this rank sends in one sharing
  const SplineVelocity& velocity(const Scalar& scalar) const {
    return grids_.at(kind_of(scalar.settings())).velocity;
  }
  VectorView coefficients() const {
    return {coefficients_[0].view(), coefficients_[1].view(), coefficients_[2].view()};
  }

 private:
  struct FineGrid {
    SplineVelocity velocity;
    std::unique_ptr<Routine> refine;
  };
  using Kind = std::pair<Index, Precision>;
  static Kind kind_of(const ScalarSettings& scalar) { return {scalar.refine, scalar.precision}; }

  Runtime& runtime_;
  Box cells_;
  Flow& flow_;
  Stream& scalar_stream_;
  std::array<Field<double>, 3> coefficients_;
  std::optional<Redistribution> to_blocks_;
  std::array<std::unique_ptr<Routine>, 2> send_;  // the values, or the spline
  std::map<Kind, FineGrid> grids_;
  std::unique_ptr<Event> arrived_;
  std::unique_ptr<Event> refined_;
};

}  // namespace batchelor
