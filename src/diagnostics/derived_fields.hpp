#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "context.hpp"
#include "tools/powers.hpp"

namespace batchelor {

// The quantities derived from one scalar at one time. Each is computed when it is first asked for,
// which is collective, and is then reused. The derived fields all share the scalar's workspace, so
// asking for one overwrites the last. The workspace is borrowed for the life of this object.
class DerivedFields {
 public:
  DerivedFields(StatisticsContext& context, Scalar& scalar, const VectorView& velocity);

  const Scalar& scalar() const { return scalar_; }
  const Grid& grid() const { return scalar_.grid(); }
  Box block() const { return scalar_.block(); }
  const VectorView& velocity() const { return velocity_; }

  double mean() const { return mean_; }
  const Moments& moments();  // about the mean
  // The r.m.s. of theta', and the mean square of a derivative. Other statistics are divided by
  // these, so each is zero if it is no more than round-off.
  double deviation();
  double gradient_variance(int axis);
  double round_off();
  const Moments& gradient_moments(int axis);
  double mean_squared_gradient();
  double dissipation() { return 2 * scalar_.diffusivity() * mean_squared_gradient(); }

  Pieces theta() const { return scalar_.pieces(); }
  Pieces derivative(int axis);
  Pieces squared_gradient();
  Pieces laplacian();

  // The remaining members take the scalar for one dense array. They are only for the groups that
  // need whole lines.
  ConstRealView dense_theta() const { return scalar_.theta(); }
  RealView dense_scratch();
  ConstRealView coefficients();  // see ScalarTransform

  // The transfer of variance is the product of the transforms of theta' and of its advection term
  // N, but there is room for only one of them. So this gives the coefficients of theta' + dt N,
  // where dt is `direction`, 1 or -1, times the advection step. The squares of the two sets differ
  // by 4 dt times the product. A group that uses them calls prepare_advection in its constructor.
  ConstRealView advected_coefficients(int direction);
  double advection_step();
  static void prepare_advection(StatisticsContext& context);

 private:
  enum class Held : std::uint8_t {
    along_x,
    along_y,
    along_z,
    squared,
    laplacian,
    coefficients,
    advected_forward,
    advected_back,
    nothing
  };

  // Returns whether the workspace must be filled with that field, which it is then taken to hold.
  bool lacks(Held wanted) { return std::exchange(held_, wanted) != wanted; }

  StatisticsContext& context_;
  Scalar& scalar_;
  VectorView velocity_;
  Derivatives derivatives_;
  double mean_;
  Held held_ = Held::nothing;
  std::optional<Moments> moments_;
  std::array<std::optional<Moments>, 3> gradient_moments_;
  std::array<bool, 3> differentiated_{};
  std::optional<double> mean_squared_gradient_;
};

}  // namespace batchelor
